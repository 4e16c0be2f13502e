package prefix

import (
	"cmp"
	"slices"
	"strings"
)

// Reasons why a block stays. The empty reason lets it move.
const (
	stayPointer   = "text points by position"
	stayData      = "the text is data for a task"
	stayFramed    = "it belongs to a heading, lead-in, list or example"
	stayOpenEnd   = "the text's last block would take it in"
	staySeries    = "it is one of a series"
	stayProse     = "it may be part of the text around it"
	stayLanguage  = "the language is not one whose positional words are known"
	stayTooLittle = "too few tokens would be gained"
)

const (
	maxQuestionBytes  = 1500
	maxStatementBytes = 400
	edgeBytes         = 400 // of a document: where instructions about it stand
)

// note gives a reason to the blocks that have none yet.
func note(notes []string, reason string) {
	for i := range notes {
		notes[i] = cmp.Or(notes[i], reason)
	}
}

// stampBlocked says why stamps cannot go from block first to the zone's end.
func (z *zone) stampBlocked(first int, moving []bool) string {
	last := lastStaying(moving)
	if z.blocks[len(z.blocks)-1].open || z.classes(last).has(endsForward) {
		return stayOpenEnd
	}
	for i := range z.blocks {
		c := z.classes(i)
		switch {
		case c.has(pointsAtPlace), i > first && c.has(pointsBack):
			return stayPointer
		case i > first && moving[i-1] && words().classes(firstLine(z.textOf(i))).has(pointsBack):
			return stayPointer // whatever it names, only the moving text stands above it
		case i < last && moving[i+1] && c.has(pointsForward):
			return stayPointer
		case c.has(introducesData):
			return stayData
		}
	}
	return ""
}

// learnedBlocked says why blocks that were seen to vary cannot go to the
// zone's end. They may say anything, so this is stricter than stampBlocked.
func (z *zone) learnedBlocked(moving []bool) string {
	first := slices.Index(moving, true)
	if reason := z.stampBlocked(first, moving); reason != "" {
		return reason
	}
	if last := z.textOf(lastStaying(moving)); strings.ContainsAny(last[len(last)-1:], ")]{}") && !endsSentence(last) {
		return stayOpenEnd // code without a fence
	}
	var all class
	back := pointsAtProse
	for i, b := range z.blocks {
		c := z.classes(i)
		all |= c
		if moving[i] && b.stamp == noStamp && (b.list || c.has(namesPart) && !z.isQuestion(i)) {
			back |= pointsAtPart // it may be "the rules above"
		}
		if moving[i] && words().classes(z.textOf(i)).has(points) || i > first && c.has(back) {
			return stayPointer
		}
		if i > first && !moving[i] {
			c = z.edgeClasses(i, moving)
		} else if i+1 < len(moving) && moving[i+1] {
			c |= words().classes(z.textOf(i)) & pointsForward
		}
		if c.has(pointsForward) {
			return stayPointer
		}
		if c.has(namesTask) {
			return stayData
		}
	}
	if !all.has(common | asks) {
		return stayLanguage
	}
	return ""
}

// edgeClasses reads only the ends of a document, where instructions about it
// stand. Further in, "the following" points within it.
func (z *zone) edgeClasses(i int, moving []bool) (c class) {
	text := z.textOf(i)
	if moving[i-1] {
		c = z.scan(text[:min(len(text), edgeBytes)])
	}
	if i+1 == len(moving) || moving[i+1] {
		c |= z.scan(text[max(0, len(text)-edgeBytes):])
	}
	return c
}

func (z *zone) isQuestion(i int) bool {
	text := z.textOf(i)
	return len(text) <= maxQuestionBytes && (hasQuestionMark(text) || z.classes(i).has(asks|speaks))
}

// attached says why blocks from up to to cannot be lifted from their place.
func (z *zone) attached(from, to int) string {
	if from > 0 && to < len(z.blocks) && z.blocks[from-1].list && z.blocks[to].list {
		return stayFramed
	}
	if from > 0 && z.isCaption(from-1) {
		return stayFramed
	}
	// A heading leaves only with its whole section, and without subsections.
	depth := 0
	for i := from; i < to; i++ {
		if b := z.blocks[i]; b.heading {
			depth = z.depth(i)
		} else if b.framed && depth == 0 {
			return stayFramed
		}
	}
	if depth > 0 && (to == len(z.blocks) || !z.blocks[to].heading || z.depth(to) > depth) {
		return stayFramed
	}
	for i := range from {
		parent := depth > 0 && i > 0 && z.blocks[i].heading && z.depth(i) < depth
		if parent || z.classes(i).has(namesExample) {
			return stayFramed
		}
	}
	return ""
}

// depth is the level of the heading that opens block i.
func (z *zone) depth(i int) int {
	line := firstLine(z.textOf(i))
	return max(1, len(line)-len(strings.TrimLeft(line, "#")))
}

// isCaption reports whether block i is a few words that may name the next.
func (z *zone) isCaption(i int) bool {
	text := strings.TrimSpace(z.textOf(i))
	return len(text) <= maxLabelBytes && !z.blocks[i].heading && !z.blocks[i].list && !endsSentence(text) &&
		!strings.ContainsAny(text, ":：>\n") && z.blocks[i].stamp == noStamp
}

// standsAlone says why blocks from up to to, which vary, are not a statement
// of their own. A paragraph that differs may be an edit to the document around
// it, so it takes a label or a question to show that it is not. rivals counts
// the other texts that show it to vary on its own.
func (z *zone) standsAlone(from, to, rivals int) string {
	if z.inSeries(from, to) {
		return staySeries
	}
	if isItem(firstLine(z.textOf(from))) {
		return stayFramed
	}
	labelled := true
	for i := from; i < to; i++ {
		labelled = labelled && (z.blocks[i].stamp >= clock || isLabelled(z.textOf(i)))
	}
	if labelled {
		return ""
	}
	opening := z.opening()
	if from > opening || slices.ContainsFunc(z.blocks[:to], func(b block) bool { return b.heading }) {
		return stayProse
	}
	return z.opensAlone(opening, to, rivals)
}

// opening returns the first block that is not plainly a stamp, or -1.
func (z *zone) opening() int {
	return slices.IndexFunc(z.blocks, func(b block) bool { return b.stamp < clock })
}

// isLabelled reports whether a label says that all of text is about one request.
// Sentences under "Label: value" may be the start of something else.
func isLabelled(text string) bool {
	if !words().classes(labelOf(text)).has(namesSubject) {
		return false
	}
	first, rest, _ := strings.Cut(text, "\n")
	if first = strings.TrimSpace(first); leadsIn(first) || isHeading(first) || first[0] == '<' {
		return true
	}
	for line := range strings.Lines(rest) {
		if line = strings.TrimSpace(line); line != "" && !isItem(line) && labelOf(line) == "" {
			return false
		}
	}
	return true
}

// opensAlone is standsAlone for unlabelled text with only stamps before it.
func (z *zone) opensAlone(from, to, rivals int) string {
	text, next := strings.TrimSpace(z.text[z.blocks[from].start:z.blocks[to-1].end]), z.blocks[to]
	if len(text) > maxQuestionBytes || !isProse(text) {
		return stayProse
	}
	if !next.heading && hasQuestionMark(firstLine(z.textOf(to))) {
		return stayProse // a fixed question asks about it
	}
	titled := z.opensDocument(to)
	if hasQuestionMark(text) && (!strings.Contains(text, z.gap) || titled || next.heading) {
		return ""
	}
	if len(text) > maxStatementBytes || strings.Contains(text, "\n") {
		return stayProse
	}
	if titled {
		return ""
	}
	if rivals >= 2 && (endsSentence(text) || words().classes(text).has(asks|speaks|namesSubject)) {
		return ""
	}
	return stayProse
}

// isProse reports whether text is only sentences, so that it cannot hold the
// first lines of some code or data that goes on in the next block.
func isProse(text string) bool {
	if !strings.Contains(text, "\n") {
		return true
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && !endsSentence(line) {
			return false
		}
	}
	return true
}

// opensDocument reports whether block i begins with a title or an element.
func (z *zone) opensDocument(i int) bool {
	line, rest, _ := strings.Cut(z.textOf(i), "\n")
	// Without the blank line it may be a comment in a script.
	return strings.HasPrefix(line, "# ") && firstLine(rest) == "" || strings.HasPrefix(line, "<")
}

// inSeries reports whether a label among blocks from up to to also opens a
// block outside them, as with examples, turns of a dialogue or log entries.
func (z *zone) inSeries(from, to int) bool {
	labels := map[string]bool{}
	for i := from; i < to; i++ {
		if label := labelOf(z.textOf(i)); label != "" {
			labels[label] = true
		}
	}
	for i := 0; i < len(z.blocks) && len(labels) > 0; i++ {
		if (i < from || i >= to) && labels[labelOf(z.textOf(i))] {
			return true
		}
	}
	return false
}
