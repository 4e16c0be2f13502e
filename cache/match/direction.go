package match

import "slices"

// direction is what a question names as its sources, and as its goals: "from my
// phone", "ke laptop", "東京から". The embedders hardly tell the two apart.
type direction struct{ sources, goals set }

func directionOf(atoms []atom, language string) direction {
	isFiller := func(a atom) bool { return a.text == "a" || isGrammar(a.text, language) }
	inNoun := func(i int) bool {
		return i >= 0 && i < len(atoms) && atoms[i].shape != stop && atoms[i].shape != hiragana &&
			!isFiller(atoms[i]) && cuesIn(atoms[i:i+1])&(source|goal) == 0
	}
	ends := map[cue][]uint32{}
	for i, a := range atoms {
		for kind, n := range phrasesAt(atoms[i:]) {
			// A particle follows its noun, and a preposition comes before it.
			start, end := i, i
			if a.shape == hiragana {
				for inNoun(start - 1) {
					start--
				}
			} else {
				for start = i + n; start < len(atoms) && isFiller(atoms[start]); {
					start++
				}
				for end = start; inNoun(end); {
					end++
				}
			}
			ends[kind] = append(ends[kind], keysOf(atoms[start:end], language)...)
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
