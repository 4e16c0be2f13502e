package admin

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Span is a stretch of a question.
type Span struct {
	Text    string `json:"text"`
	Differs bool   `json:"differs,omitzero" doc:"The other question lacks it."`
}

// maxCompared bounds the table of a comparison. Longer questions that share
// neither start nor end are marked as a whole.
const maxCompared = 300 * 300

// compare marks the words of each text that are not in their longest common
// subsequence.
func compare(a, b string) (inA, inB []Span) {
	x, y := tokenise(a), tokenise(b)
	markUnshared(words(x), words(y))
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
		tokens = append(tokens, &token{text: text[:end], folded: strings.TrimSpace(fold(text[:end]))})
		text = text[end:]
	}
	return tokens
}

func joinsWord(r rune) bool {
	unspaced := r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
	return !unspaced && (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r))
}

func words(tokens []*token) (visible []*token) {
	for _, t := range tokens {
		if t.folded != "" {
			visible = append(visible, t)
		}
	}
	return visible
}

func markUnshared(x, y []*token) {
	for len(x) > 0 && len(y) > 0 && x[0].folded == y[0].folded {
		x, y = x[1:], y[1:]
	}
	for len(x) > 0 && len(y) > 0 && x[len(x)-1].folded == y[len(y)-1].folded {
		x, y = x[:len(x)-1], y[:len(y)-1]
	}
	for _, side := range [][]*token{x, y} {
		for _, t := range side {
			t.differs = true
		}
	}
	if len(x)*len(y) > maxCompared {
		return
	}
	width := len(y) + 1
	common := make([]uint16, (len(x)+1)*width) // of x[i:] and y[j:]
	for i := len(x) - 1; i >= 0; i-- {
		for j := len(y) - 1; j >= 0; j-- {
			if at := i*width + j; x[i].folded == y[j].folded {
				common[at] = common[at+width+1] + 1
			} else {
				common[at] = max(common[at+width], common[at+1])
			}
		}
	}
	for i, j := 0, 0; i < len(x) && j < len(y); {
		switch at := i*width + j; {
		case x[i].folded == y[j].folded:
			x[i].differs, y[j].differs = false, false
			i, j = i+1, j+1
		case common[at+width] >= common[at+1]:
			i++
		default:
			j++
		}
	}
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
