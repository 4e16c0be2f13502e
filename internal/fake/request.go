package fake

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// fields is what the provider reads of a request, in any API.
type fields struct {
	Model         string `json:"model"`
	Stream        bool   `json:"stream"`
	StreamOptions *struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	Messages           []message      `json:"messages"`
	Input              jsontext.Value `json:"input"`
	Instructions       jsontext.Value `json:"instructions"`
	Store              *bool          `json:"store"`
	PreviousResponseID string         `json:"previous_response_id"`
	Conversation       jsontext.Value `json:"conversation"`
	Dimensions         int            `json:"dimensions"`
	EncodingFormat     string         `json:"encoding_format"`

	items []message // Input, for Responses
}

// message is a Chat or Anthropic message, or a Responses item.
type message struct {
	ID         string  `json:"id"`
	Type       string  `json:"type"`
	Role       string  `json:"role"`
	Content    content `json:"content"`
	CallID     string  `json:"call_id"`
	ToolCallID string  `json:"tool_call_id"`
	ToolCalls  []part  `json:"tool_calls"`
}

type part struct {
	Type      string `json:"type"`
	Text      string `json:"text"`
	ID        string `json:"id"`
	ToolUseID string `json:"tool_use_id"`
}

// content is a list of parts, or a string that stands for one text part.
type content []part

// lenient reads JSON as providers do.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

func (c *content) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if d.PeekKind() != '"' {
		return json.UnmarshalDecode(d, (*[]part)(c))
	}
	*c = content{{Type: "text"}}
	return json.UnmarshalDecode(d, &(*c)[0].Text)
}

// parse fills in what the body says, and returns why a provider would refuse it.
func (r *Request) parse() error {
	if r.API == Models || r.API == Other {
		return nil
	}
	f := &r.fields
	if err := json.Unmarshal(r.Body, f, lenient); err != nil {
		return fmt.Errorf("could not parse the JSON body: %w", err)
	}
	r.Model, r.Stream = f.Model, f.Stream
	switch r.API {
	case Embeddings:
		return r.parseInputs()
	case Responses:
		return r.parseItems()
	}
	if len(f.Messages) == 0 {
		return errors.New("messages must not be empty")
	}
	r.Question = lastUserText(f.Messages)
	if r.API == Anthropic {
		return checkAnthropicPairs(f.Messages)
	}
	if f.StreamOptions != nil && !f.Stream {
		return errors.New("stream_options is only allowed when stream is true")
	}
	return checkChatPairs(f.Messages)
}

func (r *Request) parseItems() error {
	f := &r.fields
	switch f.Input.Kind() {
	case '"':
		return json.Unmarshal(f.Input, &r.Question, lenient)
	case '[':
		if err := json.Unmarshal(f.Input, &f.items, lenient); err != nil {
			return fmt.Errorf("could not parse input: %w", err)
		}
	}
	r.Question = lastUserText(f.items)
	return checkResponsesPairs(f.items, f.PreviousResponseID != "" || len(f.Conversation) > 0)
}

func (r *Request) parseInputs() error {
	inputs := []jsontext.Value{r.fields.Input}
	var list []jsontext.Value
	if json.Unmarshal(r.fields.Input, &list, lenient) == nil && (len(list) == 0 || list[0].Kind() != '0') {
		inputs = list
	}
	for _, input := range inputs {
		text := string(input)
		if input.Kind() != '[' && json.Unmarshal(input, &text, lenient) != nil {
			return errors.New("input must hold strings or token arrays")
		}
		r.Inputs = append(r.Inputs, text)
	}
	if len(r.Inputs) == 0 || slices.Contains(r.Inputs, "") {
		return errors.New("input must not be empty")
	}
	if r.fields.Dimensions < 0 || r.fields.Dimensions > maxDimensions {
		return fmt.Errorf("dimensions must be between 1 and %d", maxDimensions)
	}
	r.Question = r.Inputs[len(r.Inputs)-1]
	return nil
}

func lastUserText(messages []message) string {
	for _, m := range slices.Backward(messages) {
		if m.Role != "user" {
			continue
		}
		for _, p := range slices.Backward(m.Content) {
			if p.Type == "text" || p.Type == "input_text" {
				return p.Text
			}
		}
	}
	return ""
}

// openCalls holds the ids of tool calls that still lack a result.
type openCalls []string

func (o *openCalls) answer(id string) error {
	i := slices.Index(*o, id)
	if i < 0 {
		return fmt.Errorf("no tool call found for the result with id %q", id)
	}
	*o = slices.Delete(*o, i, i+1)
	return nil
}

func (o openCalls) check() error {
	if len(o) > 0 {
		return fmt.Errorf("no result found for the tool call with id %q", o[0])
	}
	return nil
}

// checkChatPairs wants each call's result right after it.
func checkChatPairs(messages []message) error {
	var open openCalls
	for _, m := range messages {
		err := open.check()
		if m.Role == "tool" {
			err = open.answer(m.ToolCallID)
		}
		if err != nil {
			return err
		}
		for _, call := range m.ToolCalls {
			open = append(open, call.ID)
		}
	}
	return open.check()
}

// checkAnthropicPairs wants all results at the head of the next user turn.
// Neighbours with the same role are one turn.
func checkAnthropicPairs(messages []message) error {
	if messages[0].Role != "user" {
		return errors.New(`the first message must use the "user" role`)
	}
	var open openCalls
	for i, m := range messages {
		for j, p := range m.Content {
			var err error
			if p.Type == "tool_result" {
				err = open.answer(p.ToolUseID)
			} else if m.Role != "assistant" || j == 0 && messages[i-1].Role != "assistant" {
				err = open.check()
			}
			if err != nil {
				return err
			}
			if p.Type == "tool_use" {
				open = append(open, p.ID)
			}
		}
	}
	return open.check()
}

// checkResponsesPairs pairs by call_id. A continued request may answer calls
// that only the provider's history holds.
func checkResponsesPairs(items []message, continued bool) error {
	var open openCalls
	for _, item := range items {
		switch kind, isResult := strings.CutSuffix(item.Type, "_output"); {
		case kind != "function_call" && kind != "custom_tool_call":
		case !isResult:
			open = append(open, item.CallID)
		default:
			if err := open.answer(item.CallID); err != nil && !continued {
				return err
			}
		}
	}
	return open.check()
}
