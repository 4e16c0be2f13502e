package llm

import (
	"regexp"
	"slices"

	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
)

// Linked reports whether the message holds content behind a URL, which the
// provider fetches and which may change while the request stays the same.
func (m Message) Linked() bool { return slices.ContainsFunc(m.Parts, isLinked) }

func isLinked(p Part) bool {
	switch p.Kind {
	case Text, ToolCall, Reasoning, Refusal:
		return false
	case ToolResult:
		return slices.ContainsFunc(p.Attached, isLinked)
	case Image:
		return isURL(p.Literal)
	}
	if p.Type == "search_result" { // its source is only a label
		return false
	}
	part, _ := rawjson.Parse(p.Raw)
	return holdsURL(part)
}

// holdsURL looks at every member but the text, since vendors name their file,
// audio and video members in many ways.
func holdsURL(v rawjson.Value) bool {
	for member := range v.All() {
		switch string(member.Name()) {
		case "text", "title", "context":
		default:
			if holdsURL(member) {
				return true
			}
		}
	}
	return v.IsString() && isURL(v.Raw())
}

var urlStart = regexp.MustCompile(`^"\s*[A-Za-z][A-Za-z0-9+.-]*://`)

// isURL reports whether a JSON string starts with a scheme and a host, as a
// data URL does not.
func isURL(literal []byte) bool {
	return urlStart.Match(rawjson.Respell(literal[:min(len(literal), 128)]))
}
