package prefix

import (
	"slices"
	"strings"
	"unicode"
)

// maxBlocks bounds what is learned of one text. The middle of a longer text
// counts as one block.
const maxBlocks = 256

// block is the smallest thing that may move: a paragraph, together with
// whatever cannot be parted from it.
type block struct {
	span
	stamp stamp

	heading bool // it begins with a heading
	list    bool // it holds a list, a table, a quotation or a fence
	// framed is set when something earlier may govern it: a heading, a
	// lead-in or a divider.
	framed bool
	// open is set when text put after it would become part of it.
	open bool

	classes class // valid once scanned
	scanned bool
}

func (b block) isStamp() bool { return b.stamp != noStamp }

// splitter cuts a text into blocks, a line at a time.
type splitter struct {
	text     string
	blocks   []block
	elements []span // those that begin after the last line read
	enclosed int    // where the elements already begun end
	fence    string

	hasFences bool // anywhere in the text

	last          string // the last line that was not blank
	gap           bool   // a blank line came after it
	needsSequel   bool   // it is a heading, a divider or a lead-in
	afterTitle    bool   // it is the title of the whole text
	afterQuestion bool   // it opens the text, and is a question

	indent     int  // of the current block's first line
	afterStamp bool // the current block is only stamps so far
	inProse    bool // it is only sentences and "Label: value" lines so far
	inList     bool // the last paragraph was part of a list
	framed     bool

	pastTop bool // something other than stamps and the title has been read
}

func split(text string) []block {
	s := splitter{text: text, elements: elements(text)}
	s.hasFences = slices.ContainsFunc(fenceMarks, func(mark string) bool { return strings.Contains(text, mark) })
	s.blocks = make([]block, 0, min(2*maxBlocks, 1+strings.Count(text, "\n")))
	at := 0
	for raw := range strings.Lines(text) {
		if line := strings.TrimSpace(raw); line == "" {
			s.gap = true
		} else {
			s.read(line, at, len(raw)-len(strings.TrimLeftFunc(raw, unicode.IsSpace)))
		}
		if at += len(raw); len(s.blocks) == 2*maxBlocks {
			s.mergeMiddle()
		}
	}
	s.mergeMiddle()
	if len(s.blocks) == 0 {
		return nil
	}
	s.blocks[len(s.blocks)-1].open = s.fence != "" || s.enclosed > len(text) || s.needsSequel
	for i := range s.blocks {
		if b := &s.blocks[i]; !b.list && !b.open {
			b.stamp = stampOf(text[b.start:b.end])
		}
	}
	return s.blocks
}

func (s *splitter) read(line string, at, indent int) {
	inside := s.fence != "" || at < s.enclosed
	marked := !inside && !opensWithWord(line)
	heading, item := marked && isHeading(line), marked && isItem(line)
	divides := heading || marked && isRule(line)
	begins := len(s.blocks) == 0 || !inside && s.breaksBefore(line, indent, item)
	if begins {
		s.blocks = append(s.blocks, block{span: span{start: at}, heading: heading, framed: s.framed})
		s.indent = indent
	}
	b := &s.blocks[len(s.blocks)-1]
	b.end = at + indent + len(line)
	for ; len(s.elements) > 0 && s.elements[0].start < b.end; s.elements = s.elements[1:] {
		s.enclosed = max(s.enclosed, s.elements[0].end)
	}
	if s.hasFences {
		s.fence = fenceAfter(s.fence, line)
	}
	introduced := s.gap && s.needsSequel && !s.afterTitle
	s.afterTitle = !s.pastTop && heading && s.isTitle(line, at)
	if !inside {
		s.inList = item || s.inList && (!s.gap || indent > s.indent)
		b.list = b.list || item || s.fence != ""
		s.framed = s.framed || !s.afterTitle && divides || introduced
	}
	s.noteOpening(line, begins, !s.framed && !b.list)
	s.last, s.gap, s.needsSequel = line, false, divides || leadsIn(line)
}

// noteOpening records what lets a line begin a block without a blank line
// before it. Only free text can: what no heading or list governs.
func (s *splitter) noteOpening(line string, begins, free bool) {
	s.afterStamp = free && (begins || s.afterStamp) && stampOf(line) >= clock
	s.inProse = free && (begins || s.inProse) &&
		(s.afterTitle || endsSentence(line) || !begins && !leadsIn(line) && labelOf(line) != "")
	s.afterQuestion = free && !s.pastTop && !s.afterTitle && (strings.HasSuffix(line, "?") || strings.HasSuffix(line, "？"))
	s.pastTop = s.pastTop || !s.afterTitle && stampOf(line) == noStamp
}

// mergeMiddle leaves at most maxBlocks blocks, and those at both ends as they are.
func (s *splitter) mergeMiddle() {
	if surplus := len(s.blocks) - maxBlocks; surplus > 0 {
		const middle = maxBlocks / 2
		s.blocks[middle].end, s.blocks[middle].list = s.blocks[middle+surplus].end, true // it may hold one
		s.blocks = slices.Delete(s.blocks, middle+1, middle+1+surplus)
	}
}

// breaksBefore reports whether line, outside any fence or element, begins a block.
func (s *splitter) breaksBefore(line string, indent int, item bool) bool {
	switch {
	case s.afterTitle:
		return stampOf(line) != noStamp
	case s.needsSequel:
		return false
	case !s.gap && s.afterQuestion:
		return !item && indent <= s.indent && (line[0] < 'a' || line[0] > 'z') && !words().continues(line)
	case !s.gap && s.pastTop && !s.afterStamp:
		return s.stampInterrupts(line, indent)
	case words().continues(line):
		return false
	case !s.gap:
		return s.stampStandsAlone(line) && (!s.pastTop || !item && indent <= s.indent)
	case !s.pastTop:
		return true
	}
	return indent <= s.indent && (!s.inList || !item)
}

// stampInterrupts reports whether line is a stamp between sentences of prose.
// After a line such as "Name: Ana", an id may be part of a record.
func (s *splitter) stampInterrupts(line string, indent int) bool {
	if !s.inProse || indent != s.indent {
		return false
	}
	kind := stampOf(line)
	return kind == clock || kind == identity && endsSentence(s.last)
}

// stampStandsAlone reports whether some stamps end before line, although no
// blank line says so.
func (s *splitter) stampStandsAlone(line string) bool {
	if stampOf(line) != noStamp || isRule(line) || 'a' <= line[0] && line[0] <= 'z' && labelOf(line) == "" {
		return false
	}
	// "Date: …" before "From: …" is the head of a letter.
	return stampOf(s.last) != bareClock || labelOf(line) == "" || isHeading(line)
}

// isTitle reports whether line names the whole text. A stamp under such a
// title is still under it at the text's end.
func (s *splitter) isTitle(line string, at int) bool {
	if len(line) <= maxLabelBytes/2 && words().classes(line) == namesWhole {
		return true // "## Role"
	}
	rest := s.text[at+len(line):]
	return strings.HasPrefix(line, "# ") && !words().classes(line).has(namesSubject|namesExample) &&
		strings.Contains(rest, "\n## ") && !strings.Contains(rest, "\n# ")
}
