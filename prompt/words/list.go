package words

import (
	"slices"
	"strings"
)

// Kinds is a set of the kinds of a List, one bit for each.
type Kinds uint32

// List holds phrases by kind.
type List struct {
	byFirst map[string][]phrase // longest first
}

type phrase struct {
	tokens []string
	kinds  Kinds
}

// NewList reads lines of the form "kind: phrase, phrase". A line that starts
// with # is a comment. The data is part of the program, so an unknown kind panics.
func NewList(data string, kinds map[string]Kinds) *List {
	l := &List{byFirst: map[string][]phrase{}}
	for line := range strings.Lines(data) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, phrases, _ := strings.Cut(line, ": ")
		kind, ok := kinds[name]
		if !ok {
			panic("a word list has the unknown kind " + name)
		}
		for text := range strings.SplitSeq(phrases, ", ") {
			l.add(text, kind)
		}
	}
	return l
}

func (l *List) add(text string, kind Kinds) {
	var tokens []string
	for _, t := range Split(text) {
		tokens = append(tokens, t.Text)
	}
	known := l.byFirst[tokens[0]]
	if i := slices.IndexFunc(known, func(p phrase) bool { return slices.Equal(p.tokens, tokens) }); i >= 0 {
		known[i].kinds |= kind
		return
	}
	known = append(known, phrase{tokens, kind})
	slices.SortStableFunc(known, func(a, b phrase) int { return len(b.tokens) - len(a.tokens) })
	l.byFirst[tokens[0]] = known
}

// Tag returns the tokens of text, with each listed phrase as one token that
// has its kinds. The longest phrase wins, and hides those within it.
func (l *List) Tag(text string) []Token {
	tokens := Split(text)
	tagged := tokens[:0]
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		for _, p := range l.byFirst[t.Text] {
			n := len(p.tokens)
			if i+n <= len(tokens) && slices.EqualFunc(p.tokens, tokens[i:i+n], func(s string, t Token) bool { return s == t.Text }) {
				i += n - 1
				t.Kinds, t.End = p.kinds, tokens[i].End
				break
			}
		}
		tagged = append(tagged, t)
	}
	return tagged
}

// In returns the kinds of all the listed phrases in text.
func (l *List) In(text string) (kinds Kinds) {
	for piece := range Pieces(text) {
		kinds |= KindsOf(l.Tag(piece))
	}
	return kinds
}

// KindsOf returns the kinds of all the tokens.
func KindsOf(tokens []Token) (kinds Kinds) {
	for _, t := range tokens {
		kinds |= t.Kinds
	}
	return kinds
}

// Has reports whether the set holds any of the others.
func (k Kinds) Has(others Kinds) bool { return k&others != 0 }
