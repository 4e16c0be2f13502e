package prefix

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
)

// request is a body in the Chat Completions or the Messages format. The
// benchmark has types of its own so that it shares no code with what it measures.
type request struct {
	Model          string    `json:"model"`
	MaxTokens      int       `json:"max_tokens"`
	Tools          []tool    `json:"tools,omitempty"`
	System         content   `json:"system,omitzero"`
	Messages       []message `json:"messages"`
	PromptCacheKey string    `json:"prompt_cache_key,omitzero"`
}

type tool struct {
	Type     string   `json:"type,omitzero"`
	Function function `json:"function,omitzero"`

	Name         string         `json:"name,omitzero"`
	Description  string         `json:"description,omitzero"`
	InputSchema  jsontext.Value `json:"input_schema,omitzero"`
	CacheControl jsontext.Value `json:"cache_control,omitzero"`
}

type function struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitzero"`
	Parameters  jsontext.Value `json:"parameters,omitzero"`
	Arguments   string         `json:"arguments,omitzero"`
}

type toolCall struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type message struct {
	Role       string     `json:"role"`
	Content    content    `json:"content,omitzero"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitzero"`
}

type part struct {
	Type string `json:"type"`
	Text string `json:"text,omitzero"`

	ID        string         `json:"id,omitzero"`
	Name      string         `json:"name,omitzero"`
	Input     jsontext.Value `json:"input,omitzero"`
	ToolUseID string         `json:"tool_use_id,omitzero"`
	Content   content        `json:"content,omitzero"`

	CacheControl jsontext.Value `json:"cache_control,omitzero"`
	Breakpoint   jsontext.Value `json:"prompt_cache_breakpoint,omitzero"`
}

// content is a string on the wire wherever a string can say the same.
type content []part

// texts makes a part of each text that is not empty.
func texts(all ...string) (c content) {
	for _, text := range all {
		if text != "" {
			c = append(c, part{Type: "text", Text: text})
		}
	}
	return c
}

func (c content) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if len(c) == 1 && c[0].Type == "text" && c[0].CacheControl == nil && c[0].Breakpoint == nil {
		return json.MarshalEncode(encoder, c[0].Text)
	}
	return json.MarshalEncode(encoder, []part(c))
}

func (c *content) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '"' {
		return json.UnmarshalDecode(decoder, (*[]part)(c))
	}
	var text string
	err := json.UnmarshalDecode(decoder, &text)
	*c = texts(text)
	return err
}

// asMessages rewrites a Chat Completions request in Anthropic's format.
func asMessages(chat request) request {
	r := request{Model: chat.Model, MaxTokens: chat.MaxTokens}
	for _, t := range chat.Tools {
		r.Tools = append(r.Tools, tool{Name: t.Function.Name, Description: t.Function.Description, InputSchema: t.Function.Parameters})
	}
	for _, m := range chat.Messages {
		switch m.Role {
		case "system":
			r.System = m.Content
		case "tool":
			result := part{Type: "tool_result", ToolUseID: m.ToolCallID}
			for _, p := range m.Content {
				result.Content, result.CacheControl = texts(p.Text), p.CacheControl
			}
			r.Messages = append(r.Messages, message{Role: "user", Content: content{result}})
		default:
			parts := append(content{}, m.Content...)
			for _, c := range m.ToolCalls {
				parts = append(parts, part{Type: "tool_use", ID: c.ID, Name: c.Function.Name, Input: jsontext.Value(c.Function.Arguments)})
			}
			r.Messages = append(r.Messages, message{Role: m.Role, Content: parts})
		}
	}
	return r
}
