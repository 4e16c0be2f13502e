package match

import (
	"slices"
	"strings"
)

// pair is a new question beside a stored one.
type pair struct {
	asked, stored  *Question
	added, dropped []term // what counts in one and is missing from the other
}

func newPair(asked, stored *Question) pair {
	return pair{asked, stored, asked.without(stored), stored.without(asked)}
}

// sameContent reports whether only grammar and light words tell the two apart.
func (p pair) sameContent() bool { return len(p.added)+len(p.dropped) == 0 }

// veto returns why the stored question, with no neighbour to vouch for it,
// cannot stand for the new one.
func (p pair) veto() Reason {
	switch {
	case p.asked.language != p.stored.language:
		return OtherLanguage
	case p.stored.words == "":
		return ExactOnly
	case !p.sameLiterals() || p.differsIn(isDetail):
		return Literal
	case p.differsIn(isName) || p.confusesName() || p.asked.hasNamePart(p.stored) || p.stored.hasNamePart(p.asked):
		return Name
	case p.asked.negations != p.stored.negations || p.flips(markNegated) || p.hasOpposites():
		return Polarity
	case !sameAsk(p.asked.senses, p.stored.senses) && !sameAsk(p.asked.senses, p.stored.withoutAfterthought()):
		return QuestionWord
	case p.differsInTense():
		return Tense
	case p.differsInPerson():
		return Person
	case p.reversesDirection() || p.changesRole() || p.exchangesWords() || p.reordersFacts():
		return Swapped
	case p.contrasts(^shades(0)) || p.doublesWord() || p.asked.comparesSynonyms(p.stored) || p.stored.comparesSynonyms(p.asked):
		return ChangedWord
	}
	if veto := p.wordVeto(); veto != pass || !p.differsInNuance() {
		return veto
	}
	return ChangedWord
}

func isDetail(t term) bool { return t.class == detail }

func (p pair) differsIn(kind func(term) bool) bool {
	return slices.ContainsFunc(p.added, kind) || slices.ContainsFunc(p.dropped, kind)
}

// sameLiterals reports whether both have the same literals in the same order.
func (p pair) sameLiterals() bool {
	a, b := p.asked.terms, p.stored.terms
	isLiteral := func(t term) bool { return t.class == literal }
	for {
		i, j := slices.IndexFunc(a, isLiteral), slices.IndexFunc(b, isLiteral)
		if i < 0 || j < 0 {
			return i == j
		}
		if a[i].key != b[j].key {
			return false
		}
		a, b = a[i+1:], b[j+1:]
	}
}

// anyShared reports whether test holds for some word that both questions have.
func (p pair) anyShared(test func(asked, stored term) bool) bool {
	for _, t := range p.asked.terms {
		if t.counts() {
			if u, ok := p.stored.find(t); ok && test(t, u) {
				return true
			}
		}
	}
	return false
}

// flips reports whether a shared word carries one of these marks on one side only.
func (p pair) flips(m marks) bool {
	return p.anyShared(func(t, u term) bool {
		first, _ := p.asked.find(t)
		return (first.marks^u.marks)&m != 0
	})
}

func (p pair) hasOpposites() bool { return slices.ContainsFunc(p.added, p.opposes) }

// opposes reports whether the stored question alone has an opposite of t.
func (p pair) opposes(t term) bool {
	return slices.ContainsFunc(p.dropped, func(u term) bool { return p.asked.language.areOpposites(t, u) })
}

// areOpposites knows listed pairs, and words that differ by a reversing prefix:
// lock and unlock, enable and disable.
func (l *language) areOpposites(t, u term) bool {
	if slices.Contains(l.opposites[t.key], u.key) {
		return true
	}
	a, _ := l.stem(t.text)
	b, _ := l.stem(u.text)
	if len(a) < 3 || len(b) < 3 || a[len(a)-3:] != b[len(b)-3:] {
		return false
	}
	for _, negator := range l.negators {
		for _, words := range [][2]string{{a, b}, {b, a}} {
			root, found := strings.CutPrefix(words[0], negator)
			if other, same := strings.CutSuffix(words[1], root); found && same && len(root) >= 3 && other != negator &&
				(other == "" || slices.Contains(l.negators, other)) {
				return true
			}
		}
	}
	return false
}

// sameAsk compares question words. Bare keywords stand for "what" or "how".
func sameAsk(a, b sense) bool {
	if a == 0 || b == 0 {
		return (a|b)&asks&^askHow == 0
	}
	if a&asks != b&asks {
		return false
	}
	return a&asks != 0 || (a^b)&askWhether == 0 && (a&askWhat == b&askWhat || (a|b)&modals == 0)
}

// withoutAfterthought returns q's senses without a closing "and why?". The
// answer to "Which is best, and why?" also says which is best.
func (q *Question) withoutAfterthought() sense {
	terms := q.terms
	if n := len(terms); n > 0 && terms[n-1].class == boundary {
		terms = terms[:n-1]
	}
	n, rest := len(terms), q.senses&^askWhy
	asksWhy := func(t term) bool { return t.sense == askWhy }
	if n > 1 && slices.IndexFunc(terms, asksWhy) == n-1 && rest&(askWhat|askWho) != 0 &&
		(terms[n-2].class == boundary || terms[n-2].class == link && terms[n-2].sense == and) {
		return rest
	}
	return q.senses
}

func (p pair) differsInTense() bool {
	a, b := p.asked.senses, p.stored.senses
	if (a^b)&past != 0 || (a^b)&future != 0 && a&(askHow|askDuration|askAmount) == 0 && !p.asked.hasCondition() && !p.sharesTense() {
		return true
	}
	if p.flips(markPast) && a&past == 0 && len(p.asked.terms) == len(p.stored.terms) {
		return true
	}
	// "How can I" is "how do I", but "can I" is not "must I".
	a, b = a&modals, b&modals
	switch open := (p.asked.senses | p.stored.senses) & (asks | askWhat); {
	case a == b || open&askHow != 0:
		return false
	case (a|b)&must != 0:
		return true
	case a == 0 || b == 0: // "can it rust" is "does it rust"
		return open == 0 && (a|b != can || (p.asked.senses|p.stored.senses)&persons != 0 || p.asked.senses&p.stored.senses&askWhether == 0)
	default:
		return open != askWhat
	}
}

// sharesTense reports whether a tense is listed with a word of the other
// question: "will" with "would".
func (p pair) sharesTense() bool {
	return slices.ContainsFunc(slices.Concat(p.asked.terms, p.stored.terms), func(t term) bool {
		return t.class == tense && p.asked.shades&p.stored.shades&t.shade.set() != 0
	})
}

func (p pair) differsInPerson() bool {
	if p.swapsOwner() || (p.asked.senses^p.stored.senses)&patient != 0 {
		return true
	}
	// "How do you" is "how do I"; elsewhere they are two people.
	a, b := p.asked.senses&persons, p.stored.senses&persons
	exchanged := a&^b&(speaker|hearer) != 0 && b&^a&(speaker|hearer) != 0
	if (p.asked.senses|p.stored.senses)&askHow != 0 {
		return exchanged && (p.asked.endsInPerson() || p.stored.endsInPerson())
	}
	if (a^b)&yours != 0 || (a^b)&mine != 0 && p.asked.size() <= 2 && (a == 0 || b == 0) {
		return true // "what is my name" is not "what is a name"
	}
	return exchanged || a == b && p.asked.firstPerson() != p.stored.firstPerson()
}

func (p pair) swapsOwner() bool {
	return p.anyShared(func(t, u term) bool { return (t.marks^u.marks)&(markMine|markYours) == markMine|markYours })
}

// endsInPerson tells "how old are you" from "how do you cook rice".
func (q *Question) endsInPerson() bool {
	for _, t := range slices.Backward(q.terms) {
		if t.counts() || t.class == person {
			return t.class == person
		}
	}
	return false
}

// firstPerson tells "I owe you" from "you owe me".
func (q *Question) firstPerson() sense {
	for _, t := range q.terms {
		if t.class == person && t.sense&(speaker|hearer) != 0 {
			return t.sense
		}
	}
	return 0
}

// reversesDirection reports whether one question's source is the other's destination.
func (p pair) reversesDirection() bool {
	return p.anyShared(func(t, u term) bool {
		first, _ := p.asked.find(t)
		return first.sense|u.sense == from|to
	})
}

// changesRole reports whether a shared word hangs on a different link: a book
// by Darwin, a book about Darwin.
func (p pair) changesRole() bool {
	return p.flips(markPassive|markCausative) || p.anyShared(func(t, u term) bool {
		first, _ := p.asked.find(t)
		a, b := first.sense&^and, u.sense&^and
		if a == 0 || b == 0 {
			return (a|b)&(from|by) != 0
		}
		return a&b == 0 && a|b != to|purpose && a|b != at|about
	})
}

// exchangesWords reports whether two words changed places around a third, or
// next to each other. Moving a whole phrase does neither.
func (p pair) exchangesWords() bool {
	var places []int // in stored, of the terms of asked
	var kinds []term
	for i, t := range p.asked.terms {
		if !t.counts() && (t.class != link || t.sense == and) && !p.asked.language.pivots[t.key] {
			continue
		}
		j := p.stored.index(t)
		if j < 0 || p.asked.index(t) != i || t.counts() != p.stored.terms[j].counts() {
			continue
		}
		if n := len(places); n > 0 && places[n-1] == j+1 && t.counts() && kinds[n-1].counts() && p.asked.terms[i-1].key == kinds[n-1].key {
			return true
		}
		places, kinds = append(places, j), append(kinds, t)
	}
	for middle := range places {
		var left, right bool
		for i, place := range places {
			left = left || kinds[i].counts() && i < middle && place > places[middle]
			right = right || kinds[i].counts() && i > middle && place < places[middle]
		}
		if left && right {
			return true
		}
	}
	return false
}

// reordersFacts reports whether the names and numbers of a long question come
// in another order. There, a moved phrase may well attach to something else.
func (p pair) reordersFacts() bool {
	const long = 7
	if p.asked.size() < long {
		return false
	}
	last := -1
	for i, t := range p.asked.terms {
		j := p.stored.index(t)
		if j < 0 || p.asked.index(t) != i || t.class != literal && !isDetail(t) && !isName(t) {
			continue
		}
		if j < last {
			return true
		}
		last = j
	}
	return false
}
