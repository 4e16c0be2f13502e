package match

import (
	"slices"
	"strings"
)

// nuance returns the small word or ending of each question that is all that
// tells the two apart. Whoever changes only that may well mean it, so it counts
// unless it is known to be safe. Changes in several places mark a rewording.
func (p pair) nuance() (asked, stored []term) {
	if (p.asked.senses^p.stored.senses)&(asks|askWhat|past) != 0 || p.differsIn(func(t term) bool { return t.class != vague }) {
		return nil, nil
	}
	a, b := p.asked.backbone(p.stored), p.stored.backbone(p.asked)
	for len(a) > 0 && len(b) > 0 && sameForm(a[0], b[0]) {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && sameForm(a[len(a)-1], b[len(b)-1]) {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	longest := 1
	if p.asked.language.postfix {
		longest = 3 // an ending is read in pieces
	}
	if len(a) > longest || len(b) > longest {
		return nil, nil
	}
	return p.weighty(a, p.stored), p.weighty(b, p.asked)
}

func (p pair) differsInNuance() bool {
	asked, stored := p.nuance()
	return len(asked)+len(stored) > 0
}

// backbone returns q's shared words, and the small ones that other does not say.
func (q *Question) backbone(other *Question) []term {
	var kept []term
	for i, t := range q.terms {
		if t.counts() && other.has(t) || !q.isSafe(i, other) {
			kept = append(kept, t)
		}
	}
	return kept
}

// weighty drops the words that only moved or are misspelt. A vague word seldom
// narrows a question, so it stays only if not even a safe word differs.
func (p pair) weighty(terms []term, other *Question) []term {
	safe := other.language.safe
	return slices.DeleteFunc(terms, func(t term) bool {
		if u, shared := other.find(t); shared && t.counts() {
			return t.key != u.key || sameForm(t, u) || safe[t.text] || safe[u.text]
		}
		return t.class == vague && !p.sameGrammar()
	})
}

// sameForm tells "the founder", who is one person, from "the founders".
func sameForm(t, u term) bool {
	definite := t.isSpecific() && t.marks&u.marks&markDetermined != 0
	return t.key == u.key && (!definite || t.text[0] != u.text[0] || strings.HasSuffix(t.text, "s") == strings.HasSuffix(u.text, "s"))
}

// isSafe reports whether other says what q's term i does, or loses nothing without it.
func (q *Question) isSafe(i int, other *Question) bool {
	t, senses := q.terms[i], q.senses|other.senses
	if q.language.safe[t.text] || other.says(t) {
		return true
	}
	afterWord := i > 0 && q.terms[i-1].counts()
	switch t.class {
	case light:
		return t.sense != 0 || t.marks&markFraming != 0 || afterWord && isConjugation(t.text)
	case modal: // "what do I do" is "what should I do", but "what does it do" is not
		return senses&askWhy == 0 && (senses&askWhat == 0 || senses&(speaker|asks) != 0)
	case link: // "of" stands in for any: the formula of salt, the formula for salt
		return t.sense != 0 && slices.ContainsFunc(other.terms, func(u term) bool {
			return u.class == link && u.sense == 0 && q.count(u) < other.count(u)
		})
	case person: // but for an object: "what changed you"
		return t.sense != hearer || !afterWord
	default: // these have guards of their own
		return t.class == asking || t.class == tense || t.class == condition || t.class == boundary
	}
}

// isConjugation reports whether a kana only puts a verb in its plain or polite form.
func isConjugation(kana string) bool {
	return len(kana) == len("る") && strings.Contains("いきぎしちにびみりうくぐすつぬぶむる", kana)
}

// says reports whether q has t, or a small word that is listed with its meaning.
func (q *Question) says(t term) bool {
	return slices.ContainsFunc(q.terms, func(u term) bool {
		sameSense := t.sense&u.sense != 0 || t.class == negation && t.shade == u.shade
		return t.key == u.key || t.shade != 0 && t.shade == u.shade || t.class == u.class && !t.counts() && sameSense
	})
}

func (q *Question) count(t term) (n int) {
	for _, u := range q.terms {
		if u.key == t.key {
			n++
		}
	}
	return n
}

func (p pair) sameGrammar() bool {
	return p.asked.hasGrammarOf(p.stored) && p.stored.hasGrammarOf(p.asked)
}

func (q *Question) hasGrammarOf(other *Question) bool {
	return !slices.ContainsFunc(other.terms, func(t term) bool { return !t.counts() && t.class != boundary && !q.says(t) })
}
