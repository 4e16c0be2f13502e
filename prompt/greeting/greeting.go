// Package greeting finds the opening turns of a chat that carry no content,
// such as "hi" and "Hello! How can I help?".
package greeting

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/prompt/words"
)

// The kinds of phrase. words.txt explains each.
const (
	greeting words.Kinds = 1 << iota
	foreign
	offer
	subject
	recall
)

//go:embed words.txt
var listText string

var list = words.NewList(listText, map[string]words.Kinds{"greeting": greeting, "foreign": foreign, "offer": offer, "subject": subject, "recall": recall})

// longestTurn is the most bytes of JSON that a greeting takes.
const longestTurn = 600

// Without returns the messages without their opening pleasantries. The last
// message holds the question, and always stays.
func Without(messages []llm.Message, question string) []llm.Message {
	first := slices.IndexFunc(messages, func(m llm.Message) bool { return m.Role != llm.System })
	end := max(first, 0)
	for end < len(messages)-1 && isPleasantry(messages[end], messages[:max(first, 0)]) {
		end++
	}
	if end <= first || first < 0 || end == len(messages)-1 && needsEarlierTurns(question) {
		return messages
	}
	isForeign := func(m llm.Message) bool { return list.In(m.Text()).Has(foreign) }
	if showsNoLanguage(question) && slices.ContainsFunc(messages[first:end], isForeign) {
		return messages
	}
	return slices.Concat(messages[:first], messages[end:])
}

// needsEarlierTurns reports whether a question is about the earlier turns, or is so
// short that it may be a reply to them: "yes", "and you?".
func needsEarlierTurns(question string) bool {
	tokens := list.Tag(question)
	return words.KindsOf(tokens).Has(recall) || len(words.TermsOf(question)) == 0 ||
		!slices.ContainsFunc(tokens, func(t words.Token) bool { return t.Shape != words.Mark && t.Kinds == 0 })
}

// showsNoLanguage finds a few Latin words without grammar, such as "reset
// password". The model answers those in the greeting's language.
func showsNoLanguage(question string) bool {
	const mostWords = 3
	tokens := slices.DeleteFunc(words.Split(question), func(t words.Token) bool { return t.Shape == words.Mark })
	return len(tokens) <= mostWords && len(words.TermsOf(question)) == len(tokens)
}

func isPleasantry(m llm.Message, system []llm.Message) bool {
	allowed := map[llm.Role]words.Kinds{llm.User: greeting | foreign, llm.Assistant: greeting | foreign | offer}[m.Role]
	if allowed == 0 || len(m.Parts) != 1 || m.Parts[0].Kind != llm.Text || len(m.Parts[0].Literal) > longestTurn || gjson.GetBytes(m.Raw, "name").Exists() {
		return false
	}
	tokens := list.Tag(m.Text())
	for i, t := range tokens {
		switch {
		case t.Is(allowed):
		case t.Shape == words.Mark && strings.Contains(harmless, t.Text):
		case m.Role == llm.Assistant && t.Capital && i > 0 && !tokens[i-1].EndsSentence() && isNamedIn(system, t.Text):
		case m.Role == llm.Assistant && offersHelpWith(tokens[:i]) && (t.Text == "account" || isNamedIn(system, t.Text)):
		case m.Role == llm.Assistant && i > 1 && t.Text == "s" && tokens[i-1].Text == "'":
		default:
			return false
		}
	}
	return true
}

// offersHelpWith reports whether the next word says what the model can help
// with, as "banking" does in "How can I help with your banking?".
func offersHelpWith(before []words.Token) bool {
	const reach = 4
	for _, t := range slices.Backward(before[max(len(before)-reach, 0):]) {
		if t.Is(subject) || t.Shape == words.Mark {
			return t.Is(subject)
		}
	}
	return false
}

// harmless are the marks that say nothing. Most emoji do say something.
const harmless = "\n.,!?¡¿'-–—~:)*。、！？，～〜…👋🙂😊😀😃😄🙏☺\uFE0F"

// isNamedIn finds a word of the system prompt, such as the application's name.
func isNamedIn(system []llm.Message, word string) bool {
	for _, m := range system {
		for piece := range words.Pieces(m.Text()) {
			if slices.ContainsFunc(words.Split(piece), func(t words.Token) bool { return t.Text == word }) {
				return true
			}
		}
	}
	return false
}
