package eval

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/config"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server"
)

// settings names a fake provider as both upstream and embedder.
func settings(t *testing.T, more ...string) (*config.Config, *fake.Provider) {
	provider := fake.New()
	upstream := httptest.NewServer(provider)
	t.Cleanup(upstream.Close)
	variables := map[string]string{
		"REPRISE_UPSTREAM_URL": upstream.URL + "/v1", "REPRISE_DATA_DIR": t.TempDir(), "REPRISE_MODEL_DIR": t.TempDir(),
		"REPRISE_EMBEDDER": "text-embedding-3-small", "REPRISE_EMBEDDER_URL": upstream.URL + "/v1",
	}
	for _, line := range more {
		name, value, _ := strings.Cut(line, "=")
		variables[name] = value
	}
	cfg, err := config.Parse(variables)
	require.NoError(t, err)
	return cfg, provider
}

func calibrate(t *testing.T, file string, more ...string) *Calibration {
	cfg, _ := settings(t, more...)
	data, err := ReadDataset(strings.NewReader(file))
	require.NoError(t, err)
	result, err := Calibrate(t.Context(), data, CalibrateOptions{Config: cfg, Embedder: server.NewEmbedder(cfg), Progress: io.Discard})
	require.NoError(t, err)
	return result
}

// twins returns a table with two spellings of a question on each topic. Row
// gets them both, and the topic's number.
func twins(header string, topics int, row func(a, b string, i int) string) string {
	lines := []string{header}
	for i := range topics {
		words := strings.Fields(Placeholder(fmt.Sprint(i)))
		question := "How do I reset the " + strings.Join(words[:3], " ")
		lines = append(lines, row(question+"?", strings.ToLower(question), i))
	}
	return strings.Join(lines, "\n")
}

func pairs(topics int, same func(i int) bool) string {
	return twins("a,b,same", topics, func(a, b string, i int) string { return fmt.Sprintf("%s,%s,%t", a, b, same(i)) })
}

func always(int) bool { return true }

// reworded returns pairs that only a harmless edit parts.
func reworded(topics int, same bool) string {
	return twins("a,b,same", topics, func(a, _ string, _ int) string {
		return fmt.Sprintf("%s,%s,%t", a, strings.Replace(a, "How do", "How can", 1), same)
	})
}

func TestEnoughGoodLabelsGiveSettingsThatTheServerAccepts(t *testing.T) {
	result := calibrate(t, reworded(90, true), "REPRISE_MAX_WRONG=0.1", "REPRISE_MATCH_PARAMS=cut=0.8,lone=1")
	require.Equal(t, Met, result.Verdict)
	assert.LessOrEqual(t, result.Chosen.HeldOut.UpperBound, 0.1)
	assert.Equal(t, 90, result.Chosen.Fit.Questions+result.Chosen.HeldOut.Questions)

	cfg, _ := settings(t, result.Settings...)
	assert.Equal(t, result.Chosen.Setting, cfg.MatchParams.String())
	assert.Equal(t, 0.8, cfg.MatchParams.Cut, "pairs say nothing about consensus")
}

func TestTheCurrentSettingIsKeptUnlessAnotherIsBetter(t *testing.T) {
	result := calibrate(t, reworded(90, true), "REPRISE_MAX_WRONG=0.1")
	assert.Equal(t, Met, result.Verdict)
	assert.Same(t, result.Current, result.Chosen)
	assert.Empty(t, result.Settings)

	good, fewer, risky := Score{Hits: 100, UpperBound: 0.01}, Score{Hits: 90, UpperBound: 0.005}, Score{Hits: 150, UpperBound: 0.05}
	assert.False(t, improves(fewer, good, 0.02))
	assert.False(t, improves(risky, good, 0.02))
	assert.True(t, improves(good, fewer, 0.02))
	assert.True(t, improves(good, risky, 0.02))
}

func TestARequestLogIsReadWithoutItsTasksAndUnansweredCalls(t *testing.T) {
	row := func(system, question, response string) string {
		return fmt.Sprintf(`{"request":{"model":"m","messages":[{"role":"system","content":%q},{"role":"user","content":%q}]},"response":%q}`+"\n", system, question, response)
	}
	const answer = "Cut above a bud in early spring."
	result := calibrate(t, row("Be brief.", "How do I prune roses?", answer)+row("Be brief.", "How can I prune roses?", answer)+
		row("Be brief.", "Anyone there?", "")+
		row("Translate to French.", "how do i prune roses", answer)+
		`{"model":"m","input":"When do tulips flower?","response":"In April."}`)
	assert.Equal(t, Answers, result.Kind)
	assert.Equal(t, 3, result.Used)
	assert.Equal(t, 1, result.Current.Fit.Hits+result.Current.HeldOut.Hits)

	_, err := ReadDataset(strings.NewReader(row("Be brief.", "Anyone there?", "")))
	assert.ErrorContains(t, err, "log the responses too")
}

func TestRowsWithoutLabelsAreReadAsReplayReadsThem(t *testing.T) {
	const reply = `{"choices":[{"message":{"role":"assistant","content":"In April."},"finish_reason":"stop"}]}`
	for _, file := range []string{
		"text,answer\nWhen?,In April.\nAnyone there?,",
		"text,answer,system\nWhen?,In April.,\nGood night,Bonne nuit,Translate to French.",
		"text,answer,time\nWhen?,In April.,01/02/2026",
		`{"prompt":"When?","response":` + reply + "}",
		`{"prompt":"When?","response_body":` + reply + "}",
		`{"model":"m","input":"When?","text":{"verbosity":"low"},"response":"In April."}`,
	} {
		data, err := ReadDataset(strings.NewReader(file))
		require.NoError(t, err, file)
		require.Len(t, data.samples, 1, file)
		assert.Equal(t, "When?", data.samples[0].text, file)
		assert.Equal(t, "In April.", data.samples[0].answer, file)
	}
}

func TestTooLittleDataSaysHowMuchWouldDo(t *testing.T) {
	few := calibrate(t, pairs(21, always), "REPRISE_MAX_WRONG=0.1")
	require.Equal(t, TooLittleData, few.Verdict)
	assert.Empty(t, few.Settings)
	assert.Contains(t, few.Conclusion(), fmt.Sprintf("about %d distinct rows", few.RowsNeeded))
	assert.Equal(t, Met, calibrate(t, pairs(few.RowsNeeded*3/2, always), "REPRISE_MAX_WRONG=0.1").Verdict)

	assert.Equal(t, TooLittleData, calibrate(t, "text,group\nHello,a").Verdict)
}

func TestNobodyIsSentForMoreRowsThanWouldBeUsed(t *testing.T) {
	result := calibrate(t, pairs(21, always), "REPRISE_MAX_WRONG=0.0001")
	assert.Greater(t, result.RowsNeeded, maxSamples)
	assert.Contains(t, result.Conclusion(), "raise the target")
}

func TestASettingThatFailsOnTheHeldOutPartIsNotRecommended(t *testing.T) {
	cfg, _ := settings(t, "REPRISE_MAX_WRONG=0.2")
	data, err := ReadDataset(strings.NewReader(pairs(90, always)))
	require.NoError(t, err)
	for i, s := range data.samples {
		data.samples[i].same = !s.heldOut()
	}
	result, err := Calibrate(t.Context(), data, CalibrateOptions{Config: cfg, Embedder: server.NewEmbedder(cfg), Progress: io.Discard})
	require.NoError(t, err)
	assert.LessOrEqual(t, result.Chosen.Fit.UpperBound, 0.2)
	assert.Equal(t, NotMet, result.Verdict)
	assert.Empty(t, result.Settings)
}

func TestGroupsOrElseAnswersDecideWhatIsWrong(t *testing.T) {
	for name, c := range map[string]struct {
		header, rows string // of a, b, and two unlike answers
		wrong        bool
	}{
		"one group":      {"text,group", "%[1]s,%[3]s\n%[2]s,%[3]s", false},
		"typed two ways": {"text,group", "%[1]s,café hours\n%[2]s,Ｃafe\u0301  Hours.", false},
		"two groups":     {"text,group,answer", "%[1]s,%[3]s,%[3]s\n%[2]s,%[4]s,%[3]s", true},
		"one answer":     {"question,answer", "%[1]s,%[3]s\n%[2]s,%[3]s", false},
		"other answers":  {"question,answer", "%[1]s,%[3]s\n%[2]s,%[4]s", true},
	} {
		score := calibrate(t, twins(c.header, 12, func(a, b string, _ int) string {
			return fmt.Sprintf(c.rows, a, b, Placeholder(a), Placeholder(b))
		})).Current.HeldOut
		require.Positive(t, score.Hits, name)
		assert.Equal(t, map[bool]int{true: score.Hits}[c.wrong], score.Wrong, name)
	}
}

func TestOrderAndRepeatsDoNotChangeTheResult(t *testing.T) {
	file := pairs(30, func(i int) bool { return i%7 != 0 })
	header, body, _ := strings.Cut(file, "\n")
	rows := slices.Repeat(strings.Split(body, "\n"), 5)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	assert.Equal(t, calibrate(t, file).Conclusion(), calibrate(t, header+"\n"+strings.Join(rows, "\n")).Conclusion())
}

func TestTheSimulationServesWhatThePipelineServes(t *testing.T) {
	file, err := os.ReadFile("../bench/quality/data/medical-en.jsonl")
	require.NoError(t, err)
	// In lower case, some rows come again with the same words.
	lines := bytes.SplitAfter(file, []byte("\n"))
	data, err := ReadDataset(bytes.NewReader(append(file, bytes.ToLower(bytes.Join(lines[:20], nil))...)))
	require.NoError(t, err)
	var log bytes.Buffer
	records := [][]string{{"text", "answer"}}
	for _, s := range data.samples {
		records = append(records, []string{s.text, s.answer})
	}
	require.NoError(t, csv.NewWriter(&log).WriteAll(records))

	for _, params := range []string{"threshold=0.41", "cut=0.4,floor=0.2"} {
		cfg, _ := settings(t, "REPRISE_MATCH_PARAMS="+params)
		sim, err := newSimulation(t.Context(), data, server.NewEmbedder(cfg), io.Discard)
		require.NoError(t, err)
		for _, turn := range sim.turns {
			turn.nearest = turn.nearest[:min(len(turn.nearest), 20)] // so that some run out
		}
		trial := &Trial{params: cfg.Matching}
		sim.run([]*Trial{trial})
		fit, heldOut := trial.Fit, trial.HeldOut
		hits := replay(t, cfg, log.String()).Outcomes[cache.Semantic]
		assert.Positive(t, hits, params)
		// The index rounds its vectors.
		assert.InDelta(t, hits, fit.Hits+heldOut.Hits, 1, params)
	}
}

type brokenEmbedder struct{}

func (brokenEmbedder) Embed(context.Context, string) (cache.Vector, error) {
	return cache.Vector{}, errors.New("quota exceeded")
}

func TestAFailingEmbedderIsAnErrorAndNotALowHitRate(t *testing.T) {
	cfg, _ := settings(t)
	data, err := ReadDataset(strings.NewReader(pairs(3, always)))
	require.NoError(t, err)
	_, err = Calibrate(t.Context(), data, CalibrateOptions{Config: cfg, Embedder: brokenEmbedder{}, Progress: io.Discard})
	assert.ErrorContains(t, err, "quota exceeded")
}

func TestARowOfAnotherKindIsRefused(t *testing.T) {
	_, err := ReadDataset(strings.NewReader(`{"text":"a","group":"g"}` + "\n" + `{"text":"b","answer":"c"}`))
	assert.ErrorContains(t, err, "line 2: the first row holds grouped questions")
}

func TestThePlotStandsAloneAndKeepsTextAsText(t *testing.T) {
	result := calibrate(t, pairs(9, always), "REPRISE_EMBEDDER=<script>")
	var page strings.Builder
	require.NoError(t, result.WritePlot(&page))
	assert.Contains(t, page.String(), "&lt;script&gt;")
	assert.Contains(t, page.String(), percent(result.Chosen.HeldOut.HitRate)+" hits")
	assert.NotRegexp(t, `<script|src=|href=|NaN|ZgotmplZ`, page.String())
}
