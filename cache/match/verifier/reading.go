package verifier

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/unicode/norm"
)

// Token is what an embedder made of one token of a text.
type Token struct {
	ID int
	// Text is the token's part of the text. It is empty for the start and end marks.
	Text string
	// States are its row of the vocabulary, and its state in the middle and the last layer.
	States [3][]float32
}

// Reading is what the verifier keeps of a question, in about 400 bytes a token.
// It is immutable.
type Reading struct {
	model  *Model
	tokens []token
	vector []float32
}

type token struct {
	id int
	// word is the whole word that the token is part of, in lower case.
	word string
	// directions are those of its first two states, by which tokens are aligned.
	directions [2]direction
	summary    [width]int8
}

// direction is a vector of length 1, as values times unit.
type direction struct {
	values [axes]int8
	unit   float32
}

// Read condenses an embedder's tokens of a text, whose vector has length 1.
func (m *Model) Read(text string, tokens []Token, vector []float32) *Reading {
	r := &Reading{model: m, tokens: make([]token, len(tokens)), vector: vector}
	words, starts := wordsOf(text, tokens)
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	w.axes.Resize(len(tokens), m.project.inputs)
	clear(w.axes.Values)
	for layer, principal := range m.principal {
		states, centre := w.inputFor(principal, len(tokens)), m.centre[layer*embedderWidth:][:embedderWidth]
		for i, t := range tokens {
			length, state := lengthOf(t.States[layer]), states.Row(i)
			for k, value := range t.States[layer] {
				state[k] = value*(1/length) - centre[k]
			}
			if layer == 0 {
				w.axes.Row(i)[3*axes] = log(length)
			}
		}
		onAxes := w.apply(principal)
		for i := range tokens {
			scaleTo(6, onAxes.Row(i))
			if copy(w.axes.Row(i)[layer*axes:], onAxes.Row(i)); layer < len(r.tokens[i].directions) {
				r.tokens[i].directions[layer] = newDirection(onAxes.Row(i))
			}
		}
	}
	for i, t := range tokens {
		r.tokens[i].id, r.tokens[i].word = t.ID, strings.ToLower(words[i])
		first, _ := utf8.DecodeRuneInString(words[i])
		w.axes.Row(i)[3*axes+1], w.axes.Row(i)[3*axes+2] = mark(starts[i]), mark(i > 1 && unicode.IsUpper(first))
	}
	copy(w.inputFor(m.project, len(tokens)).Values, w.axes.Values)
	for i, value := range w.apply(m.project).Values {
		r.tokens[i/width].summary[i%width] = int8(math.RoundToEven(math.MaxInt8 * math.Tanh(float64(value))))
	}
	return r
}

// Embedder names the model whose states were read.
func (r *Reading) Embedder() string { return r.model.embedder }

// Vector returns that model's vector of the question. The caller must not change it.
func (r *Reading) Vector() []float32 { return r.vector }

// Bytes is about how much memory the reading takes.
func (r *Reading) Bytes() int { return 4*len(r.vector) + len(r.tokens)*int(unsafe.Sizeof(token{})) }

// Words returns, for each token, the word that it is part of, in lower case.
func (r *Reading) Words() []string {
	words := make([]string, len(r.tokens))
	for i := range r.tokens {
		words[i] = r.tokens[i].word
	}
	return words
}

func lengthOf(values []float32) float32 {
	return max(float32(math.Sqrt(float64(dot(values, values)))), 1e-12)
}

func scaleTo(length float32, values []float32) {
	factor := length / lengthOf(values)
	for i := range values {
		values[i] *= factor
	}
}

func newDirection(values []float32) (d direction) {
	var largest float32 = 1e-12
	for _, value := range values {
		if abs(value) > largest {
			largest = abs(value)
		}
	}
	var squares float64
	for i, value := range values {
		rounded := math.RoundToEven(float64(value * (math.MaxInt8 / largest)))
		d.values[i], squares = int8(rounded), squares+rounded*rounded
	}
	d.unit = 1 / float32(math.Sqrt(max(squares, 1)))
	return d
}

// wordsOf finds each token in the text, and joins those that touch into words.
// It returns each token's word, and whether the token starts it.
func wordsOf(text string, tokens []Token) (words []string, starts []bool) {
	words, starts = make([]string, len(tokens)), make([]bool, len(tokens))
	rest, word, start := norm.NFKC.String(text), "", 0
	for i, t := range tokens {
		piece := strings.TrimSpace(norm.NFKC.String(t.Text))
		skipped, after, found := strings.Cut(rest, piece)
		last, _ := utf8.DecodeLastRuneInString(word)
		first, _ := utf8.DecodeRuneInString(piece)
		if starts[i] = !found || skipped != "" || !isSpaced(last) || !isSpaced(first); starts[i] {
			word, start = "", i
		}
		word += piece
		for j := start; j <= i; j++ {
			words[j] = word
		}
		if found {
			rest = after
		}
	}
	return words, starts
}

// isSpaced reports whether r is a letter, digit or mark of a script that puts
// spaces between words: not Thai, Lao, Chinese or Japanese.
func isSpaced(r rune) bool {
	return unicode.In(r, unicode.L, unicode.N, unicode.M) && (r < 0x0e00 || r > 0x0eff) && (r < 0x2e80 || r > 0x9fff)
}

func mark(set bool) float32 {
	if set {
		return 1
	}
	return 0
}

func log(x float32) float32 { return float32(math.Log(float64(x))) }
func exp(x float32) float32 { return float32(math.Exp(float64(x))) }
