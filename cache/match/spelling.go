package match

import "strings"

// respellInto writes out contractions and chat spellings, and overwrites buffer with the result.
func (l *language) respellInto(buffer, atoms []atom) []atom {
	out := buffer[:0]
	for len(atoms) > 0 {
		standard, length := l.spellings.longest(atoms)
		// A capital R is a name, not "are".
		switch respelled := length > 0 && (len(out) == 0 || len(atoms[0].raw) > 2 || !isUpper(atoms[0].raw)); {
		case respelled:
			out, atoms = append(out, *standard...), atoms[length:]
		case l.particles != nil:
			out, atoms = l.appendDetached(out, atoms[0]), atoms[1:]
		default:
			out, atoms = append(out, atoms[0]), atoms[1:]
		}
	}
	return out
}

// appendDetached appends a word, and apart from it the particle that ends it.
func (l *language) appendDetached(atoms []atom, a atom) []atom {
	for _, particle := range l.particles {
		// After one syllable, a particle is as likely the second half of a word.
		if word, found := strings.CutSuffix(a.raw, particle); found && len(word) > len("가") && l.terms.nodes[a.hash] == nil {
			return append(atoms, newAtom(word, letters), newAtom(particle, letters))
		}
	}
	return append(atoms, a)
}
