package llm

import (
	"slices"

	"github.com/tidwall/gjson"
)

// ForcesTool reports whether the reply may have to be a tool call. A choice that
// is not known to leave the model free counts as one.
func (r *Request) ForcesTool() bool {
	return slices.ContainsFunc(r.Fields, func(f Field) bool {
		if f.Name != "tool_choice" && f.Name != "function_call" {
			return false
		}
		choice := gjson.ParseBytes(f.Raw)
		for _, mode := range []gjson.Result{choice, choice.Get("type"), choice.Get("mode"), choice.Get("allowed_tools.mode")} {
			if mode.Str == "auto" || mode.Str == "none" {
				return false
			}
		}
		return choice.Type != gjson.Null
	})
}
