package budget

import (
	"slices"

	"github.com/reprise-proxy/reprise/llm"
)

func hasReasoning(m llm.Message) bool { return m.Has(llm.Reasoning) }

// WithoutReasoning returns messages without their Reasoning parts, and without
// the messages that held nothing else.
func WithoutReasoning(messages []llm.Message) []llm.Message {
	kept := make([]llm.Message, 0, len(messages))
	detached := false
	for _, m := range messages {
		detached = detached && m.Role == llm.Assistant
		if hasReasoning(m) {
			m.Parts = slices.DeleteFunc(slices.Clone(m.Parts), func(p llm.Part) bool { return p.Kind == llm.Reasoning })
			m.Edited = true
			if len(m.Parts) == 0 {
				detached = true
				continue
			}
		}
		if detached && !m.Has(llm.Other) {
			// Its id would make the provider ask for the reasoning that led to it.
			m = llm.Message{Role: m.Role, Parts: slices.Clone(m.Parts)}
			for i := range m.Parts {
				m.Parts[i].Raw = nil
			}
		}
		kept = append(kept, m)
	}
	return kept
}
