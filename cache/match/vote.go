package match

import (
	_ "embed"
	"encoding/json/v2"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/reprise-proxy/reprise/cache/match/verifier"
)

// The terms of the vote. The log-odds of an answer's support are their weighted
// sum. An ally is a neighbour that was given the candidate's answer, the
// candidate included, and a rival one that was not.
const (
	termOne       = iota
	termSame      // the verifier's log-odds that the candidate asks the same
	termTopic     // its log-odds that the candidate gets the same answer
	termCosine    // the candidate's similarity
	termRivals    // the rivals, each weighted by its similarity against the candidate's
	termUncovered // the gaps of the question's words that no ally has
	termNarrower  // the least that an ally asked beyond the question
	// The more alike two wordings are, the likelier their difference is the point.
	termWording // the share of words that the question and the candidate have in common
	termEdit    // 1 if the question is the candidate with a word or two changed, moved or added

	// The terms from here on count only as far as the candidate has other allies.
	termAllies    // how many allies there are
	termVouched   // the same, each weighted by the verifier
	termMeanTopic // termTopic, as a mean over the allies
	termEcho      // how many of the question's words the allies' answers hold
	termShare     // the allies' share of all neighbours, each weighted by its similarity
	termTypical   // how much nearer the question is to the allies than they are to each other

	termUnanswered // the largest gap of a word that no ally has, nor any ally's answer
	termPersonal   // what the candidate asked beyond the question, and its answer repeats

	// Terms is how many terms the vote has, and LoneTerms how many count without allies.
	Terms
	LoneTerms = termAllies
)

// Against reports whether a term can only speak against serving. The others,
// but for the first, can only speak for it.
func Against(term int) bool {
	return term >= termRivals && term < termAllies || term >= termUnanswered
}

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
	asked    *Question
	members  []member
	overlaps [MaxNeighbours][MaxNeighbours]float64
	bar      float64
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
	pl.overlaps, pl.bar = overlaps(entries)
	return pl
}

func (pl *panel) ballots() (ballots []Ballot) {
	for c, m := range pl.members {
		if m.verified != nil && objection(pl.asked, m.Neighbour) == "" {
			ballots = append(ballots, pl.ballot(c))
		}
	}
	return ballots
}

func (pl *panel) ballot(c int) Ballot {
	const agreeing = 0.5
	candidate, own := pl.members[c], pl.members[c].verified
	b := Ballot{Neighbour: candidate.index, model: pl.asked.WeightsName(), member: c, agreeing: 1, near: own.Cosine >= near}
	allies := []member{candidate}
	var rivals, agreement, vouched float64
	allied, all := 1.0, 1.0
	for i, m := range pl.members {
		if m.repeat || m.Known.question.words == candidate.Known.question.words {
			continue
		}
		agrees := soften(pl.overlaps[c][i], pl.bar)
		weight := math.Exp((m.cosine - candidate.cosine) * 10)
		allied, all = allied+agrees*weight, all+weight
		if m.verified != nil {
			rivals += (1 - agrees) * weight
			b.contested = b.contested || agrees < agreeing && m.verified.Same > own.Same-1 && own.Same > 0
			b.outvoted = b.outvoted || m.VoteOnly && len(m.Known.answer.words) == 0 && bounded(m.verified.Same) >= bounded(own.Same)
		}
		// A yes or a no answers the question as it was put, whoever else was told the same.
		if !pl.consensus || candidate.Known.answer.verdict != "" {
			continue
		}
		if agreement += agrees; agrees >= agreeing {
			b.agreeing, allies = b.agreeing+1, append(allies, m)
		}
		if m.verified != nil {
			vouched += agrees * sigmoid(m.verified.Topic)
		}
	}
	b.Warmth = agreement / (agreement + 1)
	b.Terms = [Terms]float64{
		termOne: 1, termSame: bounded(own.Same), termTopic: bounded(own.Topic), termCosine: own.Cosine*10 - 8,
		termRivals: math.Log1p(rivals), termNarrower: math.Inf(1), termWording: pl.asked.vocabulary.cosine(candidate.Known.question.vocabulary) * 2,
		termAllies: math.Log1p(agreement), termVouched: math.Log1p(vouched), termShare: allied / all * 4,
	}
	if pl.asked.isEditOf(candidate.Known.question) {
		b.Terms[termEdit] = 1
	}
	pl.weighGroup(&b, allies)
	pl.weighWords(&b, allies)
	return b
}

// weighGroup sets the terms that compare the question with the verified allies as
// a group. A question on a topic that the cache has not met lies outside the
// group of the nearest one that it has, however well that group agrees.
func (pl *panel) weighGroup(b *Ballot, allies []member) {
	verified := slices.DeleteFunc(slices.Clone(allies), func(m member) bool { return m.verified == nil })
	n := float64(len(verified))
	for i, m := range verified {
		b.Terms[termMeanTopic] += bounded(m.verified.Topic) / n
		for _, other := range verified[:i] {
			toQuestion, toEachOther := (m.cosine+other.cosine)/2, pl.cosines[max(m.index, other.index)][min(m.index, other.index)]
			b.Terms[termTypical] += (toQuestion - toEachOther) * 10 / (n * (n - 1) / 2)
		}
	}
}

// surest is the most log-odds that a judgement of the verifier counts for, and
// refused those from which it is a refusal and no longer a doubt.
const surest, refused = 6, -2

// bounded keeps one sure judgement from outweighing all else.
func bounded(logOdds float64) float64 { return min(max(logOdds, -surest), surest) / 2 }

// weighWords sets the terms that compare the question's words with those of the
// allies, of which the candidate is the first.
func (pl *panel) weighWords(b *Ballot, allies []member) {
	const leastForEdit, mostUnanswered, rareTokens = 1.5, 0.35, 3
	const veryNear = 0.88
	rare := false
	raise := func(term int, value float64) { b.Terms[term] = max(b.Terms[term], value) }
	asked, candidate := pl.asked, allies[0]
	uncovered := slices.Clone(candidate.verified.Gaps[0])
	for _, m := range allies {
		b.Terms[termEcho] += min(float64(asked.keys.shared(m.Known.answer.words)), 3) / float64(len(allies))
		v := m.verified
		if v == nil {
			continue
		}
		// An edit that the verifier doubts is the point of the question, and no
		// number of allies outweighs it.
		if v.Same < leastForEdit && asked.isEditOf(m.Known.question) || v.Same < 2*refused && v.Cosine > veryNear {
			b.Warmth, b.agreeing, b.near = 0, 1, true
		}
		b.Terms[termNarrower] = min(b.Terms[termNarrower], math.Log1p(total(v.Gaps[1])))
		for i, gap := range v.Gaps[0] {
			uncovered[i] = min(uncovered[i], gap)
		}
	}
	b.Terms[termUncovered] = math.Log1p(total(uncovered))
	for _, w := range byWord(asked.reading, uncovered) {
		key := keyOf(w.word)
		if !slices.ContainsFunc(allies, func(m member) bool { return m.Known.answer.words.has(key) || m.Known.question.vocabulary.has(key) }) {
			raise(termUnanswered, math.Log1p(w.gap))
			// An English word of many tokens is too rare for the verifier to tell what it adds.
			rare = rare || asked.language == english && w.tokens >= rareTokens
		}
	}
	// A word that matters, and that no ally knows, may make a special case.
	if rare || b.Terms[termUnanswered] > mostUnanswered {
		b.Warmth, b.agreeing, b.near = 0, 1, true
	}
	for _, w := range byWord(candidate.Reading, candidate.verified.Gaps[1]) {
		key := keyOf(w.word)
		unprompted := func(m member) bool { return m.Known.answer.words.has(key) && !m.Known.echoed.has(key) }
		if candidate.Known.echoed.has(key) && !asked.keys.has(key) && !slices.ContainsFunc(allies, unprompted) {
			raise(termPersonal, math.Log1p(w.gap))
		}
	}
}

func total(gaps []float32) (sum float64) {
	for _, gap := range gaps {
		sum += float64(gap)
	}
	return sum
}

// wordGap is how much it matters that the other question lacks a word.
type wordGap struct {
	word   string
	gap    float64
	tokens int
}

// byWord adds up the gaps of each word's tokens.
func byWord(r *verifier.Reading, gaps []float32) (words []wordGap) {
	for i, word := range r.Words() {
		if n := len(words); n > 0 && words[n-1].word == word {
			words[n-1].gap += float64(gaps[i])
			words[n-1].tokens++
		} else if strings.ContainsFunc(word, func(r rune) bool { return !isStop(r) }) {
			words = append(words, wordGap{word, float64(gaps[i]), 1})
		}
	}
	return words
}

// unmatched returns the words of the question, and then of a member's, that the
// verifier could not match. A word that both have is named only if no other is:
// it then stands in another place.
func (pl *panel) unmatched(c int) []string {
	const notable = 0.5
	m := pl.members[c]
	if m.verified == nil {
		return nil
	}
	sides := [2]*verifier.Reading{pl.asked.reading, m.Reading}
	var absent, moved []string
	for side, r := range sides {
		other := sides[1-side].Words()
		for _, w := range byWord(r, m.verified.Gaps[side]) {
			switch shared := slices.Contains(other, w.word); {
			case slices.Contains(absent, w.word) || slices.Contains(moved, w.word):
			case !shared && w.gap >= notable/5:
				absent = append(absent, w.word)
			case shared && w.gap >= notable:
				moved = append(moved, w.word)
			}
		}
	}
	if absent == nil {
		return moved
	}
	return absent
}
