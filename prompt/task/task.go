// Package task tells whether a prompt sets work on the user's text, such as
// translating or classifying it, and does not ask for an answer to it. Every
// word of the text then counts, so only an equal request may share its answer.
package task

import (
	"cmp"
	_ "embed"
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/prompt/words"
)

// The kinds of phrase. words.txt explains each.
const (
	always words.Kinds = 1 << iota
	command
	everyday
	incidental
	edit
	described
	role
	format
	output
	text
	aspect
	reply
	pronoun
	target
	object
	lead
	model
	identity
	ability
	negation
	preposition
	helpDesk
	idiom
	language
	speaks
	chooses
)

//go:embed words.txt
var listText string

var list = words.NewList(listText, map[string]words.Kinds{
	"always": always, "command": command, "everyday": everyday, "incidental": incidental, "edit": edit, "described": described, "role": role,
	"format": format, "output": output, "text": text, "aspect": aspect, "reply": reply, "pronoun": pronoun,
	"target": target, "object": object, "lead": lead, "model": model, "identity": identity, "ability": ability,
	"negation": negation, "preposition": preposition, "help desk": helpDesk, "idiom": idiom,
	"language": language, "speaks": speaks, "chooses": chooses,
})

const (
	// reach is how many words from a verb its object may stand.
	reach = 6
	// edgeBytes is how much is read at each end of a user's long message.
	edgeBytes = 1024
	// quotedBytes is how much of a sentence is returned.
	quotedBytes = 300
)

// InInstructions returns the sentence of a system prompt or template that sets
// a task, or "". A verb about the model's own reply ("translate your answer")
// or about the product ("you can extract statements") sets none.
func InInstructions(instructions string) string {
	var answers bool
	var unlessAnswering string
	for piece := range words.Pieces(instructions) {
		tokens := list.Tag(piece)
		if sentence := find(piece, tokens, func(v verb) bool { return v.instructs(true) }); sentence != "" {
			return sentence
		}
		if answers = answers || words.KindsOf(tokens).Has(helpDesk); !answers && unlessAnswering == "" {
			unlessAnswering = find(piece, tokens, func(v verb) bool { return v.instructs(false) })
			unlessAnswering = cmp.Or(unlessAnswering, implied(piece, tokens))
		}
	}
	if answers {
		return ""
	}
	return unlessAnswering
}

// Signs are what some whole lines of instructions say about a task. Those of a
// longer text are the union of its lines'.
type Signs uint8

const (
	asksForAnswers Signs = 1 << iota
	setsTask
	setsTaskUnlessAnswering
)

// SignsIn reads some whole lines of instructions.
func SignsIn(lines string) (signs Signs) {
	for piece := range words.Pieces(lines) {
		tokens := list.Tag(piece)
		if words.KindsOf(tokens).Has(helpDesk) {
			signs |= asksForAnswers
		}
		if implied(piece, tokens) != "" {
			signs |= setsTaskUnlessAnswering
		}
		find(piece, tokens, func(v verb) bool {
			if v.instructs(true) {
				signs |= setsTask
			} else if v.instructs(false) {
				signs |= setsTaskUnlessAnswering
			}
			return false
		})
	}
	return signs
}

// SetTask reports whether InInstructions finds a task in the text with these signs.
func (s Signs) SetTask() bool { return s&setsTask != 0 || s == setsTaskUnlessAnswering }

// AsksForAnswers reports whether instructions tell the model to answer questions.
func AsksForAnswers(instructions string) bool { return list.In(instructions).Has(helpDesk) }

// InMessage returns the sentence of a user's message that sets a task, or "".
// Of a long message it reads the two ends, where instructions stand.
func InMessage(message string) string {
	if len(message) > 2*edgeBytes {
		message = words.Head(message, edgeBytes) + "\n" + strings.ToValidUTF8(message[len(message)-edgeBytes:], "")
	}
	return cmp.Or(find(message, list.Tag(message), verb.requests), awaitsExample(message))
}

func find(source string, tokens []words.Token, setsTask func(verb) bool) string {
	const nearby = 4 * reach // bounds the work in a sentence without end
	for _, s := range words.Sentences(tokens) {
		for i, t := range s {
			if t.Is(always|command|edit|described|role|format) && setsTask(verb{t, s[max(i-nearby, 0):i], s[i+1 : min(i+nearby, len(s))]}) {
				return quote(source[s[0].Start:s[len(s)-1].End])
			}
		}
	}
	return ""
}

func quote(sentence string) string {
	return strings.Clone(strings.TrimSpace(words.Head(sentence, quotedBytes)))
}

// verb is a listed phrase with the rest of its sentence.
type verb struct {
	words.Token
	before, after []words.Token
}

// requests judges a user's words. A user may well ask how to extract an
// archive, so most verbs count only as orders.
func (v verb) requests() bool {
	switch {
	case v.Is(always):
		return true
	case v.Is(command):
		return v.isOrder()
	case v.Is(edit):
		quotes := slices.ContainsFunc(first(v.after, 2*reach), func(t words.Token) bool { return t.Text == ":" || t.Text == `"` })
		return v.isOrder() && (quotes || v.object().Has(text|aspect))
	}
	return false
}

// instructs judges an application's words. In a prompt that also tells the
// model to answer questions, a verb needs more to set a task.
func (v verb) instructs(answers bool) bool {
	if v.isForbidden() || v.isAboutProduct() {
		return false
	}
	if v.Is(format) {
		return !answers || v.isBeside(output)
	}
	if v.Is(role) && (!answers || v.namesModel()) {
		return v.object() != reply
	}
	if !v.Is(always | command | edit | described) {
		return false
	}
	switch object := v.object(); {
	case object == reply:
		return false
	case v.Is(edit):
		return object == text && (!answers || v.isOrder()) || !answers && (object == aspect || v.isOrder() && !v.Is(everyday))
	case object == text || !answers:
		return true
	case v.isBeside(incidental):
		return false
	case v.Is(described):
		return object == target
	default:
		return v.isOrder() && (object == target || !v.Is(everyday))
	}
}

// object says what the verb works on: text, an aspect of it, the model's
// reply, or something else (0). It is target where none is named, as in
// "Translate into French", which leaves only the user's text.
func (v verb) object() words.Kinds {
	if v.Shape == words.Character { // the object comes first
		if found := lastNoun(v.before); found != 0 || words.KindsOf(v.before).Has(object) {
			return found
		}
	}
	for i, t := range first(v.after, reach) {
		switch {
		case t.Is(text | aspect | reply):
			return nounKind(t)
		case i == 0 && t.Is(pronoun) && !words.KindsOf(first(v.after, 3)).Has(text):
			if noun := lastNoun(v.before); noun != 0 || v.Is(edit) {
				return noun
			}
			return text
		case i == 0 && (t.Is(target) || t.Shape == words.Mark):
			return target
		}
	}
	if len(v.after) == 0 || v.Shape == words.Character {
		return target
	}
	return 0
}

func lastNoun(tokens []words.Token) words.Kinds {
	for _, t := range slices.Backward(tokens) {
		if t.Is(text | aspect | reply) {
			return nounKind(t)
		}
	}
	return 0
}

func nounKind(t words.Token) words.Kinds { return t.Kinds & (text | aspect | reply) }

func (v verb) isBeside(kinds words.Kinds) bool {
	return (words.KindsOf(v.before) | words.KindsOf(v.after)).Has(kinds)
}

// isOrder reports whether the verb opens its clause or follows "you".
func (v verb) isOrder() bool {
	if v.Shape == words.Character || len(v.before) == 0 {
		return true
	}
	last := v.before[len(v.before)-1]
	return last.Is(lead|model) || last.Shape != words.Word && last.Text != "'"
}

func (v verb) isForbidden() bool {
	if v.Shape == words.Character && words.KindsOf(first(v.after, 2)).Has(negation) {
		return true
	}
	// "Never translate, summarise or rewrite" forbids all three.
	for n := len(v.before); n > 1 && (v.before[n-1].Text == "or" || v.before[n-1].Text == ",") && v.before[n-2].Is(command|edit); n -= 2 {
		v.before = v.before[:n-2]
	}
	return words.KindsOf(v.clause(2)).Has(negation)
}

// isAboutProduct finds "customers can translate" and "how to extract". After
// "you can", only the user's text as the object makes a task.
func (v verb) isAboutProduct() bool {
	near := words.KindsOf(v.clause(reach))
	if v.Shape == words.Character {
		near = words.KindsOf(first(v.after, 2))
	}
	return near.Has(ability) && (!near.Has(model) || v.object() != text)
}

// namesModel finds "you are a translator", but not "you are the assistant of a
// translation agency".
func (v verb) namesModel() bool {
	for _, t := range slices.Backward(v.clause(reach)) {
		if t.Is(identity | preposition) {
			return t.Is(identity)
		}
	}
	return false
}

// clause returns up to n tokens before the verb, back to a comma or its like.
func (v verb) clause(n int) []words.Token {
	start := len(v.before)
	for start > 0 && len(v.before)-start < n && !strings.Contains(",;:、，", v.before[start-1].Text) {
		start--
	}
	return v.before[start:]
}

func first(tokens []words.Token, n int) []words.Token { return tokens[:min(n, len(tokens))] }
