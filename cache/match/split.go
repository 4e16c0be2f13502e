package match

import (
	"strconv"
	"strings"
)

// longestQuestion is the most text, in bytes, that is compared by meaning. In
// more than this, the part that matters is too small to move an embedding.
const longestQuestion = 480

// Split finds the question in a message. A short message is all question. In a
// long one, such as a template around retrieved documents, it is one short
// block, and rest encodes all else. Two messages may share an answer only if
// their rests are byte-equal. If ok is false, only exact matches are safe.
func Split(message string) (question, rest string, ok bool) {
	if len(message) <= longestQuestion {
		return message, "", strings.TrimSpace(message) != ""
	}
	start, end := labelledBlock(message)
	if start == end {
		start, end = edgeQuestion(message)
	}
	question = strings.TrimSpace(message[start:end])
	if question == "" || len(question) > longestQuestion {
		return "", "", false
	}
	start += strings.Index(message[start:end], question)
	// The offset says where the question stood.
	return question, strconv.Itoa(start) + ":" + message[:start] + message[start+len(question):], true
}

// labelledBlock finds the line after the last label such as "Question:" or "<query>".
func labelledBlock(message string) (start, end int) {
	offset := 0
	for line := range strings.Lines(message) {
		if n := labelLength(line); n > 0 {
			start = offset + n
		}
		offset += len(line)
	}
	if start == 0 {
		return 0, 0
	}
	block := strings.TrimLeft(message[start:], " *\r\n")
	start = len(message) - len(block)
	block, _, _ = strings.Cut(block, "\n")
	block, _, _ = strings.Cut(block, "</")
	return start, start + len(block)
}

// longestLabel bounds the work done on each line.
const longestLabel = 32

// labelLength returns the length of the label that opens line, or 0.
func labelLength(line string) int {
	opening := head(line, longestLabel)
	name, _, closed := strings.Cut(opening, "：")
	length := len(name) + len("：")
	for _, mark := range []byte(":>") {
		if i := strings.IndexByte(name, mark); i >= 0 {
			name, length, closed = name[:i], i+1, true
		}
	}
	if !closed { // a Markdown heading needs no mark
		if length = len(line); line[0] != '#' || len(line) > len(opening) {
			return 0
		}
	}
	name = strings.ToLower(strings.Trim(name, "<#*[] \r\n"))
	if !lists().labels[strings.ReplaceAll(name, "_", " ")] {
		return 0
	}
	return length
}

// edgeQuestion finds a line or sentence that ends in a question mark and
// closes the message, or else a line that opens it.
func edgeQuestion(message string) (start, end int) {
	text := strings.TrimRight(message, " \r\n")
	if endsInQuestion(text) {
		start = strings.LastIndexByte(text, '\n') + 1
		if len(text)-start > longestQuestion {
			start = lastSentence(text)
		}
		return start, len(text)
	}
	if first, _, _ := strings.Cut(text, "\n"); endsInQuestion(strings.TrimSpace(first)) {
		return 0, len(first)
	}
	return 0, 0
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
