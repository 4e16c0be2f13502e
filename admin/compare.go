package admin

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/reprise-proxy/reprise/prompt/words"
)

// Span is a stretch of a question.
type Span struct {
	Text    string `json:"text"`
	Differs bool   `json:"differs,omitzero" doc:"The other question lacks it."`
}

// compare marks the words of each text that are not in their longest common
// subsequence.
func compare(a, b string) (inA, inB []Span) {
	x, y := tokenise(a), tokenise(b)
	markUnshared(withoutSpaces(x), withoutSpaces(y))
	return spans(x), spans(y)
}

type token struct {
	text, folded string
	differs      bool
}

// tokenise splits at words. In scripts without spaces each character is a
// token, since there one kana can turn the sense.
func tokenise(text string) []*token {
	var tokens []*token
	for text != "" {
		first, end := utf8.DecodeRuneInString(text)
		joins := unicode.IsMark
		if joinsWord(first) {
			joins = joinsWord
		}
		end = len(text) - len(strings.TrimLeftFunc(text[end:], joins))
		tokens = append(tokens, &token{text: text[:end], folded: strings.TrimSpace(words.Fold(text[:end]))})
		text = text[end:]
	}
	return tokens
}

func joinsWord(r rune) bool {
	unspaced := r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
	return !unspaced && (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r))
}

func withoutSpaces(tokens []*token) (visible []*token) {
	for _, t := range tokens {
		if t.folded != "" {
			visible = append(visible, t)
		}
	}
	return visible
}

func markUnshared(x, y []*token) {
	for _, d := range lcs.DiffLines(folded(x), folded(y)) {
		for _, t := range slices.Concat(x[d.Start:d.End], y[d.ReplStart:d.ReplEnd]) {
			t.differs = true
		}
	}
}

func folded(tokens []*token) (texts []string) {
	for _, t := range tokens {
		texts = append(texts, t.folded)
	}
	return texts
}

// spans joins like tokens. A space between two marked words is marked too.
func spans(tokens []*token) []Span {
	var out []Span
	for i, t := range tokens {
		differs := t.differs || t.folded == "" && i > 0 && i+1 < len(tokens) && tokens[i-1].differs && tokens[i+1].differs
		if n := len(out); n > 0 && out[n-1].Differs == differs {
			out[n-1].Text += t.text
		} else {
			out = append(out, Span{t.text, differs})
		}
	}
	return out
}
