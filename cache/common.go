package cache

import (
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/prompt/words"
)

// NotCommon is the reason for every miss among common answers. One that said
// more would let an end user find out, word by word, what another has asked.
var NotCommon = define("not_common", Advice{
	Explanation: "No answer fits that is this end user's own, or that three others were given.",
	Remedy:      "This falls as more end users ask. To give it a start, store an FAQ with reprise warm.",
})

const (
	// fewestUsers is how many end users must have been given an answer.
	fewestUsers = 3
	// alikeTerms is the share of terms from which two answers may be the same one.
	alikeTerms = 0.3
	// copiedTerms is the share from which they are one text with a few words filled in.
	copiedTerms = 0.8
)

func askerDigest(identity string) string { return Digest("asker", identity).String()[:32] }

// namesUser reports whether an answer holds the end user's id, or the name in their address.
func namesUser(answer, user string) bool {
	const shortestName = 3
	name, _, _ := strings.Cut(strings.ToLower(user), "@")
	return len(name) >= shortestName && strings.Contains(strings.ToLower(answer), name)
}

// oneForEachUser keeps the asker's own entries, approved ones, and the nearest
// of each other end user's, so that asking often gives nobody more votes.
func oneForEachUser(nearby []Nearby, asker string) []Nearby {
	heard := map[string]bool{}
	return slices.DeleteFunc(nearby, func(n Nearby) bool {
		if n.Entry.Basis.Asker == asker || n.Entry.Pinned {
			return false
		}
		again := heard[n.Entry.User]
		heard[n.Entry.User] = true
		return again
	})
}

// otherAskers is the other named end users who asked nearly the same question.
type otherAskers struct {
	entries []*Entry
	// around are all the nearby entries, whatever they asked.
	around []Nearby
	terms  map[*Entry]words.Terms
}

func newOtherAskers(nearby []Nearby, asker string, floor float64) *otherAskers {
	a := &otherAskers{around: nearby, terms: map[*Entry]words.Terms{}}
	for _, n := range nearby {
		e := n.Entry
		if n.Similarity >= floor && e.User != "" && e.Basis.Asker != asker && !e.ExactOnly &&
			!slices.ContainsFunc(a.entries, func(other *Entry) bool { return other.User == e.User }) {
			a.entries = append(a.entries, e)
		}
	}
	return a
}

func (a *otherAskers) termsOf(e *Entry) words.Terms {
	if a.terms[e] == nil {
		a.terms[e] = words.TermsOf(e.Text)
	}
	return a.terms[e]
}

// isCommon reports whether another end user's answer may be served to someone
// who asks this question: enough of them were given it, and it holds nothing
// that only its own asker was told. An operator's approval stands in for them.
func (a *otherAskers) isCommon(e *Entry, question string) bool {
	switch {
	case e.Basis.Private:
		return false
	case e.Pinned:
		return e.User == "" || !repeatsFact(e, question)
	case !slices.Contains(a.entries, e):
		return false
	}
	own := a.termsOf(e)
	// toldTo counts the other users whose like answer holds each term, and
	// detailedTo each detail.
	toldTo, users := map[words.Term]int{}, 1
	detailedTo, copies := map[string]int{}, 1
	for _, other := range a.entries {
		terms := a.termsOf(other)
		alike := float64(2*own.Shared(terms)) / float64(max(len(own)+len(terms), 1))
		if other == e || alike < alikeTerms {
			continue
		}
		if alike >= copiedTerms {
			copies++
		}
		if users < fewestUsers && match.Agreement(e.Text, other.Text) >= 0.5 {
			users++
		}
		for term := range terms {
			toldTo[term]++
		}
		for detail := range words.Details(other.Text) {
			detailedTo[detail]++
		}
	}
	for detail := range words.Details(e.Text) {
		if detailedTo[detail] < fewestUsers-1 {
			return false
		}
	}
	asked := words.TermsOf(question)
	return users >= fewestUsers && !saysMore(e, asked, toldTo, copies >= fewestUsers) && !a.hasOwnWord(e, asked)
}

// hasOwnWord reports whether an answer ends a short clause with a word that no other
// end user around was told. That is how a name in lower case stands.
func (a *otherAskers) hasOwnWord(e *Entry, asked words.Terms) bool {
	for term := range words.Addressees(e.Text) {
		if !asked.Has(term) && !slices.ContainsFunc(a.around, func(n Nearby) bool { return n.Entry.User != e.User && a.termsOf(n.Entry).Has(term) }) {
			return true
		}
	}
	return false
}

// saysMore reports whether an answer holds a word of its own question that
// too few were told, or a sentence mostly of words that nobody else was. Where
// others were given a copy of it, one such word is too many.
func saysMore(e *Entry, asked words.Terms, toldTo map[words.Term]int, copied bool) bool {
	ownQuestion := words.TermsOf(e.Question)
	for _, terms := range words.TermsBySentence(e.Text) {
		alone := 0
		for term := range terms {
			switch {
			case asked.Has(term):
			case ownQuestion[term] && toldTo[term] < fewestUsers-1, toldTo[term] == 0 && ownQuestion.Has(term):
				return true
			case toldTo[term] == 0:
				alone++
			}
		}
		if 2*alone > len(terms) || copied && alone > 0 {
			return true
		}
	}
	return false
}

// repeatsFact reports whether an answer repeats a name or number of its own
// question that the new one lacks.
func repeatsFact(e *Entry, question string) bool {
	asked, ownQuestion := words.TermsOf(question), words.TermsOf(e.Question)
	for term, isFact := range words.TermsOf(e.Text) {
		if isFact && ownQuestion.Has(term) && !asked.Has(term) {
			return true
		}
	}
	return false
}
