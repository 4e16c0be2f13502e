// Package match decides whether a stored answer may serve a new question.
// It is made of pure functions; docs/matching.md explains the method.
package match

import "slices"

// MaxNeighbours is how many neighbours Decide reads.
const MaxNeighbours = 16

// Neighbour is a stored entry near the question.
type Neighbour struct {
	Known      *Known
	Similarity float64
	// VoteOnly says that it has a vote, but must not be served.
	VoteOnly bool
}

// Decision says whether to serve a stored answer, and why.
type Decision struct {
	Serve      bool
	Candidate  int     // index of the neighbour served or refused; -1 if none
	Similarity float64 // of the candidate
	Support    float64 // for its answer, from 0 to 1; 0 where consensus was not consulted
	Agreeing   int     // distinct questions with that answer, the candidate included
	Reason     Reason
}

// Decide picks the neighbour that may serve q, if any. Neighbours come nearest first.
func Decide(q *Question, neighbours []Neighbour, p Params) Decision {
	return Memo(nil).Decide(q, neighbours, p)
}

// Memo keeps the comparisons of answers from one decision to the next, for
// whoever tries many settings on one question. A nil Memo keeps nothing.
type Memo map[[2]*Known]float64

func (m Memo) overlap(a, b *Known) float64 {
	overlap, known := m[[2]*Known{a, b}]
	if !known {
		if overlap = a.overlap(b); m != nil {
			m[[2]*Known{a, b}] = overlap
		}
	}
	return overlap
}

// Decide is the package's Decide, with less work the second time.
func (m Memo) Decide(q *Question, neighbours []Neighbour, p Params) Decision {
	neighbours = neighbours[:min(len(neighbours), MaxNeighbours)]
	if q.words == "" {
		return Decision{Candidate: -1, Reason: ExactOnly}
	}
	alone := decideAlone(q, neighbours, p)
	if alone.Serve || alone.Candidate < 0 || p.T == 0 {
		return alone
	}
	// A guard's objection to the nearest entry says more than a lack of support.
	together := decideTogether(q, neighbours, p, m)
	if together.Candidate < 0 || together.Reason == LowSupport && alone.Reason != TooFar {
		return alone
	}
	return together
}

// DecideByWords decides without a vector, for an entry with the same Words as q.
func DecideByWords(q *Question, k *Known) Decision {
	switch {
	case q.words == "":
		return Decision{Reason: ExactOnly}
	case q.words != k.question.words:
		return Decision{Reason: ChangedWord}
	case pair{asked: q, stored: k.question}.confusesName():
		return Decision{Reason: Name}
	default:
		return Decision{Serve: true, Similarity: 1, Agreeing: 1, Reason: SameWords}
	}
}

// decideAlone serves a neighbour that asks the same thing, whatever the others
// say. Failing that, it reports on the nearest.
func decideAlone(q *Question, neighbours []Neighbour, p Params) Decision {
	refusal := Decision{Candidate: -1, Reason: TooFar}
	if p == (Params{}) {
		return refusal
	}
	for i, n := range neighbours {
		if !(n.Similarity >= p.Floor) { // so written to stop at NaN
			break
		}
		d := Decision{Candidate: i, Similarity: n.Similarity, Agreeing: 1, Reason: judge(q, n, p, i == 0)}
		if d.Serve = !n.VoteOnly && (d.Reason == SameWords || d.Reason == Rewording); d.Serve {
			return d
		}
		if i == 0 {
			refusal = d
		}
	}
	return refusal
}

func judge(q *Question, n Neighbour, p Params, nearest bool) Reason {
	if DecideByWords(q, n.Known).Serve {
		return SameWords
	}
	both := newPair(q, n.Known.question)
	if !nearest && !both.sameContent() {
		return TooFar
	}
	if veto := both.veto(); veto != pass {
		return veto
	}
	// The stored question said more, and its answer speaks to that.
	if specific(both.added) == 0 && slices.ContainsFunc(n.Known.echoed, func(t term) bool { return t.isSpecific() && !q.has(t) }) {
		return Personal
	}
	// Outside English, embedders put unrelated topic words too close together.
	// In English, they can even tell whether a synonym has its listed sense.
	english := q.language == lists().english
	trusted := english || specific(both.added)+specific(both.dropped) == 0
	if p.Plain || p.Strict > 0 && (trusted && n.Similarity >= p.Strict || both.sameContent() && (!english || !both.swapsSynonym())) {
		return Rewording
	}
	return TooFar
}
