package wire

import (
	"strings"

	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
)

// Format details that depend on the model's name are guesses. They are used
// only where a wrong guess costs little.

// Generation returns the first number after family in a model's name, or 0.
func Generation(model, family string) (n int) {
	_, rest, _ := strings.Cut(model, family)
	for _, c := range []byte(rest) {
		if '0' <= c && c <= '9' {
			n = n*10 + int(c-'0')
		} else if n > 0 {
			break
		}
	}
	return n
}

// ClaudeThinks reports whether a request to an Anthropic model can produce
// thinking, which newer models do unless told not to.
func ClaudeThinks(model string, thinking rawjson.Value) bool {
	if thinking.IsSet() {
		return !thinking.Get("type").Is("disabled")
	}
	return Generation(model, "claude-") >= 5 || strings.Contains(model, "claude-mythos")
}

// IsOpenAIReasoner reports whether a model is of the o series, or GPT-5 or later.
func IsOpenAIReasoner(model string) bool {
	model = model[strings.LastIndexByte(model, '/')+1:]
	if len(model) > 1 && model[0] == 'o' && model[1]-'0' <= 9 {
		return true
	}
	// Azure writes GPT-3.5 as gpt-35, and gpt-oss names carry their size.
	generation := Generation(model, "gpt-")
	return generation >= 5 && generation < 20
}
