package match

import (
	"iter"
	"strings"
)

// InstructionsTreatTextAsData reports whether a system prompt asks for work on
// the user's text, such as translating or classifying it, and not for an
// answer to it. Every word of the text then counts, so only exact matches are safe.
func InstructionsTreatTextAsData(system string) bool {
	for piece := range Pieces(system) {
		if setsTask(piece, true) {
			return true
		}
	}
	return false
}

// Pieces yields the parts of a system prompt that InstructionsTreatTextAsData
// judges one by one, so that a caller can remember the verdict on each.
func Pieces(system string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := system; rest != ""; {
			piece := nextPiece(rest)
			if rest = rest[len(piece):]; !yield(piece) {
				return
			}
		}
	}
}

// MessageTreatsTextAsData reports the same of a whole user message. Of a long
// one it reads the two ends, where instructions stand.
func MessageTreatsTextAsData(message string) bool {
	if len(message) <= 2*pieceBytes {
		return setsTask(message, false)
	}
	return setsTask(head(message, pieceBytes), false) || setsTask(message[len(message)-pieceBytes:], false)
}

// pieceBytes is how much text is read at a time, and taken to be in one language.
const pieceBytes = 1024

// nextPiece returns the start of text, cut after a line or sentence if possible.
func nextPiece(text string) string {
	if len(text) <= pieceBytes {
		return text
	}
	piece := text[:pieceBytes]
	if i := max(strings.LastIndexByte(piece, '\n')+1, lastSentence(piece)); i > 0 {
		return piece[:i]
	}
	return piece
}

// setsTask reads text in its own language and in English, which many prompts mix in.
func setsTask(text string, system bool) bool {
	r := newReader()
	defer r.release()
	atoms := r.scan(text, false)
	l, english := detect(atoms), lists().english
	return l.setsTask(r.respell(l, atoms), system) || l != english && english.setsTask(r.respell(english, atoms), system)
}

func (l *language) setsTask(atoms []atom, system bool) bool {
	for len(atoms) > 0 {
		sentence := atoms[:sentenceLength(atoms)]
		atoms = atoms[len(sentence):]
		for i := range sentence {
			if c, _ := l.cues.longest(sentence[i:]); c != nil && l.isTask(*c, sentence, i, system) {
				return true
			}
		}
	}
	return false
}

// isTask reports whether the cue at sentence[i] is an instruction. A user may
// well ask how to extract an archive, so in a message most cues must be orders.
func (l *language) isTask(c cue, sentence []atom, i int, system bool) bool {
	switch {
	case c&cueTask != 0:
		return true
	case system && c&(cueCommand|cueRole) != 0:
		return !l.isForbidden(sentence[max(i-2, 0):i])
	case c&cueCommand != 0:
		return l.postfix || l.isOrder(sentence[:i])
	case c&cueEdit != 0:
		return (system || l.postfix || l.isOrder(sentence[:i])) && l.namesText(sentence, i, system)
	default:
		return false
	}
}

// isForbidden reports whether the words before a verb negate it: "never translate".
func (l *language) isForbidden(before []atom) bool {
	terms := l.termsInto(nil, before)
	return !l.postfix && len(terms) > 0 && terms[len(terms)-1].class == negation
}

// isOrder reports whether a verb after these atoms is an order or a request.
func (l *language) isOrder(before []atom) bool {
	terms := l.termsInto(nil, before[max(len(before)-8, 0):])
	for i := len(terms) - 1; i >= 0; i-- {
		switch t := terms[i]; {
		case t.class == boundary || t.sense == and || t.sense == hearer || t.class == literal:
			return true
		case t.class.isWord() || t.class == asking || t.class == negation || t.sense == speaker:
			return false
		}
	}
	return true
}

// namesText reports whether the verb at sentence[i] has a text for its object.
func (l *language) namesText(sentence []atom, i int, system bool) bool {
	const reach = 6
	near := sentence[i+1 : min(i+reach, len(sentence))]
	if l.postfix {
		near = sentence[max(i-reach, 0):i]
	}
	for _, a := range sentence[i:min(i+2*reach, len(sentence))] {
		if !system && (a.text == ":" || a.text == `"`) {
			return true
		}
	}
	return l.cuesIn(near)&cueText != 0
}
