package words

import (
	_ "embed"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
)

//go:embed grammar.txt
var grammarText string

var grammar = NewList(grammarText, map[string]Kinds{"grammar": 1})

// Term is the hash of a word's stem, of a number, or of two neighbouring
// characters in a script without spaces. Terms are stored, so the way in which
// they are made must not change.
type Term uint32

// Terms are the words of a text that carry its content. The value is true for
// a fact: a number, or a word with a capital in mid-sentence.
type Terms map[Term]bool

// TermsOf returns the terms of text.
func TermsOf(text string) Terms {
	tokens := grammar.Tag(text)
	terms := make(Terms, len(tokens)/2)
	for i, t := range tokens {
		switch {
		case t.Kinds != 0:
		case t.Shape == Number:
			terms[hash(t.Text)] = true
		case t.Shape == Word && len(t.Text) > 1:
			term := hash(stem(t.Text))
			terms[term] = terms[term] || t.Capital && i > 0 && !tokens[i-1].EndsSentence()
		case t.Shape == Character && i > 0 && tokens[i-1].Shape == Character && tokens[i-1].End == t.Start:
			if pair := text[tokens[i-1].Start:t.End]; !strings.ContainsFunc(pair, isHiragana) {
				terms[hash(pair)] = false
			}
		}
	}
	return terms
}

// isHiragana finds the script in which Japanese writes its grammar.
func isHiragana(r rune) bool { return unicode.Is(unicode.Hiragana, r) }

func hash(s string) Term { return Term(xxh3.HashString(s)) }

// stem drops English endings, and then all but the first letters, which also
// joins most forms of a word in other languages.
func stem(word string) string {
	const letters = 7
	for _, ending := range []string{"s", "ing", "ed", "e", "y", "i"} {
		if base, ok := strings.CutSuffix(word, ending); ok && len(base) >= 3 {
			word = base
		}
	}
	if utf8.RuneCountInString(word) > letters {
		return string([]rune(word)[:letters])
	}
	return word
}

// Has reports whether the term is in the set.
func (t Terms) Has(term Term) bool {
	_, ok := t[term]
	return ok
}

// Shared counts the terms that are in both sets.
func (t Terms) Shared(other Terms) (n int) {
	if len(other) < len(t) {
		t, other = other, t
	}
	for term := range t {
		if other.Has(term) {
			n++
		}
	}
	return n
}
