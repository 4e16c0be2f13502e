package embed

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/internal/testenv"
)

func isASCII(text string) bool { return len(text) == utf8.RuneCountInString(text) }

func requireModels(t testing.TB) {
	t.Helper()
	if testenv.Strict() {
		require.NoError(t, pullOnce())
	}
	if !OnDisk(LocalOptions{}) {
		testenv.Missing(t, "the embedding models in "+DefaultModelDir())
	}
}

var (
	pullOnce   = sync.OnceValue(func() error { return Pull(context.Background(), LocalOptions{}) })
	sharedOnce = sync.OnceValue(func() *Local { return NewLocal(LocalOptions{IsEnglish: isASCII}) })
)

// realModels returns an embedder that the tests share.
func realModels(t testing.TB) *Local {
	t.Helper()
	requireModels(t)
	local := sharedOnce()
	require.NoError(t, local.Wait(t.Context()))
	return local
}

func realEngine(t *testing.T, name string) *engine {
	t.Helper()
	for _, s := range realModels(t).slots {
		if e, _ := s.get(); e.name == name {
			return e
		}
	}
	t.Fatalf("no model %s", name)
	return nil
}

// reference is a line that testdata/reference.py wrote.
type reference struct {
	Model  string `json:"model"`
	Text   string `json:"text"`
	IDs    []int  `json:"ids"`
	Vector []byte `json:"vector"`
}

func references(t *testing.T) (all []reference) {
	t.Helper()
	content, err := os.ReadFile("testdata/reference.jsonl")
	require.NoError(t, err)
	for line := range bytes.Lines(content) {
		var r reference
		require.NoError(t, json.Unmarshal(line, &r))
		all = append(all, r)
	}
	require.NotEmpty(t, all)
	return all
}

func TestTokenIDsMatchPython(t *testing.T) {
	for _, r := range references(t) {
		m := realEngine(t, r.Model).model.(*miniLM)
		assert.Equal(t, r.IDs, m.pieces.Encode(m.normalize(r.Text)), "%s: %q", r.Model, r.Text)
	}
}

func checkVectors(t *testing.T, e *engine, tolerance float64) {
	for _, r := range references(t) {
		if r.Model != e.name {
			continue
		}
		want := make([]float32, len(r.Vector)/4)
		_, err := binary.Decode(r.Vector, binary.LittleEndian, want)
		require.NoError(t, err)
		tokens := make([]Token, len(r.IDs))
		for i, id := range r.IDs {
			tokens[i].ID = id
		}
		got, err := e.encode(tokens)
		require.NoError(t, err)
		assert.InDelta(t, 1, cosine(want, got.Vector.Values), tolerance, "%s: %q", r.Model, r.Text)
	}
}

func TestEightBitVectorsAreCloseToPythons(t *testing.T) {
	checkVectors(t, realEngine(t, English), 5e-3)
	checkVectors(t, realEngine(t, Multilingual), 1e-3)
}

func TestEachModelServesItsLanguage(t *testing.T) {
	local := realModels(t)
	for model, texts := range map[string][3]string{
		English:      {"How do I reset my password?", "I forgot my password", "Will it rain today?"},
		Multilingual: {"パスワードを忘れました", "パスワードが分かりません", "今日は雨ですか"},
	} {
		var similarity [3]float64
		first, err := local.Embed(t.Context(), texts[0])
		require.NoError(t, err)
		for i, text := range texts {
			v, err := local.Embed(t.Context(), text)
			require.NoError(t, err)
			assert.Equal(t, model, v.Model)
			similarity[i] = cosine(v.Values, first.Values)
		}
		assert.InDelta(t, 1, similarity[0], 1e-5)
		assert.Greater(t, similarity[1], similarity[2]+0.4)
	}
}

func TestAnEncodingHasEachTokensTextAndStates(t *testing.T) {
	for text, want := range map[string][]string{
		"Is my IBAN valid?":       {"", "Is", "my", "IB", "AN", "valid", "?", ""},
		"¿Dónde está mi tarjeta?": {"", "¿", "D", "ón", "de", "está", "mi", "tarjeta", "?", ""},
	} {
		vector, err := realModels(t).Embed(t.Context(), text)
		require.NoError(t, err)
		e, err := realModels(t).Encode(t.Context(), text)
		require.NoError(t, err)
		assert.Equal(t, vector, e.Vector)
		var pieces []string
		for _, token := range e.Tokens {
			pieces = append(pieces, strings.TrimSpace(token.Text))
		}
		assert.Equal(t, want, pieces)
		for _, states := range [][]float32{e.Word, e.Middle, e.Last} {
			assert.Len(t, states, len(e.Tokens)*Width)
		}
		assert.NotEqual(t, e.Middle, e.Last)
	}
}

func TestTextPastTheWindowIsUnembeddable(t *testing.T) {
	for _, s := range (LocalOptions{}).specs() {
		e := realEngine(t, s.name)
		full := strings.Repeat("the ", s.maxTokens-2)
		ids, err := e.tokenize(full)
		require.NoError(t, err)
		assert.Len(t, ids, s.maxTokens)
		_, err = e.tokenize(full + "end")
		assert.ErrorIs(t, err, cache.ErrUnembeddable)
	}
}

func TestTextThatAModelCannotReadIsUnembeddable(t *testing.T) {
	glyphs := strings.Repeat("𓀀𓀁𓀂𓀃", 3)
	for _, name := range []string{English, Multilingual} {
		for _, text := range []string{"", " \n\t", "\u200b", glyphs, "𓀀 𓀁 𓀂", "so is it " + glyphs + " ?", "is it \xff\xfe or not?"} {
			_, err := realEngine(t, name).tokenize(text)
			assert.ErrorIs(t, err, cache.ErrUnembeddable, "%s: %q", name, text)
		}
	}
}

// cosine takes vectors of length 1.
func cosine(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}
