// Package volatile masks values that change with every request, such as a
// clock, and tells when a question or an answer depends on them.
package volatile

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/prompt/words"
)

// Kinds is a set of the kinds of value that can be masked.
type Kinds uint8

// The kinds of value.
const (
	Clock Kinds = 1 << iota
	RequestID
)

// UnmarshalText reads a list such as "clock, request-id", or "none".
func (k *Kinds) UnmarshalText(text []byte) error {
	*k = 0
	for _, name := range strings.Fields(strings.ReplaceAll(strings.ToLower(string(text)), ",", " ")) {
		switch name {
		case "clock":
			*k |= Clock
		case "request-id":
			*k |= RequestID
		case "none":
		default:
			return fmt.Errorf("%q is not clock, request-id or none", name)
		}
	}
	return nil
}

// The kinds of phrase. The two lists explain each.
const (
	now words.Kinds = 1 << iota
	scene
	label
	glue
	person
	joint
	requestID
	asksTime
	timely
	tellsTime
	relative
	verdict
	howTo
	quotes
	present
)

var (
	//go:embed prompt.txt
	promptText string
	//go:embed dependence.txt
	dependenceText string

	kindNames = map[string]words.Kinds{
		"now": now, "scene": scene, "label": label, "glue": glue, "person": person, "joint": joint, "request id": requestID,
		"asks time": asksTime, "timely": timely, "tells time": tellsTime, "relative": relative, "verdict": verdict, "how to": howTo,
		"quotes": quotes, "present": present,
	}
	promptWords     = words.NewList(promptText, kindNames)
	dependenceWords = words.NewList(dependenceText, kindNames)
)

// Value is a value that was found in a text.
type Value struct {
	Kind       Kinds
	Text       string
	start, end int
	// unannounced says that no word calls it the present, so it may be a record's date.
	unannounced bool
}

// edgeBytes is how much is read at each end of a long text.
const edgeBytes = 16 << 10

// Mask returns text with a mark in place of each value of those kinds, and the
// values. All the words around a value stay.
func Mask(text string, kinds Kinds) (string, []Value) {
	if kinds == 0 {
		return text, nil
	}
	if len(text) > 2*edgeBytes { // a clock stands near an end
		head, values := Mask(text[:edgeBytes], kinds)
		tail, more := Mask(text[len(text)-edgeBytes:], kinds)
		return head + text[edgeBytes:len(text)-edgeBytes] + tail, append(values, more...)
	}
	tokens := promptWords.Tag(text)
	var values []Value
	if kinds&RequestID != 0 {
		values = findIDs(text, tokens)
	}
	if kinds&Clock != 0 {
		values = append(values, findClocks(text, tokens)...)
	}
	slices.SortFunc(values, func(a, b Value) int { return a.start - b.start })
	var masked strings.Builder
	from := 0
	for _, v := range values {
		if v.start >= from {
			masked.WriteString(text[from:v.start])
			masked.WriteString(Mark)
			from = v.end
		}
	}
	return masked.String() + text[from:], values
}

// Mark stands for a value. It is a character that Unicode keeps for a program's own use.
const Mark = "\uFDD0"

var idValue = regexp.MustCompile(`^(?:[ \t"'*:=：#>\x60]|is\b|は)*([A-Za-z0-9][\w-]{2,127})`)

func findIDs(text string, tokens []words.Token) (values []Value) {
	const shortestWithoutDigit, longestID = 16, 160
	for i, t := range tokens {
		// A word before it makes it something else's: "refund request id".
		qualified := i > 0 && tokens[i-1].Shape == words.Word && !tokens[i-1].Is(glue|now) && strings.Contains(text[t.Start:t.End], " ")
		if !t.Is(requestID) || qualified {
			continue
		}
		if at := idValue.FindStringSubmatchIndex(words.Head(text[t.End:], longestID)); at != nil {
			start, end := t.End+at[2], t.End+at[3]
			id := text[start:end]
			if strings.ContainsAny(id, "0123456789") || len(id) >= shortestWithoutDigit || strings.ContainsAny(text[t.End:start], ":=") && strings.Trim(id, "abcdef-") == "" {
				values = append(values, Value{Kind: RequestID, Text: id, start: start, end: end})
			}
		}
	}
	return values
}

// Matter returns the kinds of value that a question asks about. They must not be masked.
func Matter(question string) (kinds Kinds) {
	tokens := dependenceWords.Tag(ends(question))
	found := words.KindsOf(tokens)
	if found.Has(asksTime) || asksAboutPresent(tokens) || holdsDate(question) {
		kinds |= Clock
	}
	if found.Has(requestID) {
		kinds |= RequestID
	}
	return kinds
}

// asksAboutPresent finds "Is the pool busy today?", but not "What do I do now?".
// In a longer message such a word mostly belongs to the user's story.
func asksAboutPresent(question []words.Token) bool {
	const mostTokens = 10
	if len(question) == 0 || len(question) > mostTokens {
		return false
	}
	kinds, last := words.KindsOf(question), question[len(question)-1].Text
	return kinds.Has(present) && !kinds.Has(howTo) && (last == "?" || last == "？")
}

// Shaped reports whether an answer repeats one of the values, or seems to have
// been worked out from one. prompt is the rest of what the model read: a time
// that stands there, such as an opening hour, is not the clock's.
func Shaped(values []Value, question, answer string, prompt string) bool {
	const idPrefix = 8
	lower := strings.ToLower(answer)
	var clocks []string
	announced := false
	for _, v := range values {
		if v.Kind == Clock {
			clocks, announced = append(clocks, strings.ToLower(v.Text)), announced || !v.unannounced
		}
		if v.Kind == RequestID && strings.Contains(lower, strings.ToLower(words.Head(v.Text, idPrefix))) ||
			strings.ContainsAny(v.Text, ":-/") && strings.Contains(answer, v.Text) {
			return true
		}
	}
	return len(clocks) > 0 && followsClock(strings.Join(clocks, " "), announced, question, answer, prompt)
}

func followsClock(clock string, announced bool, question, answer, prompt string) bool {
	const verdictBytes, bareBytes = 30, 60 // "Until five.", "No, everyone has gone home."
	tokens := dependenceWords.Tag(answer)
	said, asked := words.KindsOf(tokens), dependenceWords.In(ends(question))
	isTimely := asked.Has(timely) && !asked.Has(howTo)
	if said.Has(tellsTime) || isTimely && (said.Has(relative) || len(answer) < verdictBytes) {
		return true
	}
	// A verdict may come from the clock and show no sign of it. One that gives its
	// reasons is trusted, unless there is a date that it may have been compared with.
	if len(tokens) > 0 && tokens[0].Is(verdict) && (len(answer) < bareBytes || isTimely && len(answer) < 2*bareBytes || !announced || holdsDate(prompt)) {
		return true
	}
	prompt = strings.ToLower(prompt)
	for moment, after := range moments(answer) {
		switch moment = strings.ToLower(moment); {
		case strings.HasPrefix(after, "'s") || strings.HasPrefix(after, "’s"): // "Friday's rate" is any Friday's
		case isTimely || strings.Contains(clock, moment):
			return true
		case !strings.Contains(prompt, moment):
			return true
		}
	}
	return false
}
