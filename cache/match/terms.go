package match

import (
	"math"
	"slices"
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
	termVouched   // how many other allies there are, each weighted by the verifier
	termMeanTopic // termTopic, as a mean over the allies
	termFavoured  // how much more common the question's words are among the allies than among the rivals
	termShare     // the allies' share of all neighbours, each weighted by its similarity
	termTypical   // how much nearer the question is to the allies than they are to each other

	termDisputed   // how many rivals there are, each weighted by the verifier
	termUnknown    // how many of the question's words no neighbour has, nor any neighbour's answer
	termUnanswered // the largest gap of a word that no ally has, nor any ally's answer

	// Terms is how many terms the vote has, and LoneTerms how many count without allies.
	Terms
	LoneTerms = termVouched
)

// Against reports whether a term can only speak against serving. The others,
// but for the first, can only speak for it.
func Against(term int) bool {
	return term >= termRivals && term < LoneTerms || term >= termDisputed
}

func (pl *panel) ballot(c int) Ballot {
	candidate, own := pl.members[c], pl.members[c].verified
	b := Ballot{Neighbour: candidate.index, model: pl.asked.WeightsName(), member: c, agreeing: 1, near: own.Cosine >= near}
	allies := []member{candidate}
	var rivals, agreement, vouched, disputed float64
	allied, all := 1.0, 1.0
	for i, m := range pl.members {
		if m.repeat || m.Known.question.words == candidate.Known.question.words {
			continue
		}
		agrees := pl.agreements[c][i]
		weight := math.Exp((m.cosine - candidate.cosine) * 10)
		allied, all = allied+agrees*weight, all+weight
		if m.verified != nil {
			rivals += (1 - agrees) * weight
			disputed += (1 - agrees) * sigmoid(m.verified.Topic)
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
		termVouched: math.Log1p(vouched), termDisputed: math.Log1p(disputed), termShare: allied / all * 4,
	}
	if pl.asked.isEditOf(candidate.Known.question) {
		b.Terms[termEdit] = 1
	}
	pl.weighGroup(&b, allies)
	pl.weighUse(&b)
	pl.weighWords(&b, allies)
	return b
}

// weighUse sets the terms that count which neighbours use the question's words,
// in their own questions or in their answers.
func (pl *panel) weighUse(b *Ballot) {
	const prior = 0.3
	agrees := pl.agreements[b.member][:len(pl.members)]
	var allies, rivals, unknown float64
	for _, a := range agrees {
		allies, rivals = allies+a, rivals+1-a
	}
	for _, key := range pl.asked.keys {
		var usingAllies, usingRivals float64
		for i, m := range pl.members {
			if m.Known.question.keys.has(key) || m.Known.answer.words.has(key) {
				usingAllies, usingRivals = usingAllies+agrees[i], usingRivals+1-agrees[i]
			}
		}
		if usingAllies+usingRivals == 0 {
			unknown++
		}
		ofAllies, ofRivals := (usingAllies+prior)/(allies+2*prior), (usingRivals+prior)/(rivals+2*prior)
		b.Terms[termFavoured] += math.Log(ofAllies/ofRivals) / float64(len(pl.asked.keys))
	}
	b.Terms[termUnknown] = math.Log1p(unknown)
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
	asked, candidate := pl.asked, allies[0]
	uncovered := slices.Clone(candidate.verified.Gaps[0])
	for _, m := range allies {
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
			b.Terms[termUnanswered] = max(b.Terms[termUnanswered], math.Log1p(w.gap))
			// An English word of many tokens is too rare for the verifier to tell what it adds.
			rare = rare || asked.language == english && w.tokens >= rareTokens
		}
	}
	// A word that matters, and that no ally knows, may make a special case.
	if rare || b.Terms[termUnanswered] > mostUnanswered {
		b.Warmth, b.agreeing, b.near = 0, 1, true
	}
}
