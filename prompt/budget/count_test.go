package budget_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/prompt/budget"
)

func TestModelsGetTheirOwnTokenizer(t *testing.T) {
	const text = "お誕生日おめでとう"
	for model, want := range map[string]int{"gpt-4o": 8, "openai/gpt-5-mini": 8, "ft:gpt-4.1:acme": 8, "gpt-3.5-turbo": 9, "llama-3": 12} {
		assert.Equal(t, want, budget.CounterFor(model).Text(text), model)
	}
}

func TestEstimateErrsHighButNotByFar(t *testing.T) {
	for _, text := range []string{
		"I ordered a lamp last week, and it still has not arrived. Could you tell me where it is?",
		"Saya memesan lampu minggu lalu, tetapi sampai sekarang belum diterima. Bisakah diperiksa?",
		"先週ランプを注文しましたが、まだ届いていません。今どこにあるか教えていただけますか。",
		"Я заказал лампу на прошлой неделе, но она до сих пор не пришла.",
		`{"order_id":"9f3a71c0-52be","items":[{"sku":"LMP-204","price":49.95}]}`,
		"for i := range len(rows) {\n\tsum += rows[i].price * 2\n}\n",
		"🎉🎉 👩‍👩‍👧",
	} {
		estimate := budget.CounterFor("unknown").Text(text)
		for _, model := range []string{"gpt-4o", "gpt-4"} {
			assert.GreaterOrEqual(t, estimate, budget.CounterFor(model).Text(text), text)
		}
		assert.LessOrEqual(t, estimate, 2*budget.CounterFor("gpt-4").Text(text), text)
	}
}

// In one piece, this takes the tokenizer half a minute.
func TestBlankLinesAreCountedInPieces(t *testing.T) {
	counter := budget.CounterFor("gpt-4o")
	piece := strings.Repeat(" \n", 128)
	assert.Equal(t, 1000*counter.Text(piece), counter.Text(strings.Repeat(piece, 1000)))
}

func TestHugeRequestIsEstimated(t *testing.T) {
	messages := slices.Repeat([]llm.Message{say(llm.User, words(100_000))}, 20)
	assert.Equal(t, budget.CounterFor("gpt-4o"), budget.CounterFor("gpt-4o").Within(messages[:10]))
	assert.Equal(t, budget.CounterFor("unknown"), budget.CounterFor("gpt-4o").Within(messages))
}

func TestAttachmentsCostABoundedAmount(t *testing.T) {
	data := []byte(`"data:image/png;base64,` + strings.Repeat("iVBO", 200_000) + `"`)
	image := llm.Part{Kind: llm.Image, Raw: data, Literal: data}
	for _, part := range []llm.Part{image, {Kind: llm.Other, Raw: data}, {Kind: llm.ToolResult, Raw: data, Attached: []llm.Part{image}}} {
		assert.InDelta(t, 1600, budget.CounterFor("gpt-4o").Message(llm.Message{Parts: []llm.Part{part}}), 20)
	}
}

func TestLimitsAreReadFromAList(t *testing.T) {
	base := budget.Limits{Layers: budget.Layers{System: 9, History: 9}, Strategy: budget.Window}
	limits, err := base.With("history=3000,output = 200, strategy=hybrid")
	require.NoError(t, err)
	assert.Equal(t, budget.Limits{Layers: budget.Layers{System: 9, History: 3000, Output: 200}, Strategy: budget.Hybrid}, limits)

	for list, cause := range map[string]string{
		"history=-1": "history", "input=many": "input", "output": "output", "histroy=5": "histroy", "strategy=best": "window, summary or hybrid",
	} {
		_, err := base.With(list)
		assert.ErrorContains(t, err, cause)
	}
}
