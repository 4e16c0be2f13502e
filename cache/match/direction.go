package match

import "slices"

// direction is what a question names as its sources, and as its goals: "from my
// phone", "ke laptop", "東京から". The embedders hardly tell the two apart.
type direction struct{ sources, goals set }

func directionOf(atoms []atom, language string) direction {
	ends := map[cue][]uint32{}
	for i, a := range atoms {
		for kind, n := range phrasesAt(atoms[i:]) {
			// A particle follows its noun, and a preposition comes before it.
			rest := atoms[i+n:]
			if a.shape == hiragana {
				rest = atoms[max(i-1, 0):i]
			}
			at := slices.IndexFunc(rest, func(a atom) bool { return a.text != "a" && !isGrammar(a.text, language) })
			if at >= 0 && rest[at].shape != stop && rest[at].shape != hiragana {
				ends[kind] = append(ends[kind], keyOf(rest[at].text))
			}
		}
	}
	return direction{newSet(ends[source]), newSet(ends[goal])}
}

// opposes reports whether a word is only a source in one, and only a goal in the other.
func (d direction) opposes(other direction) bool {
	reverses := func(a, b direction) bool {
		return slices.ContainsFunc(a.sources, func(key uint32) bool { return b.goals.has(key) && !a.goals.has(key) && !b.sources.has(key) })
	}
	return reverses(d, other) || reverses(other, d)
}
