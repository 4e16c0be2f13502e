package match

import (
	_ "embed"
	"encoding/json/v2"
	"math"
	"slices"
	"sync"

	"github.com/reprise-proxy/reprise/cache/match/verifier"
)

// Weights are one verifier's constants of the vote.
type Weights struct {
	Lone   [LoneTerms]float64 `json:"lone"`
	Allied [Terms]float64     `json:"allied"`
}

// voteFile holds the Weights by the name of their embedder. `make train` writes it.
//
//go:embed vote.json
var voteFile []byte

var fitted = sync.OnceValue(func() (weights map[string]*Weights) {
	if err := json.Unmarshal(voteFile, &weights); err != nil {
		panic(err) // the file is compiled in, so any test finds this
	}
	return weights
})

// Indonesian ends the name of the Weights for that language. Its questions lie
// further apart than those of the multilingual embedder's other languages.
const Indonesian = " id"

// WeightsName names the Weights that decide on a question with a reading.
func (q *Question) WeightsName() string {
	name := q.reading.Embedder()
	if q.language == "id" && fitted()[name+Indonesian] != nil {
		return name + Indonesian
	}
	return name
}

// Ballot is what speaks for and against serving one neighbour.
type Ballot struct {
	Neighbour int
	Terms     [Terms]float64
	// Warmth is 0 for a neighbour without other allies, and nears 1 with many.
	Warmth float64

	model            string
	member, agreeing int
	contested, near  bool
	// outvoted says that a question at least as good got a tool call or a refusal.
	outvoted bool
}

// LogOdds blends the weights for a lone neighbour with those for one of many.
func (b *Ballot) LogOdds(w *Weights) (sum float64) {
	for i, weight := range w.Lone {
		sum += (1 - b.Warmth) * weight * b.Terms[i]
	}
	for i, weight := range w.Allied {
		sum += b.Warmth * weight * b.Terms[i]
	}
	return sum
}

func (b *Ballot) support() float64 {
	if b.outvoted {
		return 0
	}
	return sigmoid(b.LogOdds(fitted()[b.model]))
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// Ballots returns a Ballot for each neighbour that could be served. The vote's
// weights are fitted to them.
func (m Memo) Ballots(q *Question, neighbours []Neighbour) []Ballot {
	return m.newPanel(q, neighbours, true).ballots()
}

// near is the similarity from which two questions are on one subject.
const near = 0.75

// member is a neighbour that has a vote.
type member struct {
	Neighbour
	index int
	// cosine is its similarity on the verifier's scale, whichever embedder proposed
	// it. One without a Reading takes the lowest of those before it.
	cosine float64
	// verified is nil for one that is too far to be verified.
	verified *verifier.Result
	// repeat marks the same question as an earlier member's, which counts once.
	repeat bool
}

// panel is the neighbours of a question, and how far their answers agree.
type panel struct {
	asked   *Question
	members []member
	// agreements say how far each two members' answers agree.
	agreements [MaxNeighbours][MaxNeighbours]float64
	// cosines are the similarities between verified members, by their index, the later one first.
	cosines [MaxVerified][MaxVerified]float64
	// consensus is false if agreement with the candidate only keeps a neighbour from being a rival.
	consensus bool
}

func (m Memo) newPanel(q *Question, neighbours []Neighbour, consensus bool) *panel {
	pl := &panel{asked: q, consensus: consensus}
	var entries []*Known
	lowest := 1.0
	for i, n := range neighbours {
		if n.Known.question.language != q.language || math.IsNaN(n.Similarity) {
			continue
		}
		next := member{Neighbour: n, index: i, cosine: lowest}
		next.repeat = slices.ContainsFunc(entries, func(k *Known) bool { return k.question.words == n.Known.question.words })
		read := i < MaxVerified && verifier.Comparable(q.reading, n.Reading)
		if read {
			next.cosine = verifier.Cosine(q.reading, n.Reading)
			lowest = min(lowest, next.cosine)
		}
		if read && next.cosine >= nearEnough {
			next.verified = new(*m.compare(q.reading, n.Reading))
			for _, other := range pl.members {
				if other.verified != nil {
					pl.cosines[i][other.index] = verifier.Cosine(n.Reading, other.Reading)
				}
			}
			// Edits that are known to be harmless settle a doubt, but not a refusal.
			if v := next.verified; v.Same > refused && harmfulWords(q, n.Known.question) == nil {
				v.Same, v.Topic = max(v.Same, surest), max(v.Topic, surest)
			}
		}
		pl.members, entries = append(pl.members, next), append(entries, n.Known)
	}
	pl.agreements = agreements(entries)
	return pl
}

// agreeing is the agreement from which two members were given the same answer.
const agreeing = 0.5

// reversed reports whether a member's answer was also given for the opposite
// direction. Its own question may name none, and so pass the guards.
func (pl *panel) reversed(c int) bool {
	for i, m := range pl.members {
		if pl.agreements[c][i] >= agreeing && pl.asked.direction.opposes(m.Known.question.direction) {
			return true
		}
	}
	return false
}

func (pl *panel) ballots() (ballots []Ballot) {
	for c, m := range pl.members {
		if m.verified != nil && objection(pl.asked, m.Neighbour) == "" && !pl.reversed(c) {
			ballots = append(ballots, pl.ballot(c))
		}
	}
	return ballots
}
