package bert

import (
	"fmt"
	"math"
	"sync"
)

// minPartRows is the least work that is worth waking a core for.
const minPartRows = 6

// pass is the working memory of one Encode. Its matrices have a row for each
// token, text after text.
type pass struct {
	texts [][]int
	state matrix
	// One layer's queries, keys and values are read while the next one's are written.
	projected [2]matrix
	parts     []*part
	raw       [4 * Width]byte
}

// part is one core's share of a pass: the rows from first up to end. Parts meet
// once in a layer, where attention reads the rows of the others.
type part struct {
	first, end              int
	context, change, hidden matrix
	keys, scores            matrix // of one head and one text
	scratch                 quantized
}

var passes = sync.Pool{New: func() any { return new(pass) }}

// Encode returns the mean of each text's token vectors, not normalised. The
// texts share one pass over the weights, which uses up to the given number of
// cores. Neither the other texts nor the cores affect a result.
func (e *Encoder) Encode(texts [][]int, cores int) ([][]float32, error) {
	p := passes.Get().(*pass)
	defer passes.Put(p)
	parts := p.reset(texts, cores)
	if err := e.lookUp(p); err != nil {
		return nil, err
	}
	err := lockstep(len(parts), len(e.layers)+1, func(worker, i int) {
		t := parts[worker]
		state := p.state.slice(t.first, t.end)
		if i > 0 {
			t.attend(texts, p.projected[(i-1)%2])
			t.update(state, &e.layers[i-1])
		}
		if i < len(e.layers) {
			e.layers[i].queryKeyValue.apply(p.projected[i%2].slice(t.first, t.end), state, &t.scratch)
		}
	})
	if err != nil {
		return nil, err
	}
	return p.means(), nil
}

// reset sizes the pass for texts, and divides their rows into parts.
func (p *pass) reset(texts [][]int, cores int) []*part {
	p.texts = texts
	rows := 0
	for _, ids := range texts {
		rows += len(ids)
	}
	p.state.resize(rows, Width)
	p.projected[0].resize(rows, 3*Width)
	p.projected[1].resize(rows, 3*Width)

	count, tiles := max(1, min(cores, rows/minPartRows)), (rows+tileRows-1)/tileRows
	for len(p.parts) < count {
		p.parts = append(p.parts, new(part))
	}
	for i, t := range p.parts[:count] {
		t.first, t.end = i*tiles/count*tileRows, min((i+1)*tiles/count*tileRows, rows)
		t.context.resize(t.end-t.first, Width)
		t.change.resize(t.end-t.first, Width)
		t.hidden.resize(t.end-t.first, hiddenWidth)
	}
	return p.parts[:count]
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

// attend fills the part's context. Each token attends to its own text.
func (t *part) attend(texts [][]int, projected matrix) {
	end := 0
	for _, ids := range texts {
		first := end
		end += len(ids)
		if from, to := max(first, t.first), min(end, t.end); from < to {
			for head := 0; head < Width; head += headWidth {
				t.attendHead(t.context.from(from-t.first, head), projected.slice(from, to), projected.slice(first, end), head)
			}
		}
	}
}

// attendHead takes projected rows: those that ask, and the whole text's.
func (t *part) attendHead(dst, asking, text matrix, head int) {
	rows, n := asking.rows(), text.rows()
	padded := (n + panelWidth - 1) / panelWidth * panelWidth
	t.keys.resize(headWidth, padded)
	t.scores.resize(rows, padded)
	clear(t.keys.values)
	for token := range n {
		for i, key := range text.row(token)[Width+head:][:headWidth] {
			t.keys.values[i*padded+token] = key * (1 / (4 * math.Sqrt2)) // 1/√headWidth
		}
	}
	for column := 0; column < padded; column += panelWidth {
		multiplyPanel(t.scores.from(0, column), asking.from(0, head), t.keys.from(0, column), rows, headWidth)
	}
	for row := range rows {
		softmax(t.scores.row(row), n)
	}
	multiplyPanel(dst, t.scores, text.from(0, 2*Width+head), rows, n)
}

// update is what follows attention in a layer.
func (t *part) update(state matrix, l *layer) {
	l.mix.apply(t.change, t.context, &t.scratch)
	t.addChange(state, l.attentionNorm)
	l.expand.apply(t.hidden, state, &t.scratch)
	gelu(t.hidden.values)
	l.contract.apply(t.change, t.hidden, &t.scratch)
	t.addChange(state, l.outputNorm)
}

func (t *part) addChange(state matrix, n norm) {
	for row := range state.rows() {
		addAndNorm(state.row(row), t.change.row(row), n)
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
