package prefix

import (
	"strings"

	"github.com/reprise-proxy/reprise/prompt/task"
)

const (
	nearBytes     = 28  // either side of a pointer: the words that it goes with
	sentenceBytes = 160 // either side of a pointer: as much of its sentence as is read
	// bytesPerPointer bounds the work on a text. Pointers past that density
	// are taken to point at anything.
	bytesPerPointer = 400
)

// scan is classes, but it also reads each pointer's sentence, the last line, and
// the lines that may introduce data.
func (l *lexicon) scan(text string) class {
	found := l.find(text, 8+len(text)/bytesPerPointer)
	lastLine := text[max(strings.LastIndexByte(text, '\n')+1, len(text)-edgeBytes):]
	if found.has(holdsPointer) && l.classes(lastLine).has(pointsForward) {
		found |= endsForward
	}
	for line := range strings.Lines(text) {
		if (leadsIn(strings.TrimSpace(line)) || found.has(holdsPointer) && l.classes(line).has(points)) && setsTask(line) {
			return found | introducesData
		}
	}
	return found
}

// setsTask reports whether a line of text makes data of other text, as
// "Translate whatever the user sends" does.
func setsTask(text string) bool {
	for line := range strings.Lines(text) {
		if task.InInstructions(line) != "" || task.InMessage(line) != "" {
			return true
		}
	}
	return false
}

// narrow returns the class of the pointer at text[at], by the words around it. A
// pointer may mean anything unless they show that it means something else.
func (l *lexicon) narrow(pointer class, text string, at int) class {
	near := l.classes(around(text, at, nearBytes, "\n", ". ", ", ", "。", "、"))
	switch {
	case l.classes(around(text, at, sentenceBytes, "\n\n", ". ", "。")).has(namesMover):
		return pointer
	case pointer == pointsAtPlace && near.has(namesOutside):
		return 0
	case pointer == pointsForward && near.has(namesPart):
		return 0
	case pointer == pointsBack && near.has(namesPart) && !near.has(namesSubject):
		return pointsAtPart
	case pointer == pointsBack && near.has(namesPart|namesProse):
		return pointsAtProse
	}
	return pointer
}

// around returns the text within reach of at, as far as the nearest stops.
func around(text string, at, reach int, stops ...string) string {
	from, to := max(0, at-reach), min(len(text), at+reach)
	for _, stop := range stops {
		from += max(0, strings.LastIndex(text[from:at], stop))
		if length := strings.Index(text[at:to], stop); length >= 0 {
			to = at + length
		}
	}
	return text[from:to]
}
