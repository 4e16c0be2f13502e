package cache

import (
	"slices"
	"strings"
	"unicode"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/prompt/template"
	"github.com/reprise-proxy/reprise/prompt/words"
)

// contextBytes is how much of a name or a system prompt a Context keeps.
const contextBytes = 160

// Context tells an operator where an entry's question was asked. No key depends on it.
type Context struct {
	User      string `json:"user,omitzero"`
	Namespace string `json:"namespace,omitzero"`
	// System is the start of the system prompt, without retrieved passages.
	System string `json:"system,omitzero"`
	// Opening says that an FAQ could have answered the question.
	Opening bool `json:"opening,omitzero"`
}

func (q *Query) describe() Context {
	c := Context{User: strings.Clone(words.Head(q.Request.User, contextBytes)), Namespace: q.Scope.Namespace, Opening: q.subject.opening}
	req := q.subject.template
	if req == nil {
		req = q.Request
	}
	if len(req.Messages) > 0 && req.Messages[0].Role == llm.System {
		start := words.Head(strings.TrimSpace(req.Messages[0].Text()), contextBytes)
		if q.subject.template == nil { // passages may follow
			start, _, _ = strings.Cut(start, "\n")
		}
		c.System = strings.Clone(strings.Map(func(r rune) rune {
			if unicode.Is(unicode.Noncharacter_Code_Point, r) { // where passages or a clock stood
				return '…'
			}
			return r
		}, start))
	}
	return c
}

// opensConversation reports whether a prompt is a first question in plain text,
// which a reply in plain text may answer. Pleasantries and passages may surround it.
func opensConversation(prompt template.Prompt) bool {
	messages := prompt.Context.Messages
	last, retrieved := messages[len(messages)-1], len(prompt.Passages) > 0
	earlier := slices.ContainsFunc(messages[:len(messages)-1], func(m llm.Message) bool {
		return m.Role != llm.System && (!retrieved || m.Role != llm.User)
	})
	plain := !slices.ContainsFunc(last.Parts, func(p llm.Part) bool { return p.Kind != llm.Text })
	return !earlier && plain && (retrieved || prompt.Rest == "" && len(last.Parts) == 1) && !prompt.Context.NeedsMoreThanText()
}
