package llm

import (
	"slices"

	"github.com/tidwall/gjson"
)

// NeedsMoreThanText reports whether the reply must hold log probabilities, or may
// have to be a tool call. A choice that is not known to leave the model free counts.
func (r *Request) NeedsMoreThanText() bool {
	return slices.ContainsFunc(r.Fields, func(f Field) bool {
		choice := gjson.ParseBytes(f.Raw)
		if f.Name != "tool_choice" && f.Name != "function_call" {
			return (f.Name == "logprobs" || f.Name == "top_logprobs") && choice.Bool()
		}
		for _, mode := range []gjson.Result{choice, choice.Get("type"), choice.Get("mode"), choice.Get("allowed_tools.mode")} {
			if mode.Str == "auto" || mode.Str == "none" {
				return false
			}
		}
		return choice.Type != gjson.Null
	})
}
