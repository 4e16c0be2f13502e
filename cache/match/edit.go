package match

import "slices"

// wordVeto objects to words that one question has and the other lacks, unless
// the whole sentence was put another way. An embedding hardly moves when one
// word changes, so the smaller the edit, the less its similarity proves.
func (p pair) wordVeto() Reason {
	added, dropped := specific(p.added), specific(p.dropped)
	loose := p.asked.language.grammar && !p.isSmallEdit()
	switch {
	case p.sameContent() || p.addsVagueWords() || loose && added+dropped == 0:
		return pass
	case len(p.added) == 0 || len(p.dropped) == 0:
		return Twist
	case !loose || p.sharesSlot() || len(p.added)+len(p.dropped) == 2 && added+dropped == 2:
		return ChangedWord
	default:
		return pass
	}
}

// addsVagueWords reports whether one question is the other plus words that
// seldom narrow it. In a very short question any word does.
func (p pair) addsVagueWords() bool {
	return (len(p.added) == 0 || len(p.dropped) == 0) && p.asked.size()-len(p.added) >= 2 &&
		!p.differsIn(func(t term) bool { return t.class != vague })
}

// sharesSlot reports whether each question has a topic word of its own beside
// the same word, or after the same link: "market shop" and "harbour shop".
func (p pair) sharesSlot() bool {
	for _, t := range p.added {
		for _, u := range p.dropped {
			if !t.isSpecific() || !u.isSpecific() {
				continue
			}
			i, j := p.asked.index(t)+1, p.stored.index(u)+1
			sameNext := i < len(p.asked.terms) && j < len(p.stored.terms) &&
				p.asked.terms[i].isSpecific() && p.asked.terms[i].key == p.stored.terms[j].key
			if sameNext || t.sense == u.sense && t.sense&(from|to|at|purpose) != 0 {
				return true
			}
		}
	}
	return false
}

// doublesWord reports whether only one question says a word twice in a row,
// which may make another word: mata is an eye, mata-mata a spy.
func (p pair) doublesWord() bool {
	return p.anyShared(func(t, u term) bool { return p.asked.doubles(t) != p.stored.doubles(u) })
}

func (q *Question) doubles(t term) bool {
	i := q.index(t) + 1
	return t.isSpecific() && i < len(q.terms) && q.terms[i].key == t.key
}

// specific counts the terms that could name a topic.
func specific(terms []term) (n int) {
	for _, t := range terms {
		if t.isSpecific() {
			n++
		}
	}
	return n
}

// isSmallEdit reports whether the two are one sentence with words replaced,
// added or dropped: all else, grammar included, stands in the same order.
func (p pair) isSmallEdit() bool {
	a, b := skeleton(p.asked, p.added), skeleton(p.stored, p.dropped)
	if len(a) > len(b) {
		a, b = b, a
	}
	matched := 0
	for _, key := range b {
		if matched < len(a) && a[matched] == key {
			matched++
		}
	}
	return matched == len(a)
}

// skeleton returns the keys of q's terms, without own and without light words.
func skeleton(q *Question, own []term) []uint64 {
	keys := make([]uint64, 0, len(q.terms))
	for _, t := range q.terms {
		if (t.counts() || t.class == link) && !slices.Contains(own, t) {
			keys = append(keys, t.key)
		}
	}
	return keys
}
