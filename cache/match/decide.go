// Package match decides whether a stored answer may serve a new question, by a
// few hard guards, a learned verifier and a vote of the nearest entries. It is
// made of pure functions; docs/matching.md explains the method.
package match

import (
	"slices"

	"github.com/reprise-proxy/reprise/cache/match/verifier"
)

const (
	// MaxNeighbours is how many neighbours Decide reads.
	MaxNeighbours = 16
	// MaxVerified is how many of the nearest of them need a Reading.
	MaxVerified = 8
)

// Neighbour is a stored entry near the question.
type Neighbour struct {
	Known      *Known
	Similarity float64
	// Reading is the verifier's, of its question. It is nil if there is no verifier.
	Reading *verifier.Reading
	// VoteOnly says that it has a vote, but must not be served.
	VoteOnly bool
}

// Decision says whether to serve a stored answer, and why.
type Decision struct {
	Serve      bool
	Candidate  int     // index of the neighbour served or refused; -1 if none
	Similarity float64 // of the candidate
	Support    float64 // for its answer, from 0 to 1; 0 where there was no vote
	Agreeing   int     // distinct questions with that answer, the candidate included
	Reason     Reason
	// Unmatched are the words of the question, and then of the candidate's, that
	// matter and have no match in the other.
	Unmatched []string
}

// WithReading returns the question with the verifier's reading of it.
func (q *Question) WithReading(r *verifier.Reading) *Question {
	read := *q
	read.reading = r
	return &read
}

// DecideByWords decides without a vector, for an entry with the same Words as q.
func DecideByWords(q *Question, k *Known) Decision {
	if reason := guard(q, k); reason != "" {
		return Decision{Reason: reason}
	}
	if q.words != k.question.words {
		return Decision{Reason: ChangedWord}
	}
	return Decision{Serve: true, Similarity: 1, Agreeing: 1, Reason: SameWords}
}

// Decide picks the neighbour that may serve q, if any. Neighbours come nearest first.
func Decide(q *Question, neighbours []Neighbour, p Params) Decision {
	return Memo(nil).Decide(q, neighbours, p)
}

// Memo keeps the verifier's results from one decision to the next, for whoever
// tries many settings on one question. A nil Memo keeps nothing.
type Memo map[[2]*verifier.Reading]*verifier.Result

func (m Memo) compare(a, b *verifier.Reading) *verifier.Result {
	result := m[[2]*verifier.Reading{a, b}]
	if result == nil {
		if result = new(verifier.Compare(a, b)); m != nil {
			m[[2]*verifier.Reading{a, b}] = result
		}
	}
	return result
}

// Decide is the package's Decide, with less work the second time.
func (m Memo) Decide(q *Question, neighbours []Neighbour, p Params) Decision {
	neighbours = neighbours[:min(len(neighbours), MaxNeighbours)]
	nearEnough := func(n Neighbour) bool { return n.Similarity >= p.Floor } // false for NaN
	switch {
	case q.words == "":
		return Decision{Candidate: -1, Reason: ExactOnly}
	case p == Params{} || !slices.ContainsFunc(neighbours, nearEnough):
		return Decision{Candidate: -1, Reason: TooFar}
	}
	for i, n := range neighbours {
		if nearEnough(n) && !n.VoteOnly && q.words == n.Known.question.words && guard(q, n.Known) == "" {
			return Decision{Serve: true, Candidate: i, Similarity: n.Similarity, Agreeing: 1, Reason: SameWords}
		}
	}
	if q.reading == nil {
		return decideUnverified(q, neighbours, p)
	}

	pl := m.newPanel(q, neighbours, !p.Plain)
	best, bestMargin := Ballot{Neighbour: -1}, -2.0
	for _, b := range pl.ballots() {
		if margin := b.support() - (p.Lone + b.Warmth*(p.Cut-p.Lone)); margin > bestMargin && nearEnough(neighbours[b.Neighbour]) {
			best, bestMargin = b, margin
		}
	}
	// Why the nearest entry was ruled out says more than the lack of support for another.
	if bestMargin <= 0 && (best.Neighbour < 0 || objection(q, neighbours[0]) != "") {
		return pl.refuseNearest(neighbours[0])
	}
	return Decision{
		Serve: bestMargin > 0, Candidate: best.Neighbour, Similarity: neighbours[best.Neighbour].Similarity,
		Support: best.support(), Agreeing: best.agreeing, Reason: best.reason(bestMargin > 0), Unmatched: pl.unmatched(best.member),
	}
}

// refuseNearest explains why the nearest neighbour had no ballot.
func (pl *panel) refuseNearest(nearest Neighbour) Decision {
	d := Decision{Similarity: nearest.Similarity, Reason: objection(pl.asked, nearest)}
	var verified *verifier.Result
	if len(pl.members) > 0 && pl.members[0].index == 0 {
		verified, d.Unmatched = pl.members[0].verified, pl.unmatched(0)
		if d.Reason == "" && pl.reversed(0) {
			d.Reason = Swapped
		}
	}
	switch {
	case d.Reason != "" && !d.Reason.isAboutAnswer():
	case d.Reason == "" || verified == nil || verified.Same < 0 && verified.Cosine < near:
		d.Reason = TooFar
	case verified.Same < 0:
		d.Reason = ChangedWord
	}
	return d
}

// objection returns why a neighbour cannot be served whatever its support, or "".
func objection(q *Question, n Neighbour) Reason {
	if reason := guard(q, n.Known); reason != "" || !n.VoteOnly {
		return reason
	}
	return VoteOnly
}

func (b *Ballot) reason(served bool) Reason {
	switch {
	case served && b.agreeing > 1:
		return Consensus
	case served:
		return Rewording
	case b.contested || b.outvoted:
		return Contested
	case b.agreeing > 1:
		return LowSupport
	case b.near:
		return ChangedWord
	default:
		return TooFar
	}
}
