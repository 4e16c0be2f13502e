package template

import (
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/prompt/passages"
	"github.com/reprise-proxy/reprise/prompt/volatile"
)

// Masked is a request whose clock or request id was taken out.
type Masked struct {
	// Request is the original if there are no Values.
	Request *llm.Request
	Values  []volatile.Value
	// asked is what the user last wrote.
	asked string
}

// Mask masks values of those kinds in the application's own text: not in
// passages, tool results or the user's question. A kind that the user asks
// about, as in "What time is it?", stays.
func Mask(req *llm.Request, kinds volatile.Kinds) Masked {
	if kinds == 0 {
		return Masked{Request: req}
	}
	masked := Masked{asked: lastAsked(req)}
	kinds &^= volatile.Matter(masked.asked)
	edited := req.Clone()
	for i := range edited.Messages {
		m := &edited.Messages[i]
		for j, part := range m.Parts {
			if part.Kind != llm.Text || m.Role != llm.System && m.Role != llm.User {
				continue
			}
			if text, values := maskText(part.Text(), kinds, m.Role == llm.User && j == lastText(m)); len(values) > 0 {
				m.Parts[j], m.Edited = llm.TextPart(text), true
				masked.Values = append(masked.Values, values...)
			}
		}
	}
	if len(masked.Values) > 0 {
		masked.Request = reread(edited)
	}
	if masked.Request == nil {
		return Masked{Request: req}
	}
	return masked
}

// maskText masks around the passages of a text, and around its question if it asks one.
func maskText(text string, kinds volatile.Kinds, asks bool) (string, []volatile.Value) {
	if strings.Contains(text, volatile.Mark) {
		return text, nil
	}
	region := passages.Find(text, asks)
	before, values := volatile.Mask(text[:region.Start], kinds)
	after, more := volatile.Mask(text[region.End:], kinds)
	if values = append(values, more...); len(values) == 0 {
		return text, nil
	}
	masked := before + text[region.Start:region.End] + after
	if asks {
		if question := askedIn(masked); question == "" || strings.Contains(question, volatile.Mark) {
			return text, nil
		}
	}
	return masked, values
}

// askedIn returns the question in a user's text, or "".
func askedIn(text string) string {
	if region := passages.Find(text, true); len(region.Passages) > 0 {
		question, _, _ := passages.QuestionBeside(without(text, region), region.Start)
		return question
	}
	question, _ := questionOf(text)
	return question
}

// lastAsked returns the user's last question, or else their whole last text.
func lastAsked(req *llm.Request) string {
	for _, m := range slices.Backward(req.Messages) {
		if i := lastText(&m); m.Role == llm.User && i >= 0 {
			text, _ := maskText(m.Parts[i].Text(), volatile.Clock|volatile.RequestID, true)
			if question := askedIn(text); question != "" {
				return question
			}
			return text
		}
	}
	return ""
}

// Shaped reports whether the answer repeats a masked value or depends on one.
// It then holds for its own request alone.
func (m Masked) Shaped(answer *llm.Answer) bool {
	if len(m.Values) == 0 {
		return false
	}
	said := answer.Text
	for _, message := range answer.Messages {
		for _, part := range message.Parts {
			if part.Kind == llm.ToolCall {
				said += "\n" + part.Text()
			}
		}
	}
	var prompt strings.Builder
	for _, message := range m.Request.Messages {
		prompt.WriteString(message.Text() + "\n")
	}
	return volatile.Shaped(m.Values, m.asked, said, prompt.String())
}
