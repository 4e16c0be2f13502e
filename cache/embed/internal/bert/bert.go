// Package bert runs the MiniLM sentence encoders: BERT with 384 dimensions and
// 12 heads, followed by mean pooling.
//
// It does without a tensor library because a question is a few tokens long.
// At that size padding, graph dispatch and moving the weights through memory
// cost more than the arithmetic.
package bert

import (
	"fmt"
	"io"
	"math"
	"runtime"
	"sync"
)

// Width is the length of a vector.
const Width = 384

const (
	headWidth   = 32
	hiddenWidth = 4 * Width
	normEpsilon = 1e-12
)

// Encoder is a loaded model. It is safe for concurrent use.
type Encoder struct {
	// words is four fifths of a multilingual model, and a text needs a few rows.
	words     table
	positions []float32 // with the token type's embedding added
	norm      norm
	layers    []layer
}

type layer struct {
	queryKeyValue, mix, expand, contract dense
	attentionNorm, outputNorm            norm
}

type norm struct{ gain, bias []float32 }

// Load reads a safetensors file, for texts of up to maxTokens. The file must
// stay open and unchanged while the encoder is in use.
func Load(file io.ReaderAt, layers, maxTokens int) (*Encoder, error) {
	w, err := openWeights(file)
	if err != nil {
		return nil, err
	}
	e := &Encoder{
		words:     w.table("embeddings.word_embeddings.weight", Width),
		positions: w.read("embeddings.position_embeddings.weight", maxTokens, Width),
		norm:      w.norm("embeddings.LayerNorm"),
	}
	tokenType := w.read("embeddings.token_type_embeddings.weight", 1, Width)
	for i := range e.positions {
		e.positions[i] += tokenType[i%Width]
	}
	for i := range layers {
		name := fmt.Sprintf("encoder.layer.%d.", i)
		self := name + "attention.self."
		e.layers = append(e.layers, layer{
			queryKeyValue: w.dense(Width, Width, self+"query", self+"key", self+"value"),
			mix:           w.dense(Width, Width, name+"attention.output.dense"),
			attentionNorm: w.norm(name + "attention.output.LayerNorm"),
			expand:        w.dense(Width, hiddenWidth, name+"intermediate.dense"),
			contract:      w.dense(hiddenWidth, Width, name+"output.dense"),
			outputNorm:    w.norm(name + "output.LayerNorm"),
		})
	}
	if w.err != nil {
		return nil, w.err
	}
	return e, nil
}

// Encode returns the mean of each text's token vectors, not normalised. The
// texts share one pass over the weights, and do not affect each other's result.
func (e *Encoder) Encode(texts [][]int) ([][]float32, error) {
	p := passes.Get().(*pass)
	defer passes.Put(p)
	p.reset(texts)
	if err := e.lookUp(p); err != nil {
		return nil, err
	}
	for i := range e.layers {
		e.layers[i].apply(p)
		// Requests that need no vector should not wait for a whole pass.
		runtime.Gosched()
	}
	return p.means(), nil
}

func (e *Encoder) lookUp(p *pass) error {
	row := 0
	for _, ids := range p.texts {
		if len(ids) == 0 || len(ids)*Width > len(e.positions) {
			return fmt.Errorf("cannot encode %d tokens", len(ids))
		}
		for position, id := range ids {
			state := p.state.row(row)
			if err := e.words.read(state, p.raw[:], id); err != nil {
				return fmt.Errorf("read a word's embedding: %w", err)
			}
			addAndNorm(state, e.positions[position*Width:][:Width], e.norm)
			row++
		}
	}
	return nil
}

func (l *layer) apply(p *pass) {
	l.queryKeyValue.apply(p.queryKeyValue, p.state, &p.scratch)
	first := 0
	for _, ids := range p.texts {
		p.attend(first, len(ids))
		first += len(ids)
	}
	l.mix.apply(p.change, p.context, &p.scratch)
	p.addChange(l.attentionNorm)

	l.expand.apply(p.hidden, p.state, &p.scratch)
	gelu(p.hidden.values)
	l.contract.apply(p.change, p.hidden, &p.scratch)
	p.addChange(l.outputNorm)
}

// pass is the working memory of one Encode. Its matrices have a row for each
// token, text after text.
type pass struct {
	texts                                         [][]int
	state, queryKeyValue, context, change, hidden matrix
	keys, scores                                  matrix // of one head and one text
	scratch                                       denseScratch
	raw                                           [4 * Width]byte
}

var passes = sync.Pool{New: func() any { return new(pass) }}

func (p *pass) reset(texts [][]int) {
	p.texts = texts
	tokens := 0
	for _, ids := range texts {
		tokens += len(ids)
	}
	p.state.resize(tokens, Width)
	p.queryKeyValue.resize(tokens, 3*Width)
	p.context.resize(tokens, Width)
	p.change.resize(tokens, Width)
	p.hidden.resize(tokens, hiddenWidth)
}

// attend fills the context of the text that has n tokens from row first on.
func (p *pass) attend(first, n int) {
	padded := (n + panelWidth - 1) / panelWidth * panelWidth
	p.keys.resize(headWidth, padded)
	p.scores.resize(n, padded)
	clear(p.keys.values)
	for head := 0; head < Width; head += headWidth {
		for token := range n {
			for i, key := range p.queryKeyValue.row(first + token)[Width+head:][:headWidth] {
				p.keys.values[i*padded+token] = key * (1 / (4 * math.Sqrt2)) // 1/√headWidth
			}
		}
		for column := 0; column < padded; column += panelWidth {
			multiplyPanel(p.scores.from(0, column), p.queryKeyValue.from(first, head), p.keys.from(0, column), n, headWidth)
		}
		for token := range n {
			softmax(p.scores.row(token), n)
		}
		multiplyPanel(p.context.from(first, head), p.scores, p.queryKeyValue.from(first, 2*Width+head), n, n)
	}
}

func (p *pass) addChange(n norm) {
	for row := range p.state.rows() {
		addAndNorm(p.state.row(row), p.change.row(row), n)
	}
}

func (p *pass) means() [][]float32 {
	means := make([][]float32, len(p.texts))
	row := 0
	for text, ids := range p.texts {
		mean, share := make([]float32, Width), 1/float32(len(ids))
		for range ids {
			for i, value := range p.state.row(row) {
				mean[i] += value * share
			}
			row++
		}
		means[text] = mean
	}
	return means
}
