// Package readings keeps what the verifier needs of each question, so that a
// stored question is not embedded again whenever it is a neighbour.
package readings

import (
	"context"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/embed"
	"github.com/reprise-proxy/reprise/cache/match/verifier"
	"github.com/reprise-proxy/reprise/internal/bounded"
)

// maxBytes holds the readings of about 10,000 questions.
const maxBytes = 64 << 20

// Encoder is a built-in embedder.
type Encoder interface {
	Encode(ctx context.Context, text string) (*embed.Encoding, error)
}

// Table embeds questions, and keeps a bounded number of their readings.
type Table struct {
	encoder Encoder
	byText  bounded.Table[string, *verifier.Reading]
}

// New returns an empty Table.
func New(encoder Encoder) *Table {
	return &Table{encoder, bounded.NewWeighted[string](maxBytes, (*verifier.Reading).Bytes)}
}

// Embed implements cache.Embedder. The same pass gives the question's reading.
func (t *Table) Embed(ctx context.Context, text string) (cache.Vector, error) {
	r, err := t.Read(ctx, text)
	if err != nil {
		return cache.Vector{}, err
	}
	return cache.Vector{Model: r.Embedder(), Values: r.Vector()}, nil
}

// Read returns a question's reading. It runs the embedder for one that is not
// kept, as after a restart, and then fails as the embedder does.
func (t *Table) Read(ctx context.Context, text string) (*verifier.Reading, error) {
	if r, kept := t.byText.Get(text); kept {
		return r, nil
	}
	encoding, err := t.encoder.Encode(ctx, text)
	if err != nil {
		return nil, err
	}
	tokens := make([]verifier.Token, len(encoding.Tokens))
	for i, token := range encoding.Tokens {
		tokens[i].ID, tokens[i].Text = token.ID, token.Text
		for layer, states := range [][]float32{encoding.Word, encoding.Middle, encoding.Last} {
			tokens[i].States[layer] = states[i*embed.Width:][:embed.Width]
		}
	}
	r := verifier.For(encoding.Vector.Model).Read(text, tokens, encoding.Vector.Values)
	t.byText.Set(text, r)
	return r, nil
}
