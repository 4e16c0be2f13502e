package match

import "strings"

func isName(t term) bool { return t.marks&markName != 0 }

// caseMarks describes a word that has a capital.
func caseMarks(word string) marks {
	if isUpper(word) {
		return markCapital | markAcronym
	}
	return markCapital
}

// mixesCase reports whether a text has words both with and without capitals.
// Only then does a word's case say anything about it.
func mixesCase(atoms []atom) bool {
	var capital, small bool
	for i := range atoms {
		if a := &atoms[i]; a.shape == letters {
			capital, small = capital || a.raw != a.text, small || a.raw == a.text
		}
	}
	return capital && small
}

// confusesName reports whether a shared word is a name in one question and a
// common noun in the other: Turkey, a turkey.
func (p pair) confusesName() bool {
	return p.asked.hasOwnSense(p.stored) || p.stored.hasOwnSense(p.asked)
}

// hasOwnSense reports whether other has some word of q only in its other sense.
// One question may have both: "Is turkey eaten in Turkey?"
func (q *Question) hasOwnSense(other *Question) bool {
	for i := range q.terms {
		t := &q.terms[i]
		if t.marks&(markName|markHomonym|markIndefinite) == 0 || !t.class.isWord() {
			continue
		}
		var shared, clashes int
		for j := range other.terms {
			if other.terms[j].key != t.key {
				continue
			}
			if shared++; q.names(i, other, j) || other.names(j, q, i) {
				clashes++
			}
		}
		if shared > 0 && clashes == shared {
			return true
		}
	}
	return false
}

// names reports whether q's term i is a name, though the same word, as other's
// term j, is not. Many people type names in lower case, so that alone tells
// only for the listed words that are common both ways.
func (q *Question) names(i int, other *Question, j int) bool {
	name, noun := q.terms[i], other.terms[j]
	if noun.marks&markCapital != 0 {
		return false
	}
	capital, bare := isName(name) && q.mixedCase, name.marks&markDetermined == 0
	if name.marks&markHomonym == 0 {
		whole := name.marks&markAcronym == 0 && !q.besideName(i)
		counted := noun.text == name.text && noun.marks&markIndefinite != 0 || strings.TrimPrefix(noun.text, name.text) == "s"
		return capital && bare && whole && counted
	}
	// A bare word may be a name in any case, but after a verb it is as likely food: "roast turkey".
	uncased := name.marks&markCapital != 0 || !q.mixedCase
	likely := capital || uncased && (i == 0 || !q.terms[i-1].class.isWord())
	counted := noun.marks&markDetermined != 0 || len(noun.text) > len(name.text) && !strings.HasSuffix(noun.text, "'s")
	return capital && other.mixedCase || likely && bare && counted
}

// hasNamePart reports whether q has a word of grammar that is part of a name,
// and that other lacks: Will Smith, Elizabeth I.
func (q *Question) hasNamePart(other *Question) bool {
	for i, t := range q.terms {
		if q.mixedCase && !t.counts() && isName(t) && q.besideName(i) && !other.has(t) {
			return true
		}
	}
	return false
}

func (q *Question) besideName(i int) bool {
	named := func(j int) bool { return j >= 0 && j < len(q.terms) && q.terms[j].counts() && isName(q.terms[j]) }
	return named(i-1) || named(i+1)
}
