package passages

import (
	"slices"
	"strconv"
	"strings"

	"github.com/reprise-proxy/reprise/prompt/words"
)

// longestQuestion is the most text, in bytes, that is compared by meaning. In
// more than this, the part that matters is too small to move an embedding.
const longestQuestion = 480

// Question finds the question in a message without passages. A short message
// is all question. In a long one it is one short block, and rest encodes all
// else. Two messages may share an answer only if their rests are equal. If ok
// is false, only exact matches are safe.
//
// Stored partitions are made from rest, so its form must not change.
func Question(message string) (question, rest string, ok bool) {
	if len(message) <= longestQuestion {
		return message, "", strings.TrimSpace(message) != ""
	}
	const labelledBytes = 256 << 10
	at, found := labelled(message, linesOf(message, max(len(message)-labelledBytes, 0), len(message)), labelsQuestion|speaker)
	if !found {
		at = atEdge(message)
	}
	question, before, after, ok := cut(message, at)
	return question, join(before, after), ok
}

// QuestionBeside is Question for a message whose passages have been taken
// out. They stood at the offset gap.
func QuestionBeside(template string, gap int) (question, rest string, ok bool) {
	if isTooLong(template) {
		return "", "", false
	}
	question, before, after, ok := cut(template, locate(template, gap))
	return question, join(WithoutQuestion(before, question), after), ok
}

// join encodes the text around a question, and where the question stood.
func join(before, after string) string { return strconv.Itoa(len(before)) + ":" + before + after }

// WithoutQuestion takes out the copy of the question that a template holds
// under a label, as in <user_query>.
func WithoutQuestion(template, question string) string {
	if !strings.Contains(template, question) {
		return template
	}
	if at, ok := labelled(template, linesOf(template, 0, len(template)), labelsQuestion); ok && strings.TrimSpace(template[at.start:at.end]) == strings.TrimSpace(question) {
		return template[:at.start] + template[at.end:]
	}
	return template
}

// place is where a question stands, and where its label does.
type place struct{ label, start, end int }

func cut(message string, at place) (question, before, after string, ok bool) {
	question = strings.TrimSpace(message[at.start:at.end])
	if question == "" || len(question) > longestQuestion {
		return "", "", "", false
	}
	start := at.start + strings.Index(message[at.start:at.end], question)
	return question, message[:start], message[start+len(question):], true
}

// locate finds the question in a message whose passages start at from.
func locate(message string, from int) place {
	lines := slices.DeleteFunc(linesOf(message, 0, len(message)), func(l span) bool { return l.text == "" || isRule(l.text) })
	if len(lines) == 0 {
		return place{}
	}
	wholeLine := func(l span) place { return place{l.start, l.start, l.end()} }
	last := lines[len(lines)-1]
	_, length := labelOf(last.text)
	cued := length == len(last.text) && len(lines) > 1 // it ends "Answer:"
	if cued {
		last = lines[len(lines)-2]
	}
	isAfter := last.start >= from && last.text[0] != '<'
	if at, ok := labelled(message, lines, labelsQuestion); ok && (at.end >= last.start || !isAfter || !endsInQuestion(last.text)) {
		if at.end >= last.start || !strings.Contains(last.text, strings.TrimSpace(message[at.start:at.end])) {
			return at
		}
	}
	if name, length := labelOf(last.text); isAfter && 0 < length && length < len(last.text) && (cued || isOnly(name, speaker, 0)) {
		return place{last.start, last.start + length, last.end()}
	}
	if first := lines[0]; first.end() <= from && (!isAfter || endsInQuestion(first.text) && !endsInQuestion(last.text)) {
		return wholeLine(first)
	}
	if last.start < from || speaksToModel(last.text) {
		return place{}
	}
	return wholeLine(last)
}

// speaksToModel finds a closing line such as "Keep it short." Were it taken
// for the question, the real one above it would be taken for a passage.
func speaksToModel(line string) bool {
	return !endsInQuestion(line) && (isOrder(line) || opensWith(line, imperative) && !list.In(line).Has(asker))
}

// labelled finds the line after the last label such as "Question:" or "<query>".
func labelled(message string, lines []span, kinds words.Kinds) (place, bool) {
	for _, line := range slices.Backward(lines) {
		if length := questionLabel(line.text, kinds); length > 0 {
			block := strings.TrimLeft(message[line.start+length:], " *\r\n")
			start := len(message) - len(block)
			block, _, _ = strings.Cut(block, "\n")
			block, _, _ = strings.Cut(block, "</")
			return place{line.start, start, start + len(block)}, block != ""
		}
	}
	return place{}, false
}

// questionLabel returns the length of the label that opens a line, or 0.
func questionLabel(line string, kinds words.Kinds) int {
	name, length := labelOf(line)
	if tagged, _, ok := strings.Cut(words.Head(line, labelBytes), ">"); ok && line[0] == '<' {
		name, length = tagged[1:], len(tagged)+1
	}
	if length == 0 {
		return 0
	}
	if tokens := list.Tag(name); len(tokens) != 1 || !tokens[0].Is(kinds) {
		return 0
	}
	return length
}

// atEdge finds a line or sentence that ends in a question mark and closes the
// message, or else a line that opens it.
func atEdge(message string) place {
	text := strings.TrimRight(message, " \r\n")
	if endsInQuestion(text) {
		start := strings.LastIndexByte(text, '\n') + 1
		if len(text)-start > longestQuestion {
			start = lastSentence(text)
		}
		return place{start, start, len(text)}
	}
	if first, _, _ := strings.Cut(text, "\n"); endsInQuestion(strings.TrimSpace(first)) {
		return place{end: len(first)}
	}
	return place{}
}

// lastSentence returns where the last sentence of text starts.
func lastSentence(text string) int {
	for start := len(text); start >= 2; start-- {
		if mark := text[start-2]; text[start-1] == ' ' && (mark == '.' || mark == '!' || mark == ':') || strings.HasSuffix(text[:start], "。") {
			return start
		}
	}
	return 0
}

func endsInQuestion(text string) bool {
	return strings.HasSuffix(text, "?") || strings.HasSuffix(text, "？") || strings.HasSuffix(text, "か。")
}
