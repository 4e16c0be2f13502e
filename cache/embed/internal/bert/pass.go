package bert

import (
	"fmt"
	"math"
	"slices"
	"sync"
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
	mean, last := make([]float32, Width), matrix{s.Last, Width}
	for token := range last.rows() {
		add(mean, last.row(token))
	}
	for i := range mean {
		mean[i] /= float32(last.rows())
	}
	return mean
}

// pass is the working memory of one Encode. Its matrices have a row for each token.
type pass struct {
	projected               matrix // queries, keys and values, side by side
	context, change, hidden matrix
	queries, scores         matrix // of one head
	scratch                 scratch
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
	p.projected.resize(len(ids), 3*Width)
	p.context.resize(len(ids), Width)
	p.change.resize(len(ids), Width)
	p.hidden.resize(len(ids), hiddenWidth)

	words := matrix{make([]float32, len(ids)*Width), Width}
	for token, id := range ids {
		if err := e.words.read(words.row(token), p.raw[:], id); err != nil {
			return States{}, fmt.Errorf("read a word's embedding: %w", err)
		}
	}
	states := States{Word: words.values, Last: slices.Clone(words.values)}
	state := matrix{states.Last, Width}
	addAndNormRows(state, matrix{e.positions, Width}, e.norm)
	for i := range e.layers {
		if i == len(e.layers)/2 {
			states.Middle = slices.Clone(state.values)
		}
		p.runLayer(state, &e.layers[i])
	}
	return states, nil
}

func (p *pass) runLayer(state matrix, l *layer) {
	l.queryKeyValue.apply(p.projected, state, &p.scratch)
	for head := 0; head < Width; head += headWidth {
		p.attend(head)
	}
	l.mix.apply(p.change, p.context, &p.scratch)
	addAndNormRows(state, p.change, l.attentionNorm)
	l.expand.apply(p.hidden, state, &p.scratch)
	gelu(p.hidden.values)
	l.contract.apply(p.change, p.hidden, &p.scratch)
	addAndNormRows(state, p.change, l.outputNorm)
}

// attend fills the context of the head that starts at a column. Queries and
// scores have a column for each asking token, so that one vector instruction
// takes a step of the softmax for several tokens.
func (p *pass) attend(head int) {
	n, tile := p.projected.rows(), tileColumns()
	padded := (n + tile - 1) / tile * tile
	p.queries.resize(headWidth, padded)
	p.scores.resize(n, padded)
	clear(p.queries.values)
	for token := range n {
		column := p.queries.values[token:]
		for i, query := range p.projected.row(token)[head:][:headWidth] {
			column[i*padded] = query * (1 / (4 * math.Sqrt2)) // 1/√headWidth
		}
	}
	keys, values := p.projected.from(0, Width+head), p.projected.from(0, 2*Width+head)
	multiply(p.scores, keys.plain(), p.queries, n, padded, headWidth)
	softmax(p.scores)
	multiply(p.context.from(0, head), p.scores.transposed(), values, n, headWidth, n)
}

func addAndNormRows(state, change matrix, n norm) {
	for row := range state.rows() {
		addAndNorm(state.row(row), change.row(row), n)
	}
}
