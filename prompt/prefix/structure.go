package prefix

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/llm"
)

// Only structure permits a move: a stamp, a label or a tag, or a question
// straight before a document. The functions named why… return one of these
// reasons for a block to stay, or "" if it may move.
const (
	stayFreeText  = "it is free text, with no label or tag"
	stayFramed    = "it belongs to a heading, lead-in, list or example"
	staySeries    = "it is one of a series"
	stayRemark    = "the remark after it may be about it"
	stayOpenEnd   = "the text's last block would take it in"
	stayPointer   = "text points by position"
	stayData      = "the text is data for a task"
	stayTooLittle = "too few tokens would be gained"
)

const (
	maxQuestionBytes = 1500
	maxRequestBytes  = 400 // of a question without a question mark
	minDocumentBytes = 256
)

// note gives a reason to the blocks that have none yet.
func note(notes []string, reason string) {
	for i := range notes {
		notes[i] = cmp.Or(notes[i], reason)
	}
}

// whyNotMovable judges the blocks from up to to, which have text after them.
func (z *zone) whyNotMovable(from, to int) string {
	if reason := z.whyAttached(from, to); reason != "" {
		return reason
	}
	labelled := true
	for i := from; i < to; i++ {
		labelled = labelled && (z.blocks[i].stamp >= clock || isLabelled(z.textOf(i)))
	}
	switch {
	case z.role() == llm.User && from > 1:
		return stayFreeText // deep in a user's document, a label is part of it
	case z.inSeries(from, to):
		return staySeries
	case isItem(firstLine(z.textOf(from))):
		return stayFramed
	case !labelled && !z.isQuestionBeforeDocument(to-1):
		return stayFreeText
	case hasQuestionMark(z.textOf(to-1)) && isRemark(firstLine(z.textOf(to))):
		return stayRemark
	}
	return ""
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

// isRemark reports whether the line is one short sentence.
func isRemark(line string) bool {
	return len(line) <= maxLabelBytes && endsSentence(line) && labelOf(line) == ""
}

// opening returns the first block that is not plainly a stamp, or -1.
func (z *zone) opening() int {
	return slices.IndexFunc(z.blocks, func(b block) bool { return b.stamp < clock })
}

// isQuestionBeforeDocument reports whether block i is one line that opens a
// user's message, with nothing between it and a titled or tagged document.
func (z *zone) isQuestionBeforeDocument(i int) bool {
	text, limit := z.textOf(i), maxRequestBytes
	if hasQuestionMark(text) {
		limit = maxQuestionBytes
	}
	return z.role() == llm.User && i == z.opening() && !z.blocks[i].heading &&
		len(text) <= limit && !strings.Contains(text, "\n") && z.opensDocument(i+1)
}

// opensDocument reports whether block i begins with a title, or with an element
// that is more than a note on top of free text.
func (z *zone) opensDocument(i int) bool {
	text := z.textOf(i)
	if text[0] == '<' {
		spans := elements(text)
		name, _, _ := readTag(text)
		return name != "" && (len(spans) > 0 && spans[0].start == 0 && spans[0].size() >= minDocumentBytes ||
			strings.HasSuffix(z.textOf(len(z.blocks)-1), "</"+name+">"))
	}
	title, rest, _ := strings.Cut(text, "\n")
	if title = strings.TrimSpace(title); text[0] != '#' || !isHeading(title) || endsSentence(title) {
		return false
	}
	// Before a line of any other kind, it may be a comment in a script.
	next, _, _ := strings.Cut(rest, "\n")
	next = strings.TrimSpace(next)
	return next == "" || endsSentence(next) || isHeading(next) || isItem(next)
}

// whyAttached says why the blocks from up to to cannot be lifted from their place.
func (z *zone) whyAttached(from, to int) string {
	if from > 0 && (to < len(z.blocks) && z.blocks[from-1].list && z.blocks[to].list || z.isCaption(from-1)) {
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
