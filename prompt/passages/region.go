package passages

import (
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/prompt/words"
)

// Region is the part of a text that holds passages. All else is template.
type Region struct {
	Start, End int
	Passages   []Passage
}

// span is a line or a paragraph, without the space around it.
type span struct {
	text  string
	start int
}

func (s span) end() int { return s.start + len(s.text) }

func linesOf(text string, from, to int) []span {
	lines := make([]span, 0, strings.Count(text[from:to], "\n")+1)
	for line := range strings.Lines(text[from:to]) {
		start, end := 0, len(line)
		for start < end && line[start] <= ' ' {
			start++
		}
		for start < end && line[end-1] <= ' ' {
			end--
		}
		lines = append(lines, span{line[start:end], from + start})
		from += len(line)
	}
	return lines
}

// Find returns the region of a text that is marked as retrieved: by elements,
// by rules, by a label, by numbers, or by a sentence that announces it. It has
// no Passages if there is none. asks says that the text also holds the user's
// question, which is then kept out of the region.
func Find(text string, asks bool) Region {
	if isTooLong(text) {
		return Region{}
	}
	if region := findElements(text); len(region.Passages) > 0 {
		return region
	}
	lines := linesOf(text, 0, len(text))
	inside, closed := betweenRules(text, lines, asks)
	if inside == nil {
		inside = afterLabel(lines)
	}
	if inside == nil {
		inside = afterAnnouncement(lines)
	}
	if len(inside) > 0 && !closed {
		inside = beforeTemplate(text, inside, asks)
	}
	region := divide(text, inside, closed)
	// A numbered mark after the last passage goes with it.
	if after := strings.TrimLeft(text[region.End:], "\r\n"); len(region.Passages) > 0 {
		if line, _, _ := strings.Cut(after, "\n"); isEndMark(line) {
			region.End = len(text) - len(after) + len(line)
		}
	}
	return region
}

func isTooLong(text string) bool {
	const mostLines = 32 * Most
	return len(text) > MostBytes || strings.Count(text, "\n") > mostLines
}

// isRule reports whether a line is one mark repeated, as "-----" is.
func isRule(line string) bool {
	return line == "```json" || len(line) >= 3 && strings.IndexByte("-=*_~#`\"'", line[0]) >= 0 && strings.Trim(line, line[:1]) == ""
}

// leadInBytes is how much of the text before a region may say what it holds.
const leadInBytes = 600

// betweenRules returns the lines after a rule that announces passages. They
// are closed if just one more rule of that kind follows.
func betweenRules(text string, lines []span, asks bool) (inside []span, closed bool) {
	const longRule, mostTried = 8, 8
	from, tried := 0, 0
	for i, line := range lines {
		if !isRule(line.text) {
			continue
		}
		if tried++; tried > mostTried {
			break
		}
		var later []int
		for j := i + 1; j < len(lines); j++ {
			if lines[j].text == strings.TrimSuffix(line.text, "json") {
				later = append(later, j)
			}
		}
		leadIn := strings.TrimSpace(text[max(from, line.start-leadInBytes):line.start])
		if at := strings.LastIndex(leadIn, "\n\n"); at >= 0 {
			leadIn = leadIn[at:]
		}
		announced := list.In(leadIn).Has(retrieved)
		if len(later) == 1 && (announced || asks && len(line.text) >= longRule) {
			return lines[i+1 : later[0]], true
		}
		// A rule under a label's first passage only parts it from the second.
		if announced && afterLabel(lines[:i]) == nil {
			return lines[i+1:], false
		}
		from = line.end()
	}
	return nil, false
}

// afterLabel returns what follows "Context:" or "## Sources", or starts at "[1]".
// It returns nil if nothing does.
func afterLabel(lines []span) []span {
	for i, line := range lines {
		if isNumbered(line.text) {
			return lines[i:]
		}
		name, length := labelOf(line.text)
		if length == 0 || !isOnly(name, retrieved, qualifier) {
			continue
		}
		rest := strings.TrimLeft(line.text[length:], " *")
		heads := func(l span) bool { return strings.HasPrefix(l.text, line.text[:length]) }
		switch {
		case slices.ContainsFunc(lines[i+1:], heads) && rest != "": // "Source: fees.md" heads each passage
			return lines[i:]
		case rest != "":
			return append([]span{{rest, line.end() - len(rest)}}, lines[i+1:]...)
		case slices.ContainsFunc(lines[i+1:], func(l span) bool { return l.text != "" }):
			return lines[i+1:]
		}
	}
	return nil
}

// afterAnnouncement returns what follows a line such as "Here are the
// documents:", or a paragraph such as "Use the following context."
func afterAnnouncement(lines []span) []span {
	const mostRead = 40
	for i, line := range lines {
		if endsInColon(line.text) && list.In(words.Head(line.text, leadInBytes)).Has(retrieved) {
			return lines[i+1:]
		}
	}
	var kinds words.Kinds
	for i, line := range lines[:min(len(lines), mostRead)] {
		switch {
		case line.text != "":
			kinds |= list.In(words.Head(line.text, leadInBytes))
		case kinds.Has(retrieved) && kinds.Has(forward):
			return lines[i:]
		default:
			kinds = 0
		}
	}
	return nil
}

func endsInColon(line string) bool {
	return strings.HasSuffix(line, ":") || strings.HasSuffix(line, "：")
}

// beforeTemplate ends a region that nothing closes: at the question, or at the
// label of another part of the template.
func beforeTemplate(text string, lines []span, asks bool) []span {
	const lastLines = 4
	at, _ := labelled(text, lines[max(len(lines)-lastLines, 0):], labelsQuestion)
	if asks {
		at = locate(text, lines[0].start)
	} else if after := strings.TrimSpace(text[at.end:]); after != "" && !endsInColon(after) {
		at = place{} // an FAQ's, with its answer
	}
	if at.start >= lines[0].start && at.start < at.end {
		lines = lines[:max(slices.IndexFunc(lines, func(l span) bool { return l.end() > at.label }), 0)]
	}
	for i, line := range slices.Backward(lines) {
		if isEndMark(line.text) && !strings.ContainsAny(line.text, "0123456789") {
			return lines[:i]
		}
	}
	for i, line := range lines {
		if len(line.text) > labelBytes {
			continue
		}
		if name, length := labelOf(line.text); length > 0 && length >= len(strings.TrimRight(line.text, "*")) && namesSection(name) {
			return lines[:i]
		}
	}
	return lines
}

// namesSection finds "Chat history" and "Rules", but not "Rules for refunds".
func namesSection(name string) bool {
	tokens := list.Tag(name)
	return len(tokens) > 0 && len(tokens) <= 3 && (tokens[len(tokens)-1].Is(section) || tokens[0].Is(asker))
}

// labelBytes is the most that a label takes, with its marks.
const labelBytes = 40

// labelOf returns the name in a line that opens "Name:", or is "# Name",
// "[Name]" or "--- Name ---", and the label's length with its marks, or 0.
func labelOf(line string) (name string, length int) {
	const marks = "#*[]【】-= "
	opening := words.Head(line, labelBytes)
	if name, _, ok := strings.Cut(opening, ":"); ok {
		return strings.Trim(name, marks), len(name) + 1
	}
	if name, _, ok := strings.Cut(opening, "："); ok {
		return strings.Trim(name, marks), len(name) + len("：")
	}
	if name := strings.TrimLeft(opening, marks); len(opening) == len(line) && (len(name) < len(line) || strings.HasPrefix(line, "START ") || strings.HasPrefix(line, "BEGIN ")) {
		return strings.TrimRight(name, marks), len(line)
	}
	return "", 0
}

// isOnly reports whether name has a word of one kind, and otherwise only words that may go with it.
func isOnly(name string, kind, beside words.Kinds) bool {
	tokens := list.Tag(name)
	return words.KindsOf(tokens).Has(kind) && !slices.ContainsFunc(tokens, func(t words.Token) bool { return !t.Is(kind | beside) })
}
