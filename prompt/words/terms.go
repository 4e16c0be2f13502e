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
// a fact: a number or a name.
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
			terms[term] = terms[term] || i > 0 && isName(tokens[i-1], t)
		case t.Shape == Character && i > 0 && tokens[i-1].Shape == Character && tokens[i-1].End == t.Start:
			if pair := text[tokens[i-1].Start:t.End]; isAddressed(text[t.End:]) {
				terms[hash(pair)] = true
			} else if !strings.ContainsFunc(pair, isHiragana) && !terms.Has(hash(pair)) {
				terms[hash(pair)] = false
			}
		}
	}
	return terms
}

// TermsBySentence returns the terms of each sentence.
func TermsBySentence(text string) (all []Terms) {
	for _, s := range Sentences(Split(text)) {
		all = append(all, TermsOf(text[s[0].Start:s[len(s)-1].End]))
	}
	return all
}

// Details returns, as they are written, the tokens that may be about one person:
// numbers, names, parts of links, symbols, and a word that is a clause by
// itself, as in "Good luck, lena."
func Details(text string) map[string]bool {
	details := map[string]bool{}
	tokens := grammar.Tag(text)
	pause := func(i int) bool {
		return i < 0 || i >= len(tokens) || tokens[i].EndsSentence() || tokens[i].Text == ","
	}
	for i, t := range tokens {
		first, _ := utf8.DecodeRuneInString(t.Text)
		switch {
		case t.Shape == Number, t.Shape == Mark && unicode.Is(unicode.So, first), t.Shape != Mark && isAddressed(text[t.End:]),
			t.Shape == Word && t.Text != "i" && i > 0 && isName(tokens[i-1], t),
			t.Shape == Word && t.Kinds == 0 && pause(i-1) && pause(i+1),
			t.Shape == Word && strings.HasPrefix(text[t.End:], "@"):
			details[text[t.Start:t.End]] = true
		}
	}
	return details
}

// Addressees returns the last word of each short clause, as in "Sure lena." or
// "Open it, dear lena, and sign".
func Addressees(text string) Terms {
	const mostWords = 4
	terms, length := Terms{}, 0
	tokens := grammar.Tag(text)
	for i, t := range tokens {
		if t.Shape == Mark {
			length = 0
			continue
		}
		length++
		ends := i+1 == len(tokens) || tokens[i+1].EndsSentence() || tokens[i+1].Text == ","
		if ends && length <= mostWords && t.Shape == Word && t.Kinds == 0 && len(t.Text) > 1 {
			terms[hash(stem(t.Text))] = true
		}
	}
	return terms
}

// isName finds a capital in mid-sentence, and a part of a link or an address.
func isName(before, t Token) bool {
	joined := before.End == t.Start && (before.Text == "." || before.Text == "@" || before.Text == "/")
	return joined || t.Capital && !before.EndsSentence()
}

// isAddressed reports whether what follows a word makes it a person's name.
func isAddressed(after string) bool {
	return strings.HasPrefix(after, "様") || strings.HasPrefix(after, "さん") || strings.HasPrefix(after, "님")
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
