package match

import (
	"cmp"
	"math"
	"slices"
)

const (
	// agreeing is the agreement from which two answers count as the same.
	agreeing = 0.5
	// fewestAllies is how many distinct questions must have had an answer.
	fewestAllies = 3
	// wordingWeight and negationWeight correct the embedder, which sees a
	// question's topic better than its words. Their unit is Params.T.
	wordingWeight  = 3.2
	negationWeight = 0.85
	// barShare is the part of the neighbours' usual best overlap that makes two answers one.
	barShare = 0.72
	// closenessWeight sets closeness against hedging in the choice of a candidate.
	closenessWeight = 0.07
	// firmlyAgreeing is the agreement that lets one wording stand in for another.
	firmlyAgreeing = 0.8
	// echoWeight is what it adds to the log-odds of an answer that its wordings
	// hold one more of the question's words than usualEcho, up to mostEcho.
	echoWeight = 0.9
	usualEcho  = 1.4
	mostEcho   = 3.0
	// roughEchoWeight replaces it outside English, where fewer forms of a word are known to be one.
	roughEchoWeight = 0.5
)

// member is a neighbour that has a vote.
type member struct {
	*Known
	index      int
	similarity float64
	closeness  float64 // the logarithm of its weight; that of "something not seen yet" is 0
}

// panel is the distinct neighbours of a question, closest first, and how far
// their answers overlap.
type panel struct {
	members  []member
	overlaps [MaxNeighbours][MaxNeighbours]float64
	bar      float64
	odds     float64 // the factor by which the echo changes the odds of every support
}

// decideTogether serves the closest neighbour's answer if enough of the others
// had it too, in whichever of its wordings passes the guards.
func decideTogether(q *Question, neighbours []Neighbour, p Params, memo Memo) Decision {
	pl := newPanel(q, neighbours, p, memo)
	if len(pl.members) == 0 || pl.members[0].similarity < p.Floor {
		return Decision{Candidate: -1, Reason: TooFar}
	}
	d := Decision{Candidate: pl.members[0].index, Similarity: pl.members[0].similarity, Reason: LowSupport}
	d.Support, d.Agreeing = pl.support(0)
	if !(d.Support >= p.Cut) || d.Agreeing < fewestAllies {
		return d
	}
	e := newEvidence(q, pl)
	if d.Reason = e.veto(); d.Reason != pass {
		return d
	}
	for _, c := range pl.candidates(p) {
		m := pl.members[c]
		if neighbours[m.index].VoteOnly {
			continue
		}
		veto := e.vetoCandidate(m.Known)
		if veto == pass {
			d.Serve, d.Reason, d.Candidate, d.Similarity = true, Consensus, m.index, m.similarity
			break
		}
		d.Reason = cmp.Or(d.Reason, veto)
	}
	return d
}

func newPanel(q *Question, neighbours []Neighbour, p Params, memo Memo) *panel {
	pl := &panel{members: make([]member, 0, len(neighbours))}
	for i, n := range neighbours {
		stored := n.Known.question
		repeats := func(m member) bool { return m.question.words == stored.words }
		if stored.language != q.language || math.IsNaN(n.Similarity) || slices.ContainsFunc(pl.members, repeats) {
			continue
		}
		closeness := (n.Similarity-p.S0)/p.T + wordingWeight*(q.wording.cosine(stored.wording)-0.5)
		if (q.negations > 0) != (stored.negations > 0) {
			closeness -= negationWeight
		}
		pl.members = append(pl.members, member{n.Known, i, n.Similarity, closeness})
	}
	slices.SortStableFunc(pl.members, func(a, b member) int { return cmp.Compare(b.closeness, a.closeness) })
	for i, m := range pl.members {
		for j, other := range pl.members[:i] {
			pl.overlaps[i][j] = memo.overlap(m.Known, other.Known)
			pl.overlaps[j][i] = pl.overlaps[i][j]
		}
	}
	pl.bar = pl.findBar()
	weight := roughEchoWeight
	if q.language == lists().english {
		weight = echoWeight
	}
	pl.odds = math.Exp(weight * (min(pl.echo(q), mostEcho) - usualEcho))
	return pl
}

// findBar returns the overlap that two answers need here to count as one. A
// model that repeats itself closely sets it high; mere copies do not.
func (pl *panel) findBar() float64 {
	const copied = 0.95
	var sum, n float64
	for i := range pl.members {
		var best float64
		for _, overlap := range pl.overlaps[i] {
			if overlap < copied {
				best = max(best, overlap)
			}
		}
		if best >= lowestBar {
			sum, n = sum+best, n+1
		}
	}
	return max(lowestBar, barShare*sum/max(n, 1))
}

func (pl *panel) agreement(i, j int) float64 {
	if i == j {
		return 1
	}
	return soften(pl.overlaps[i][j], pl.bar)
}

// support is the weighted share of the panel that gave member c's answer,
// with its odds adjusted for the echo.
func (pl *panel) support(c int) (support float64, allies int) {
	top := max(pl.members[0].closeness, 0) // weights are relative to the largest, so that none overflows
	total := math.Exp(-top)
	for i, m := range pl.members {
		weight, agreement := math.Exp(m.closeness-top), pl.agreement(c, i)
		support, total = support+weight*agreement, total+weight
		if agreement >= agreeing {
			allies++
		}
	}
	return pl.odds * support / (pl.odds*support + total - support), allies
}

// echo is how many of the question's words the closest answer holds, on average
// over its wordings. An answer to some other question nearby holds few.
func (pl *panel) echo(q *Question) float64 {
	var words, allies int
	for i, m := range pl.members {
		if pl.agreement(0, i) >= agreeing {
			words, allies = words+q.wording.shared(m.answer.words), allies+1
		}
	}
	return float64(words) / float64(max(allies, 1))
}

// candidates ranks the members that could deliver the closest one's answer. One
// that also overlaps other answers hedges between them, and comes last.
func (pl *panel) candidates(p Params) []int {
	var ranked []int
	var merit [MaxNeighbours]float64
	for c, m := range pl.members {
		if pl.agreement(0, c) < firmlyAgreeing || m.similarity < p.Floor {
			continue
		}
		if support, _ := pl.support(c); support < p.Cut {
			continue
		}
		hedging, others := 0.0, 0.5
		for i := range pl.members {
			dissent := 1 - pl.agreement(0, i)
			hedging, others = hedging+dissent*pl.overlaps[c][i], others+dissent
		}
		ranked, merit[c] = append(ranked, c), closenessWeight*m.closeness-hedging/others
	}
	slices.SortStableFunc(ranked, func(a, b int) int { return cmp.Compare(merit[b], merit[a]) })
	return ranked
}
