package match_test

import (
	"bytes"
	"encoding/json/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/cache/match/verifier"
)

// The training code runs the embedders in full precision, and this one in 8 bits.
func TestTheEmbeddersAndVerifiersScoreAsInTraining(t *testing.T) {
	for _, name := range []string{"english", "multilingual"} {
		file, err := os.ReadFile("verifier/testdata/" + name + ".jsonl")
		require.NoError(t, err)
		for line := range bytes.Lines(file) {
			var want struct {
				Texts    [2]string  `json:"texts"`
				Embedded [2]float64 `json:"embedded"`
			}
			require.NoError(t, json.Unmarshal(line, &want))
			got := verifier.Compare(read(t, want.Texts[0]), read(t, want.Texts[1]))
			assert.InDeltaSlice(t, want.Embedded[:], []float64{got.Same, got.Topic}, 0.4, want.Texts)
		}
	}
}

func TestRewordingsAreServedWithoutConsensus(t *testing.T) {
	eachPair(`
		How do I renew my passport? | How can I renew my passport?
		How do I renew my passport? | What are the steps to renew a passport?
		What's the boiling point of ethanol? | What is the boiling point of ethanol?
		How do I return an item? | Could you please tell me how do I return an item? Any help appreciated.
		How do I delete a branch in Git? | In Git, how do I remove a branch?
		How do I prune roses? | hi how to prune roses thanks
		Bagaimana cara merawat anggrek yang layu? | halo kak, gmn cara merawat anggrek yg layu ya
		返品の方法を教えてください。 | すみません、返品の方法を教えてもらえますか？`, func(a, b string) {
		d := ask(t, b, a)
		assert.Equal(t, match.Rewording, d.Reason, "%q, %q: %.2f", a, b, d.Support)
	})
}

func TestNearMissesAreRefused(t *testing.T) {
	eachPair(`
		Is silicone toxic? | Is silicon toxic?
		How much is a suite? | How much is a suit?
		What is a moon? | What is the moon?
		How do I lock my card? | How do I unlock my card?
		Why does the fan spin? | Why doesn't the fan spin?
		Should I stretch before running? | Should I stretch after running?
		Why do cats purr? | When do cats purr?
		Who won the cup? | Who will win the cup?
		Can I wear a helmet? | Must I wear a helmet?
		What is my name? | What is your name?
		trains from leeds to york | trains from york to leeds
		Is lead heavier than gold? | Is gold heavier than lead?
		How long do I steam salmon? | How long do I steam cod?
		capital of gambia | capital of zambia
		Can I take ibuprofen? | Can I take ibuprofen while on warfarin?
		Apakah tiket bisa ditukar? | Apakah tiket tidak bisa ditukar?
		kirim paket dari medan ke padang | kirim paket dari padang ke medan
		音量を上げる方法 | 音量を下げる方法
		東京から大阪まで | 大阪から東京まで
		我想退货 | 我不想退货`, func(a, b string) { misses(t, a, b) })
}

func TestARefusalNamesTheUnmatchedWords(t *testing.T) {
	d := ask(t, "How long should I steam salmon?", "How long should I steam cod?")
	assert.Equal(t, match.ChangedWord, d.Reason)
	assert.Equal(t, []string{"salmon", "cod"}, d.Unmatched)
	assert.Subset(t, []string{"leeds", "york", "from", "to"}, ask(t, "trains from leeds to york", "trains from york to leeds").Unmatched)
}

func TestANeighbourThatOnlyVotesIsNeverServed(t *testing.T) {
	for _, asked := range []string{"How do I prune roses?", "How can I prune roses?"} {
		q, neighbours := neighboursOf(t, asked, "how do i prune roses\nhow do i prune roses")
		neighbours[0].VoteOnly = true
		assert.Equal(t, match.VoteOnly, match.Decide(q, neighbours[:1], defaults).Reason)
		d := match.Decide(q, neighbours, defaults)
		assert.True(t, d.Serve)
		assert.Equal(t, 1, d.Candidate)
	}
}

func BenchmarkDecide(b *testing.B) {
	q, neighbours := neighboursOf(b, rewording, busyLibrary)
	for b.Loop() {
		match.Decide(q, neighbours, defaults)
	}
}
