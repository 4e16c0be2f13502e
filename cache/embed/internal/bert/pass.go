package bert

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/reprise-proxy/reprise/cache/internal/tensor"
)

// States holds what the encoder computed for a text. Each field has Width
// values for each token, token after token.
type States struct {
	Word   []float32 // the token's row of the vocabulary, before position and norm
	Middle []float32 // the output of the first half of the layers
	Last   []float32 // the output of the last layer
}

// Mean returns the mean of the tokens' last states, not normalised.
func (s States) Mean() []float32 {
	mean, last := make([]float32, Width), tensor.Matrix{Values: s.Last, Stride: Width}
	for token := range last.Rows() {
		tensor.Add(mean, last.Row(token))
	}
	for i := range mean {
		mean[i] /= float32(last.Rows())
	}
	return mean
}

// pass is the working memory of one Encode. Its matrices have a row for each token.
type pass struct {
	projected               tensor.Matrix // queries, keys and values, side by side
	context, change, hidden tensor.Matrix
	queries, scores         tensor.Matrix // of one head
	scratch                 tensor.Scratch
	raw                     [4 * Width]byte
}

var passes = sync.Pool{New: func() any { return new(pass) }}

// Encode runs the model on one text, on the calling goroutine.
func (e *Encoder) Encode(ids []int) (States, error) {
	if len(ids) == 0 || len(ids)*Width > len(e.positions) {
		return States{}, fmt.Errorf("cannot encode %d tokens", len(ids))
	}
	p := passes.Get().(*pass)
	defer passes.Put(p)
	p.projected.Resize(len(ids), 3*Width)
	p.context.Resize(len(ids), Width)
	p.change.Resize(len(ids), Width)
	p.hidden.Resize(len(ids), hiddenWidth)

	words := tensor.Matrix{Values: make([]float32, len(ids)*Width), Stride: Width}
	for token, id := range ids {
		if err := e.words.read(words.Row(token), p.raw[:], id); err != nil {
			return States{}, fmt.Errorf("read a word's embedding: %w", err)
		}
	}
	states := States{Word: words.Values, Last: slices.Clone(words.Values)}
	state := tensor.Matrix{Values: states.Last, Stride: Width}
	addAndNormRows(state, tensor.Matrix{Values: e.positions, Stride: Width}, e.norm)
	for i := range e.layers {
		if i == len(e.layers)/2 {
			states.Middle = slices.Clone(state.Values)
		}
		p.runLayer(state, &e.layers[i])
	}
	return states, nil
}

func (p *pass) runLayer(state tensor.Matrix, l *layer) {
	l.queryKeyValue.Apply(p.projected, state, &p.scratch)
	for head := 0; head < Width; head += headWidth {
		p.attend(head)
	}
	l.mix.Apply(p.change, p.context, &p.scratch)
	addAndNormRows(state, p.change, l.attentionNorm)
	l.expand.Apply(p.hidden, state, &p.scratch)
	tensor.GELU(p.hidden.Values)
	l.contract.Apply(p.change, p.hidden, &p.scratch)
	addAndNormRows(state, p.change, l.outputNorm)
}

// attend fills the context of the head that starts at a column. Queries and
// scores have a column for each asking token, so that one vector instruction
// takes a step of the softmax for several tokens.
func (p *pass) attend(head int) {
	n, tile := p.projected.Rows(), tensor.TileColumns()
	padded := (n + tile - 1) / tile * tile
	p.queries.Resize(headWidth, padded)
	p.scores.Resize(n, padded)
	clear(p.queries.Values)
	for token := range n {
		column := p.queries.Values[token:]
		for i, query := range p.projected.Row(token)[head:][:headWidth] {
			column[i*padded] = query * (1 / (4 * math.Sqrt2)) // 1/√headWidth
		}
	}
	keys, values := p.projected.From(0, Width+head), p.projected.From(0, 2*Width+head)
	tensor.Multiply(p.scores, keys.Plain(), p.queries, n, padded, headWidth)
	tensor.Softmax(p.scores)
	tensor.Multiply(p.context.From(0, head), p.scores.Transposed(), values, n, headWidth, n)
}

func addAndNormRows(state, change tensor.Matrix, n tensor.Norm) {
	for row := range state.Rows() {
		tensor.AddAndNorm(state.Row(row), change.Row(row), n)
	}
}
