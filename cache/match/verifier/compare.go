package verifier

import (
	"math"
	"slices"

	"github.com/reprise-proxy/reprise/cache/internal/tensor"
)

// Result is the verifier's judgement of two questions.
type Result struct {
	// Same is the log-odds that they ask the same thing.
	Same float64
	// Topic is the log-odds that they get the same answer, however loosely they are put.
	Topic float64
	// Cosine is the similarity of their vectors.
	Cosine float64
	// Gaps say, for each token of the first and of the second question, how many
	// points of log-odds it costs that the other question has no match for it.
	Gaps [2][]float32
}

// Comparable reports whether one verifier made both readings. Either may be nil.
func Comparable(a, b *Reading) bool { return a != nil && b != nil && a.model == b.model }

// Cosine is the similarity of the vectors of two Comparable readings.
func Cosine(a, b *Reading) float64 { return float64(dot(a.vector, b.vector)) }

// Compare judges two Comparable readings. Their order makes no difference.
func Compare(a, b *Reading) Result {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	w.unpack(a, b)
	m := a.model
	x, xGaps := w.pool(m, w.align(a, b, 0, w.cosines[0].Plain(), w.cosines[1].Plain()))
	y, yGaps := w.pool(m, w.align(b, a, 1, w.cosines[0].Transposed(), w.cosines[1].Transposed()))

	cosine, input := Cosine(a, b), w.inputFor(m.combine, 1).Values
	for i := range x {
		input[i], input[len(x)+i] = x[i]+y[i], max(x[i], y[i])
	}
	copy(input[2*len(x):], []float32{float32(cosine*5 - 4), -log(float32(1.02-cosine)) - 2, abs(log(float32(len(a.tokens)) / float32(len(b.tokens))))})
	hidden := rectify(w.apply(m.combine)).Values
	return Result{
		Same: float64(m.decide.output(0, hidden)), Topic: float64(m.decide.output(1, hidden)),
		Cosine: cosine, Gaps: [2][]float32{xGaps, yGaps},
	}
}

// unpack sets the summaries of a and b, and for two layers the cosines of each
// token of a with each of b.
func (w *workspace) unpack(a, b *Reading) {
	for side, r := range []*Reading{a, b} {
		w.summaries[side].Resize(len(r.tokens), width)
		for i := range r.tokens {
			widen(w.summaries[side].Row(i), 1, r.tokens[i].summary[:], 1.0/math.MaxInt8)
		}
	}
	columns := roundUp(len(b.tokens), tensor.TileColumns())
	w.axes.Resize(len(a.tokens), axes)
	w.transposed.Resize(axes, columns)
	clear(w.transposed.Values)
	for layer := range w.cosines {
		for i := range a.tokens {
			d := &a.tokens[i].directions[layer]
			widen(w.axes.Row(i), 1, d.values[:], d.unit)
		}
		for j := range b.tokens {
			d := &b.tokens[j].directions[layer]
			widen(w.transposed.Values[j:], columns, d.values[:], d.unit)
		}
		w.cosines[layer].Resize(len(a.tokens), columns)
		tensor.Multiply(w.cosines[layer], w.axes.Plain(), w.transposed, len(a.tokens), columns, axes)
	}
}

// widen sets every step-th cell of dst to a value times unit.
func widen(dst []float32, step int, values []int8, unit float32) {
	for i, value := range values {
		dst[i*step] = float32(value) * unit
	}
}

// align sets each of our tokens against a blend of their nearest ones, and
// returns a row for each. The cosines have a row for each of ours.
func (w *workspace) align(ours, theirs *Reading, side int, cosines ...tensor.View) tensor.Matrix {
	m, rows, columns := ours.model, len(ours.tokens), len(theirs.tokens)
	input := w.inputFor(m.compare, rows)
	w.weights.Resize(rows, columns)
	previous := float32(-1)
	for i := range ours.tokens {
		weights, best := w.weights.Row(i), [2]float32{-1, -1}
		var total, place float32
		var mean [2]float32
		sameToken := false
		for j := range weights {
			c := [2]float32{cosines[0].At(i, j), cosines[1].At(i, j)}
			weight := exp(8 * (m.sharpness[0]*c[0] + m.sharpness[1]*c[1]))
			weights[j], total, place = weight, total+weight, place+weight*float32(j)
			best, mean = [2]float32{max(best[0], c[0]), max(best[1], c[1])}, [2]float32{mean[0] + weight*c[0], mean[1] + weight*c[1]}
			sameToken = sameToken || theirs.tokens[j].id == ours.tokens[i].id
		}
		for j := range weights {
			weights[j] /= total
		}
		place, mean = place/total, [2]float32{mean[0] / total, mean[1] / total}
		word, jump := ours.tokens[i].word, place-previous-1 // a jump shows words that changed places
		previous = place
		sameWord := theirs.has(word)
		copy(input.Row(i)[3*width:], []float32{
			best[0]*4 - 3, best[1]*4 - 3, mean[0]*4 - 3, mean[1]*4 - 3, (best[0] - mean[0]) * 4, (best[1] - mean[1]) * 4,
			mark(sameToken), mark(sameWord), mark(!sameWord && theirs.hasSlipOf(word, ours)),
			min(max(jump, -4), 4) / 2, min(abs(jump), 2), min(max(-1-jump, 0), 1),
		})
	}
	tensor.Multiply(input, w.weights.Plain(), w.summaries[1-side], rows, width, columns)
	for i := range rows {
		row := (*[3 * width]float32)(input.Row(i))
		for k, value := range (*[width]float32)(w.summaries[side].Row(i)) {
			gap := value - row[k]
			row[k], row[width+k], row[2*width+k] = value, gap, abs(gap)
		}
	}
	return rectify(w.apply(m.compare))
}

// pool lets each row that align returned see the two beside it. It returns the
// maximum and the mean of the rows, and each one's gap.
func (w *workspace) pool(m *Model, compared tensor.Matrix) (pooled [2 * width]float32, gaps []float32) {
	gaps = make([]float32, compared.Rows())
	input := w.inputFor(m.context, len(gaps))
	copy(input.Row(0)[width:], compared.Values)
	for i := 1; i < len(gaps); i++ {
		copy(input.Row(i), compared.Values[(i-1)*width:])
	}
	context := rectify(w.apply(m.context))
	for i := range gaps {
		row, own := (*[width]float32)(context.Row(i)), (*[width]float32)(input.Row(i)[width:])
		for k := range row {
			row[k] += own[k]
			pooled[k], pooled[width+k] = max(pooled[k], row[k]), pooled[width+k]+row[k]
		}
		gaps[i] = float32(math.Log1p(math.Exp(float64(m.gap.output(0, row[:])))))
	}
	for k := range width {
		pooled[width+k] /= float32(len(gaps))
	}
	return pooled, gaps
}

func (r *Reading) has(word string) bool {
	for i := range r.tokens {
		if r.tokens[i].word == word {
			return true
		}
	}
	return false
}

// hasSlipOf reports whether r has a word that other lacks, and that could be a
// mistyping of word, or the reverse.
func (r *Reading) hasSlipOf(word string, other *Reading) bool {
	for i := range r.tokens {
		if own := r.tokens[i].word; own != "" && word != "" && own[0] == word[0] && isSlip([]rune(own), []rune(word)) && !other.has(own) {
			return true
		}
	}
	return false
}

// isSlip reports whether two long words differ by one inner letter that is
// dropped, or by two that are transposed.
func isSlip(a, b []rune) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	if len(b) < 5 || len(b)-len(a) > 1 || slices.Equal(a, b) || a[0] != b[0] || a[len(a)-1] != b[len(b)-1] {
		return false
	}
	i := 0
	for i < len(a) && a[i] == b[i] {
		i++
	}
	if len(a) < len(b) {
		return slices.Equal(a[i:], b[i+1:])
	}
	return a[i] == b[i+1] && a[i+1] == b[i] && slices.Equal(a[i+2:], b[i+2:])
}

func rectify(m tensor.Matrix) tensor.Matrix {
	for i, value := range m.Values {
		m.Values[i] = (value + abs(value)) / 2
	}
	return m
}

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }
