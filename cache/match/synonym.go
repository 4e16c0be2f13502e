package match

import (
	"slices"
	"strings"
)

// swapsSynonym reports whether the two are one sentence but for a synonym. Each
// may have a sense that the other lacks: the top of a page is not its best.
func (p pair) swapsSynonym() bool {
	return p.sameGrammar() && p.isSmallEdit() && p.anyShared(p.asked.language.areSynonyms)
}

// areSynonyms reports whether two words count as one, and are not forms of one.
func (l *language) areSynonyms(t, u term) bool {
	if t.key != u.key || t.text == u.text || !t.class.isWord() || t.class == detail {
		return false
	}
	a, _ := l.stem(t.text)
	b, _ := l.stem(u.text)
	return !strings.Contains(a, b) && !strings.Contains(b, a)
}

// comparesSynonyms reports whether q sets two synonyms side by side, as in
// "delete versus remove", and other lacks one of them.
func (q *Question) comparesSynonyms(other *Question) bool {
	for i := 2; i < len(q.terms); i++ {
		t, u := q.terms[i-2], q.terms[i]
		if q.language.areSynonyms(t, u) && (!other.spells(t) || !other.spells(u)) {
			return true
		}
	}
	return false
}

func (q *Question) spells(t term) bool {
	return slices.ContainsFunc(q.terms, func(u term) bool { return u.text == t.text })
}
