package match

import "slices"

// direction is what a question names as its sources, and as its goals: "from my
// phone", "ke laptop", "東京から". The embedders hardly tell the two apart.
type direction struct{ sources, goals set }

func directionOf(atoms []atom, language string) direction {
	var sources, goals []uint32
	for i := range atoms {
		for kind, n := range phrasesAt(atoms[i:]) {
			switch kind {
			case source:
				sources = append(sources, keysOf(markedNoun(atoms, i, i+n, language), language)...)
			case goal:
				goals = append(goals, keysOf(markedNoun(atoms, i, i+n, language), language)...)
			}
		}
	}
	return direction{newSet(sources), newSet(goals)}
}

// markedNoun returns the words that the "from" or "to" in atoms[start:end] belongs
// to: those before a Japanese particle, or after a preposition and its "the" or "my".
func markedNoun(atoms []atom, start, end int, language string) []atom {
	isFiller := func(a atom) bool { return a.text == "a" || isGrammar(a.text, language) }
	inNoun := func(i int) bool {
		return i >= 0 && i < len(atoms) && atoms[i].shape != stop && atoms[i].shape != hiragana &&
			!isFiller(atoms[i]) && cuesIn(atoms[i:i+1])&(source|goal) == 0
	}
	if atoms[start].shape == hiragana {
		first := start
		for inNoun(first - 1) {
			first--
		}
		return atoms[first:start]
	}
	for end < len(atoms) && isFiller(atoms[end]) {
		end++
	}
	last := end
	for inNoun(last) {
		last++
	}
	return atoms[end:last]
}

// opposes reports whether a word is only a source in one, and only a goal in the other.
func (d direction) opposes(other direction) bool {
	reverses := func(a, b direction) bool {
		return slices.ContainsFunc(a.sources, func(key uint32) bool { return b.goals.has(key) && !a.goals.has(key) && !b.sources.has(key) })
	}
	return reverses(d, other) || reverses(other, d)
}
