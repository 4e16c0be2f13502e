package match

import (
	"bytes"
	"slices"
	"strings"
)

// Question is an analysed question. It is immutable.
type Question struct {
	language  *language
	terms     []term // in order, without fillers and courtesies
	words     string
	wording   set   // its words, negations and question words, in no order
	senses    sense // of its question words, tenses, modals and persons
	shades    shades
	negations int
	mixedCase bool
}

// NewQuestion analyses the question that Split found.
func NewQuestion(text string) *Question {
	if len(text) > longestQuestion || hasLayout(text) {
		return &Question{language: lists().unlisted}
	}
	r := newReader()
	defer r.release()
	atoms := r.scan(text, true)
	l := detect(atoms)
	standard := r.respell(l, atoms)
	q := &Question{language: l, terms: l.essentials(r.termsOf(l, standard)), mixedCase: mixesCase(atoms)}
	if !slices.ContainsFunc(q.terms, term.counts) || l.cuesIn(standard)&cueMention != 0 {
		return &Question{language: l}
	}
	q.bind()
	q.wording, q.words = wording(q.terms), l.spellOut(q.terms)
	return q
}

// Words returns a key that two questions share if they have the same words, so
// that DecideByWords is worth asking. It is empty where that is never safe.
func (q *Question) Words() string { return q.words }

// hasLayout reports whether white space may carry meaning, as in code or a table.
func hasLayout(text string) bool {
	text = strings.TrimSpace(text)
	return strings.Contains(text, "\n ") || strings.Contains(text, "\t") || strings.Contains(text, "```")
}

// essentials drops fillers and courtesies, and settles the class of the words
// whose weight depends on where they stand.
func (l *language) essentials(terms []term) []term {
	kept := terms[:0]
	var previous term
	framing := true // no word of the question proper has come yet in this clause
	for i, t := range terms {
		before, after := term{class: boundary}, term{class: boundary}
		if len(kept) > 0 {
			before = kept[len(kept)-1]
		}
		if j := slices.IndexFunc(terms[i+1:], func(t term) bool { return t.class != filler }); j >= 0 {
			after = terms[i+1+j]
		}
		// After an article, a word of grammar is a noun: "a can", "the in operator".
		if previous.sense == article && t.class >= light && t.class != negation && t.class != asking && t.class != boundary {
			t = term{text: t.text, key: t.key, class: content}
		}
		t.marks |= determinedBy(previous)
		if t.class.isWord() && l.homonyms[t.key] {
			t.marks |= markHomonym
		}
		previous = t
		// Where links follow their noun, one would mark a greeting that is the topic.
		if l.postfix && t.class == opener && before.class == boundary && after.counts() {
			continue
		}
		t = settle(t, before, after, framing)
		if t.class == filler || t.class == boundary && before.class == boundary {
			continue
		}
		framing = t.class == boundary || framing && !t.counts() && t.class != asking && t.sense != askWhether
		kept = append(kept, t)
	}
	return slices.Clone(kept)
}

func determinedBy(t term) marks {
	switch {
	case t.sense == article && (t.text == "a" || t.text == "an"):
		return markDetermined | markIndefinite
	case t.sense&(article|mine|yours) != 0:
		return markDetermined
	default:
		return 0
	}
}

func settle(t, before, after term, framing bool) term {
	opens := before.class == boundary
	closes := after.class == boundary || after.class == courtesy
	// "Good morning message" and "hello in French" are about the greeting.
	leads := opens && !after.counts() && after.class != link
	switch {
	case t.class == opener && leads, t.class == courtesy && (leads || closes && (before.class != link || before.sense&(subject|object) != 0)):
		t.class = filler
	case t.class == opener || t.class == courtesy:
		t.class = content
	case t.class == request && (after.class == asking || closes):
		t.class = filler
	case t.class == request, t.class == frame && framing: // "help me find", but "how do I help"
		t.class, t.marks = light, t.marks|markFraming
	case t.class == frame:
		t.class = vague
	case t.sense == article && closes:
		t.class, t.sense = content, 0
	case t.sense == possession && before.class == person && after.counts() && after.marks&markPast == 0, // I have a visa
		(t.sense == askWhether || t.sense == possession) && closes && !opens: // what does it do
		t.class, t.sense = common, 0
	case t.sense == possession:
		t.sense = askWhether
	case t.class == vague && before.class == link && before.sense&(at|with) != 0 && closes: // in go
		t.class = content
	}
	return t
}

// bind gathers the question's grammar, and gives each word the link, owner and
// negation that govern it.
func (q *Question) bind() {
	var governing sense
	var pending marks
	for n := range q.terms {
		i := n
		if q.language.postfix {
			i = len(q.terms) - 1 - n
		}
		q.shades |= q.terms[i].shade.set()
		switch t := &q.terms[i]; {
		case t.counts():
			if t.marks&markNegated != 0 {
				q.negations++
			}
			t.sense, t.marks = governing, t.marks|pending
			pending &= markMine | markYours
		case t.class == link:
			governing, pending = t.sense, pending&markNegated
		case t.class == negation:
			q.negations++
			pending |= markNegated
		case t.class == boundary:
			governing, pending = 0, 0
		case t.sense == patient:
			if t.sense = speaker; i > 0 && (q.terms[i-1].isSpecific() || q.terms[i-1].class == link) {
				q.senses |= patient
			}
			q.senses |= speaker
		case t.class == light && t.sense == 0: // the link reaches across: "from that bank", 田中さんに
			pending &= markNegated
		case owner(t.sense) != 0:
			q.senses, pending = q.senses|t.sense, pending|owner(t.sense)
		default:
			q.senses |= t.sense &^ askWhether
			if opens := i == 0 || q.terms[i-1].class == boundary; opens && !q.language.postfix && t.sense&(askWhether|modals|tenses) != 0 {
				q.senses |= askWhether
			}
			governing, pending = 0, pending&markNegated
		}
	}
}

func wording(terms []term) set {
	keys := make([]uint32, 0, 64)
	for _, t := range terms {
		if t.counts() {
			keys = append(keys, uint32(t.key))
		} else if t.class == negation || t.class == asking {
			keys = append(keys, uint32(t.sense))
		}
	}
	return newSet(keys)
}

func owner(s sense) marks {
	switch s {
	case mine:
		return markMine
	case yours:
		return markYours
	default:
		return 0
	}
}

// spellOut writes terms so that "gift card" equals "giftcard" but "1 2" is not "12".
func (l *language) spellOut(terms []term) string {
	b := make([]byte, 0, longestQuestion)
	last := boundary
	for _, t := range terms {
		if t.class == boundary && last != negation { // "no, stop" is not "no stop"
			continue
		}
		if len(b) > 0 && (!t.class.isWord() || !last.isWord()) {
			b = append(b, '\t') // no question holds a tab, not even in quotes
		}
		if t.class != boundary {
			b = append(b, t.text...)
		}
		last = t.class
	}
	return l.name + ":" + string(bytes.TrimSuffix(b, []byte("\t")))
}

// find returns q's first term that is the same word as t, typos forgiven.
func (q *Question) find(t term) (term, bool) {
	if i := q.index(t); i >= 0 {
		return q.terms[i], true
	}
	return term{}, false
}

func (q *Question) has(t term) bool { return q.index(t) >= 0 }

func (q *Question) index(t term) int {
	for i := range q.terms {
		if q.terms[i].key == t.key {
			return i
		}
	}
	if !t.class.isWord() || t.marks&markName != 0 || len(t.text) < shortestTypo-1 {
		return -1
	}
	for i := range q.terms {
		if u := &q.terms[i]; u.class.isWord() && u.marks&markName == 0 && u.text[0] == t.text[0] &&
			(u.class == content || t.class == content) && q.language.isTypo(t.text, u.text) {
			return i
		}
	}
	return -1
}

// without returns the terms that count in q and that other lacks.
func (q *Question) without(other *Question) []term {
	var own []term
	for _, t := range q.terms {
		if t.counts() && !other.has(t) {
			own = append(own, t)
		}
	}
	return own
}

func (q *Question) hasCondition() bool {
	return slices.ContainsFunc(q.terms, func(t term) bool { return t.class == condition })
}

// size is the number of terms that count.
func (q *Question) size() (n int) {
	for _, t := range q.terms {
		if t.counts() {
			n++
		}
	}
	return n
}
