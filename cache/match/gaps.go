package match

import (
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/cache/match/verifier"
)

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

func total(gaps []float32) (sum float64) {
	for _, gap := range gaps {
		sum += float64(gap)
	}
	return sum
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
