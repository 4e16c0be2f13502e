// Package words cuts text in any script into words, and finds listed phrases
// in it. The packages that read a prompt share it.
package words

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Token is a word, a number, a punctuation mark or a line break. In scripts
// that put no spaces between words, each character is a token.
type Token struct {
	// Text is in lower case.
	Text string
	// Start and End are its place in the text, in bytes.
	Start, End int
	Shape      Shape
	// Capital says that it began with a capital letter.
	Capital bool
	// Kinds are those under which a List holds it.
	Kinds Kinds
}

// Shape says what a Token is made of.
type Shape uint8

// The shapes.
const (
	Mark      Shape = iota // punctuation, a symbol or a line break
	Word                   // letters
	Number                 // digits, and any point, comma or colon between them
	Character              // one character of Chinese, Japanese, Korean or Thai
)

// Is reports whether the token is listed under any of the kinds.
func (t Token) Is(kinds Kinds) bool { return t.Kinds&kinds != 0 }

// EndsSentence reports whether the token is a full stop, its like, or a line break.
func (t Token) EndsSentence() bool {
	return t.Shape == Mark && strings.Contains(".!?\n。！？", t.Text)
}

// Split returns the tokens of text. An underscore counts as a space.
func Split(text string) []Token {
	tokens := make([]Token, 0, len(text)/4+1)
	for start := 0; start < len(text); {
		first, size := utf8.DecodeRuneInString(text[start:])
		t := Token{Start: start, End: start + size, Shape: shapeOf(first), Capital: unicode.IsUpper(first)}
		if t.Shape == Word || t.Shape == Number {
			t.End = endOfRun(text, t.End, t.Shape)
		}
		if start = t.End; first == '_' || first != '\n' && unicode.IsSpace(first) {
			continue
		}
		if t.Text = strings.ToLower(text[t.Start:t.End]); first == '’' {
			t.Text = "'"
		}
		tokens = append(tokens, t)
	}
	return tokens
}

func endOfRun(text string, end int, shape Shape) int {
	for end < len(text) {
		r, size := utf8.DecodeRuneInString(text[end:])
		joinsDigits := shape == Number && (r == '.' || r == ',' || r == ':') && end+1 < len(text) && text[end+1]-'0' <= 9
		if shapeOf(r) != shape && !joinsDigits {
			break
		}
		end += size
	}
	return end
}

func shapeOf(r rune) Shape {
	switch {
	case 'a' <= r|0x20 && r|0x20 <= 'z':
		return Word
	case unicode.IsDigit(r):
		return Number
	case r < utf8.RuneSelf:
		return Mark
	case r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai):
		return Character
	case unicode.IsLetter(r) || unicode.IsMark(r) && !unicode.Is(unicode.Variation_Selector, r):
		return Word
	}
	return Mark
}

// Sentences cuts tokens after each one that ends a sentence.
func Sentences(tokens []Token) (sentences [][]Token) {
	start := 0
	for i, t := range tokens {
		if t.EndsSentence() || i == len(tokens)-1 {
			sentences, start = append(sentences, tokens[start:i+1]), i+1
		}
	}
	return sentences
}

// Pieces yields a text in pieces that end with a line or a sentence where they
// can, so that a long one is never held as tokens all at once.
func Pieces(text string) iter.Seq[string] {
	const pieceBytes = 8 << 10
	return func(yield func(string) bool) {
		for rest := text; rest != ""; {
			piece := rest[:min(len(rest), pieceBytes)]
			if end := cmp.Or(strings.LastIndex(piece, "\n\n")+1, strings.LastIndex(piece, "\n")+1, strings.LastIndex(piece, ". ")+1); end > 0 && len(piece) < len(rest) {
				piece = piece[:end]
			}
			if rest = rest[len(piece):]; !yield(piece) {
				return
			}
		}
	}
}

// Head returns at most the first n bytes of text, in whole characters.
func Head(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}

// Fold returns text in a form in which case and width do not count.
func Fold(text string) string { return strings.ToLower(norm.NFKC.String(text)) }

// HoldsAll reports whether text holds each of the wanted words, once both are folded.
func HoldsAll(text, wanted string) bool {
	text = Fold(text)
	return !slices.ContainsFunc(strings.Fields(Fold(wanted)), func(word string) bool { return !strings.Contains(text, word) })
}
