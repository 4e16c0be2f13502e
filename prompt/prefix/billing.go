package prefix

import (
	"slices"

	"github.com/reprise-proxy/reprise/llm"
)

// withoutBillingHeader removes the line with which Claude Code opens its system
// prompt, or returns req if there is none. The line is new in every request.
// Anthropic reads it as a header; to any other provider it is the prompt's first
// words, and no prefix would ever be cached.
func withoutBillingHeader(req *llm.Request) *llm.Request {
	first := req.Messages[0]
	if first.Role != llm.System || len(first.Parts) == 0 || first.Parts[0].Kind != llm.Text {
		return req
	}
	rest := llm.WithoutBillingHeader(first.Parts[0].Literal)
	if len(rest) == len(first.Parts[0].Literal) {
		return req
	}
	first.Parts, first.Edited = slices.Clone(first.Parts), true
	if first.Parts[0].Literal = rest; string(rest) == `""` {
		first.Parts = first.Parts[1:]
	}
	edited := *req
	if edited.Messages = req.Messages[1:]; len(first.Parts) > 0 {
		edited.Messages = slices.Concat([]llm.Message{first}, edited.Messages)
	}
	return &edited
}
