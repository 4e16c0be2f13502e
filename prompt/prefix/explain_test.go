package prefix

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func explain(r *rig, prompts ...prompt) Report {
	var samples []Sample
	for i, p := range prompts {
		samples = append(samples, Sample{fmt.Sprint(i, ".json"), mustParse(r.t, r.format, p.body(r.format))})
	}
	return Explain(r.planner.options, samples)
}

func TestExplainShowsWhereThePrefixBreaksBeforeAndAfterPlanning(t *testing.T) {
	eachFormat(t, Options{}, func(t *testing.T, r *rig) {
		report := explain(r, asking(join(question(1), titled)), asking(join(question(2), titled)))
		second := report.Requests[1]
		assert.Equal(t, &Break{SharedTokens: 10, Place: "message 2 (user)", Excerpt: "Can I return ticket 2? # Handbook Staff who hand…"}, second.AsSent)
		assert.InDelta(t, len(handbook)/4, second.Planned.SharedTokens, 15)
		assert.True(t, second.Blocks[1].Moves)
		assert.Empty(t, second.Advice)
		assert.False(t, second.Blocks[2].Moves)
		assert.Contains(t, report.String(), fmt.Sprintf("at stake: %d tokens", second.Planned.SharedTokens))
	})
}

func TestExplainSaysWhyABlockMovesOrStays(t *testing.T) {
	eachFormat(t, Options{}, func(t *testing.T, r *rig) {
		report := explain(r,
			prompt{system: join(clockAt(1), policy), turns: []string{"\x1b[2JHi"}},
			prompt{system: join(clockAt(1), "Use the time above.", policy), turns: []string{"Hi"}})
		require.Len(t, report.Requests, 2)
		assert.Equal(t, BlockReport{"message 1 (system)", 9, clockAt(1), true, "a clock or id goes last"}, report.Requests[0].Blocks[0])
		assert.Equal(t, BlockReport{"message 1 (system)", 9, clockAt(1), false, stayPointer}, report.Requests[1].Blocks[0])
		assert.NotContains(t, report.String(), "\x1b")
	})
}

func TestExplainAdvisesWhereFreeTextChangesAheadOfStaticText(t *testing.T) {
	eachFormat(t, Options{}, func(t *testing.T, r *rig) {
		for _, gap := range []string{"\n\n", " "} {
			report := explain(r, asking(question(1)+gap+handbook), asking(question(2)+gap+handbook))
			assert.Contains(t, report.String(), fmt.Sprintf("Advice: text that changes in message 2 (user) stands before %d tokens", tokens(len("?"+gap+handbook))))
			assert.Equal(t, stayFreeText, report.Requests[1].Blocks[1].Reason)
		}
		assert.NotContains(t, explain(r, asking(join(handbook, question(1))), asking(join(handbook, question(2)))).String(), "Advice")
	})
}
