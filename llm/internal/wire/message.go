package wire

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
)

// PartReader reads one element of a message's content.
type PartReader func(rawjson.Value) llm.Part

// PartWriter writes one element of a message's content.
type PartWriter func(llm.Part) ([]byte, error)

// ReadRole returns the neutral role of a message, or "" for an unknown one.
func ReadRole(message rawjson.Value) llm.Role {
	switch string(message.Get("role").Inner()) {
	case "system", "developer":
		return llm.System
	case "user":
		return llm.User
	case "assistant":
		return llm.Assistant
	case "tool", "function":
		return llm.Tool
	}
	return ""
}

// ParseMessage reads one message's native JSON.
func ParseMessage(raw []byte, read func(rawjson.Value) llm.Message) (llm.Message, error) {
	object, err := rawjson.Parse(raw)
	if err != nil {
		return llm.Message{}, &llm.SyntaxError{Reason: err.Error()}
	}
	message := read(object)
	if message.Role == "" {
		return llm.Message{}, errors.New("a message must be an object with a known role")
	}
	return message, nil
}

// ReadContent reads content that is a string or a list of parts.
func ReadContent(content rawjson.Value, read PartReader) []llm.Part {
	switch {
	case content.IsString():
		return []llm.Part{{Kind: llm.Text, Type: "text", Raw: content.Raw(), Literal: content.Raw()}}
	case IsList(content):
		parts := make([]llm.Part, 0, content.Len())
		for element := range content.All() {
			parts = append(parts, read(element))
		}
		return parts
	case content.IsSet():
		return []llm.Part{{Type: "content", Raw: content.Raw()}}
	}
	return nil
}

// OtherPart returns a part of which only the type is known.
func OtherPart(object rawjson.Value) llm.Part {
	return llm.Part{Type: object.Get("type").Text(), Raw: object.Raw()}
}

// WithLiteral gives a part its kind and text, unless the text is no string.
func WithLiteral(part llm.Part, kind llm.PartKind, literal rawjson.Value) llm.Part {
	if literal.IsString() {
		part.Kind, part.Literal = kind, literal.Raw()
	}
	return part
}

// AsToolResult makes a part the result of a call, with the given content.
func AsToolResult(part llm.Part, callID, content rawjson.Value, read PartReader) llm.Part {
	var texts [][]byte
	for _, inner := range ReadContent(content, read) {
		if inner.Kind == llm.Text {
			texts = append(texts, inner.Literal)
		} else {
			part.Attached = append(part.Attached, inner)
		}
	}
	part.Kind, part.CallID, part.Literal = llm.ToolResult, callID.Text(), JoinLiterals(texts)
	return part
}

// Literal returns a part's text as a JSON string, which is empty if it has none.
func Literal(part llm.Part) []byte {
	if len(part.Literal) == 0 {
		return []byte(`""`)
	}
	return part.Literal
}

// IsNative reports whether a part is an object that a client or provider wrote.
func IsNative(part llm.Part) bool { return len(part.Raw) > 0 && part.Raw[0] == '{' }

// Unedited returns a part's own JSON if that still says what its fields say.
// A Text part keeps its other members even if its text has changed.
func Unedited(part llm.Part, read PartReader) ([]byte, bool) {
	if part.Kind == llm.Other || part.Kind == llm.Reasoning {
		return part.Raw, part.Raw != nil
	}
	if !IsNative(part) {
		return nil, false
	}
	object, err := rawjson.Parse(part.Raw)
	if err != nil {
		return nil, false
	}
	if part.Kind == llm.Text {
		return Set(object, Raw("text", Literal(part))), true
	}
	was := read(object)
	return part.Raw, bytes.Equal(was.Literal, part.Literal) && len(was.Attached) == len(part.Attached) &&
		was.CallID == part.CallID && was.ToolName == part.ToolName
}

// WriteContent writes parts as a string where that loses nothing, and
// otherwise as a list.
func WriteContent(parts []llm.Part, write PartWriter) ([]byte, error) {
	if len(parts) == 1 && parts[0].Kind == llm.Text && parts[0].Marker == llm.NoMarker && !IsNative(parts[0]) {
		return Literal(parts[0]), nil
	}
	elements := make([][]byte, len(parts))
	for i, part := range parts {
		var err error
		if elements[i], err = write(part); err != nil {
			return nil, err
		}
	}
	return Array(elements...), nil
}

// ResultContent returns the content of a ToolResult as parts of their own, the
// last of which carries its marker.
func ResultContent(result llm.Part) []llm.Part {
	parts := slices.Clone(result.Attached)
	if len(parts) == 0 || len(result.Literal) > len(`""`) {
		parts = slices.Insert(parts, 0, llm.Part{Kind: llm.Text, Literal: result.Literal})
	}
	parts[len(parts)-1].Marker = result.Marker
	return parts
}

// Mark adds a marker to a part or a tool.
func Mark(object []byte, marker llm.Marker) []byte {
	switch marker {
	case llm.CacheControl:
		return SetIn(object, JSON("cache_control", `{"type":"ephemeral"}`))
	case llm.Breakpoint:
		return SetIn(object, JSON("prompt_cache_breakpoint", `{"mode":"explicit"}`))
	}
	return object
}

// CannotConvert returns the error for a part that a format cannot express.
func CannotConvert(part llm.Part, format llm.Format) error {
	return &llm.ConvertError{Type: cmp.Or(part.Type, "unknown"), Format: format.Name()}
}

// Adopt implements Format.Adopt, given how the format writes a new message.
func Adopt(format llm.Format, messages []llm.Message, write MessageWriter) ([]llm.Message, error) {
	turns, err := neutralTurns(format, messages)
	if err != nil {
		return nil, err
	}
	raws, err := WriteMessages(turns, write)
	if err != nil {
		return nil, err
	}
	adopted := make([]llm.Message, len(raws))
	for i, raw := range raws {
		if adopted[i], err = format.ParseMessage(raw); err != nil {
			return nil, fmt.Errorf("convert message: %w", err)
		}
	}
	return adopted, nil
}

// neutralTurns strips messages of what is native, and joins the pieces of one
// turn: an assistant's text and calls, and the results of those calls.
func neutralTurns(format llm.Format, messages []llm.Message) ([]llm.Message, error) {
	var turns []llm.Message
	lastHasCalls := false
	for _, message := range messages {
		parts, err := neutralParts(format, message.Parts)
		if err != nil {
			return nil, err
		}
		if len(parts) == 0 {
			continue
		}
		hasCalls := message.Has(llm.ToolCall)
		if n := len(turns) - 1; n >= 0 && turns[n].Role == message.Role && (message.Role == llm.Tool || hasCalls || lastHasCalls) {
			turns[n].Parts = append(turns[n].Parts, parts...)
			lastHasCalls = lastHasCalls || hasCalls
			continue
		}
		turns, lastHasCalls = append(turns, llm.Message{Role: message.Role, Parts: parts}), hasCalls
	}
	return turns, nil
}

func neutralParts(format llm.Format, parts []llm.Part) ([]llm.Part, error) {
	var neutral []llm.Part
	for _, part := range parts {
		// A custom tool takes free text, which a function call cannot carry.
		if part.Kind == llm.Other || strings.HasPrefix(part.Type, "custom") {
			return nil, CannotConvert(part, format)
		}
		if part.Kind == llm.Reasoning {
			continue
		}
		var err error
		if part.Attached, err = neutralParts(format, part.Attached); err != nil {
			return nil, err
		}
		part.Raw, part.Marker = nil, llm.NoMarker
		neutral = append(neutral, part)
	}
	return neutral, nil
}

// HasReasoning reports whether any of the messages holds reasoning.
func HasReasoning(messages []llm.Message) bool {
	return slices.ContainsFunc(messages, func(m llm.Message) bool { return m.Has(llm.Reasoning) })
}
