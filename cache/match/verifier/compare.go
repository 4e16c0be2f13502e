package verifier

import (
	"math"
	"slices"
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
	m, rows, columns := a.model, len(a.tokens), len(b.tokens)
	forward, backward := make([][2]float32, rows*columns), make([][2]float32, rows*columns)
	for i := range a.tokens {
		for j := range b.tokens {
			x, y := &a.tokens[i].directions, &b.tokens[j].directions
			cosines := [2]float32{x[0].cosine(&y[0]), x[1].cosine(&y[1])}
			forward[i*columns+j], backward[j*rows+i] = cosines, cosines
		}
	}
	first, second := newSide(a), newSide(b)
	x, xGaps := m.pool(m.align(first, second, forward))
	y, yGaps := m.pool(m.align(second, first, backward))

	cosine := Cosine(a, b)
	input := make([]float32, 2*len(x), 2*len(x)+3)
	for i := range x {
		input[i], input[len(x)+i] = x[i]+y[i], max(x[i], y[i])
	}
	input = append(input, float32(cosine*5-4), -log(float32(1.02-cosine))-2, abs(log(float32(rows)/float32(columns))))
	var hidden [width]float32
	m.combine.apply(hidden[:], input)
	rectify(hidden[:])
	return Result{
		Same: float64(m.decide.output(0, hidden[:])), Topic: float64(m.decide.output(1, hidden[:])),
		Cosine: cosine, Gaps: [2][]float32{xGaps, yGaps},
	}
}

// side is a reading with its summaries unpacked, a row for each token.
type side struct {
	*Reading
	summaries []float32
}

func newSide(r *Reading) side {
	s := side{r, make([]float32, len(r.tokens)*width)}
	for i := range r.tokens {
		for j, value := range r.tokens[i].summary {
			s.summaries[i*width+j] = float32(value) * (1.0 / math.MaxInt8)
		}
	}
	return s
}

// align sets each of our tokens against a blend of their nearest ones, and
// returns a row for each, with a row of zeros before and after.
func (m *Model) align(ours, theirs side, cosines [][2]float32) []float32 {
	compared := make([]float32, (len(ours.tokens)+2)*width)
	weights, input := make([]float32, len(theirs.tokens)), make([]float32, 3*width, 4*width)
	previous := float32(-1)
	for i := range ours.tokens {
		row, best := cosines[i*len(weights):][:len(weights)], [2]float32{-1, -1}
		var total, place float32
		var mean [2]float32
		sameToken := false
		for j, c := range row {
			weights[j] = exp(8 * (m.sharpness[0]*c[0] + m.sharpness[1]*c[1]))
			total, best = total+weights[j], [2]float32{max(best[0], c[0]), max(best[1], c[1])}
			sameToken = sameToken || theirs.tokens[j].id == ours.tokens[i].id
		}
		for j, c := range row {
			weights[j] /= total
			place, mean = place+weights[j]*float32(j), [2]float32{mean[0] + weights[j]*c[0], mean[1] + weights[j]*c[1]}
		}
		own, blend := ours.summaries[i*width:][:width], [width]float32{}
		accumulate(blend[:], weights, theirs.summaries)
		for k, value := range own {
			input[k], input[width+k], input[2*width+k] = value, value-blend[k], abs(value-blend[k])
		}
		word, jump := ours.tokens[i].word, place-previous-1 // a jump shows words that changed places
		previous = place
		sameWord := theirs.has(word)
		out := compared[(i+1)*width:][:width]
		m.compare.apply(out, append(input,
			best[0]*4-3, best[1]*4-3, mean[0]*4-3, mean[1]*4-3, (best[0]-mean[0])*4, (best[1]-mean[1])*4,
			mark(sameToken), mark(sameWord), mark(!sameWord && theirs.hasSlipOf(word, ours.Reading)),
			min(max(jump, -4), 4)/2, min(abs(jump), 2), min(max(-1-jump, 0), 1)))
		rectify(out)
	}
	return compared
}

// pool lets each row that align returned see the two beside it. It returns the
// maximum and the mean of the rows, and each one's gap.
func (m *Model) pool(compared []float32) (pooled [2 * width]float32, gaps []float32) {
	gaps = make([]float32, len(compared)/width-2)
	share := 1 / float32(len(gaps))
	var row [width]float32
	for i := range gaps {
		m.context.apply(row[:], compared[i*width:][:3*width])
		for k := range row {
			row[k] = max(row[k], 0) + compared[(i+1)*width+k]
			pooled[k], pooled[width+k] = max(pooled[k], row[k]), pooled[width+k]+row[k]*share
		}
		gaps[i] = float32(math.Log1p(math.Exp(float64(m.gap.output(0, row[:])))))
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

func rectify(values []float32) {
	for i, value := range values {
		values[i] = max(value, 0)
	}
}

func abs(x float32) float32 { return float32(math.Abs(float64(x))) }
