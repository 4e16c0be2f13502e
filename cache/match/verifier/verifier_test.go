package verifier

import (
	"bytes"
	"encoding/json/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache/internal/tensor"
)

// readInvented reads tokens with the states that invented_states in
// train/verifier.py gives them, so that no embedder is needed.
func readInvented(m *Model, text string, ids []int, pieces []string) *Reading {
	tokens, vector := make([]Token, len(ids)), make([]float32, embedderWidth)
	for i, id := range ids {
		tokens[i] = Token{ID: id, Text: pieces[i]}
		for layer := range tokens[i].States {
			for k := range embedderWidth {
				tokens[i].States[layer] = append(tokens[i].States[layer], float32((id+layer)*(k*k+1)%199+layer*i*k%7-102)/2000)
			}
		}
		tensor.Add(vector, tokens[i].States[2])
	}
	scaleTo(1, vector)
	return m.Read(text, tokens, vector)
}

func TestScoresEqualThoseOfTheTrainingCodeInEitherOrder(t *testing.T) {
	// A reading is rounded to 8 bits in either case.
	t.Run("layers in floats", func(t *testing.T) { checkScores(t, tensor.NewFloatDense, 0.1) })
	t.Run("layers in 8 bits", func(t *testing.T) { checkScores(t, tensor.NewDense, 0.3) })
}

func checkScores(t *testing.T, build builder, tolerance float64) {
	for name, weights := range map[string]string{"english": englishWeights, "multilingual": multilingualWeights} {
		model := load(name, weights, build)
		file, err := os.ReadFile("testdata/" + name + ".jsonl")
		require.NoError(t, err)
		require.NotEmpty(t, file)
		for line := range bytes.Lines(file) {
			var want struct {
				Texts    [2]string   `json:"texts"`
				IDs      [2][]int    `json:"ids"`
				Pieces   [2][]string `json:"pieces"`
				Invented [2]float64  `json:"invented"`
				Gaps     []float32   `json:"gaps"`
			}
			require.NoError(t, json.Unmarshal(line, &want))
			a := readInvented(model, want.Texts[0], want.IDs[0], want.Pieces[0])
			b := readInvented(model, want.Texts[1], want.IDs[1], want.Pieces[1])
			got, reversed := Compare(a, b), Compare(b, a)
			assert.InDeltaSlice(t, want.Invented[:], []float64{got.Same, got.Topic}, tolerance, want.Texts)
			assert.InDeltaSlice(t, want.Gaps, got.Gaps[0], tolerance, want.Texts)
			assert.InDelta(t, got.Same, reversed.Same, 1e-4)
		}
	}
}

func TestTheWeightsAreSmall(t *testing.T) {
	assert.Less(t, len(englishWeights)+len(multilingualWeights), 5<<20)
}

func TestASlipIsInsideALongWord(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"passport", "pasport"}: true, {"receive", "recieve"}: true, //nolint:misspell // the slip under test
		{"silicone", "silicon"}: false, {"ileum", "ilium"}: false, {"form", "from"}: false, {"equal", "equal"}: false,
	} {
		assert.Equal(t, want, isSlip([]rune(pair[0]), []rune(pair[1])), pair)
	}
}
