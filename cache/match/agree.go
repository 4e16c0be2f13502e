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
	template = phrases >= templatePhrases
	conflict := s.facts.conflicts(other.facts)
	if template && (conflict || s.names.conflicts(other.names) || s.denies(other) || other.denies(s) ||
		s.verdict != other.verdict && s.verdict != 0 && other.verdict != 0) {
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

// denies reports whether s negates what the other states. A negation in a
// passing remark, such as "if it does not appear", is no such thing.
func (s *sketch) denies(other *sketch) bool {
	return s.negated && !other.negated && (s.denied.shared(other.gist) > 0 || s.denied.shared(other.words) == len(s.denied))
}

// overlap is how far two entries show that their questions have one answer.
// Answers that each repeat their own question's slot show the contrary.
func (k *Known) overlap(other *Known) float64 {
	if !k.shareable || !other.shareable {
		return 0
	}
	overlap, template := k.answer.overlap(&other.answer)
	if overlap > lowestBar/2 && k.fillsSlot(other) && other.fillsSlot(k) &&
		(template || newPair(k.question, other.question).isSmallEdit()) {
		return 0
	}
	return overlap
}

// fillsSlot reports whether k's answer repeats a word of its question that the
// other entry has nowhere: "the red one is in stock".
func (k *Known) fillsSlot(other *Known) bool {
	return slices.ContainsFunc(k.echoed, func(t term) bool {
		return t.isSpecific() && !other.answer.words.has(t.key) && !other.question.has(t)
	})
}
