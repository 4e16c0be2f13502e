package match

import (
	"math"
	"slices"
	"strings"
)

// Disagreement is the Agreement below which two answers clearly disagree.
const Disagreement = 0.05

// lowestBar is the least overlap at which two answers may be saying the same.
const lowestBar = 0.22

// Agreement says how alike two answers are, from 0 to 1. It compares wording
// and facts, not meaning, so it is an estimate.
func Agreement(a, b string) float64 {
	if strings.TrimSpace(a) == strings.TrimSpace(b) {
		return 1
	}
	x, y := newSketch(a), newSketch(b)
	overlap, _ := x.overlap(&y)
	return soften(overlap, lowestBar)
}

// soften turns an overlap into an agreement that is one half at the bar.
func soften(overlap, bar float64) float64 {
	const width = 0.08
	return 1 / (1 + math.Exp((1-overlap/bar)/width))
}

// overlap is the share of wording that two answers have in common, and whether
// they follow one template. A template filled with different facts has none.
func (s *sketch) overlap(other *sketch) (overlap float64, template bool) {
	const templatePhrases, phraseWeight, otherFacts, contraryFacts, shortAnswer = 0.5, 0.15, 0.85, 0.4, 10
	phrases := s.pairs.cosine(other.pairs)
	template = phrases >= templatePhrases || s.gist.cosine(other.gist) >= templatePhrases && max(len(s.gist), len(other.gist)) <= fewestOwnWords
	conflict := s.facts.conflicts(other.facts)
	if template && (conflict || s.names.conflicts(other.names) || s.denies(other) || other.denies(s) ||
		s.verdict != other.verdict && s.verdict != "" && other.verdict != "") {
		return 0, true
	}
	overlap = (1-phraseWeight)*s.gist.cosine(other.gist) + phraseWeight*phrases
	if conflict {
		overlap *= otherFacts
	}
	// A short answer is its facts.
	if conflict && (s.facts.shared(other.facts) == 0 || min(len(s.gist), len(other.gist)) <= shortAnswer) {
		overlap *= contraryFacts
	}
	return overlap, template
}

// denies reports whether s negates a sentence that the other states.
func (s *sketch) denies(other *sketch) bool {
	return len(s.denied) > 0 && len(other.denied) == 0 && 3*s.denied.shared(other.gist) >= 2*len(s.denied)
}

// overlap is how far two entries show that their questions have one answer. One
// template that repeats a different word of each question shows the contrary.
func (k *Known) overlap(other *Known) float64 {
	if !k.shareable || !other.shareable {
		return 0
	}
	overlap, template := k.answer.overlap(&other.answer)
	if template && k.fillsSlot(other) && other.fillsSlot(k) {
		return 0
	}
	return overlap
}

// fillsSlot reports whether k's answer repeats a word of its question that the
// other entry has nowhere: "the red one is in stock".
func (k *Known) fillsSlot(other *Known) bool {
	return slices.ContainsFunc(k.echoed, func(key uint32) bool { return !other.answer.words.has(key) && !other.question.keys.has(key) })
}

// agreements returns how far each two of the entries' answers agree, from 0 to 1.
// A model that repeats itself closely among them raises the overlap that this
// takes; mere copies do not.
func agreements(entries []*Known) (table [MaxNeighbours][MaxNeighbours]float64) {
	const copied, shareOfBest = 0.95, 0.72
	var sum, n float64
	for i, k := range entries {
		for j, other := range entries[:i] {
			table[i][j] = k.overlap(other)
			table[j][i] = table[i][j]
		}
	}
	for i := range entries {
		var best float64
		for _, overlap := range table[i] {
			if overlap < copied {
				best = max(best, overlap)
			}
		}
		if best >= lowestBar {
			sum, n = sum+best, n+1
		}
	}
	bar := max(lowestBar, shareOfBest*sum/max(n, 1))
	for i := range entries {
		for j := range i {
			table[i][j] = soften(table[i][j], bar)
			table[j][i] = table[i][j]
		}
		table[i][i] = 1
	}
	return table
}
