package anthropic

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
	"github.com/reprise-proxy/reprise/llm/internal/wire"
)

// Encode implements llm.Format. System messages that were added ahead of the
// conversation join the top-level system prompt, the only place that every
// model takes them.
func (Format) Encode(req *llm.Request) ([]byte, error) {
	return wire.Encode(req, func(root rawjson.Value) ([]llm.Field, error) {
		system, rest := wire.SplitSystem(req.Messages)
		sentFirst := root.Get("messages").First().Raw()
		for len(rest) > 0 && rest[0].Role == llm.System && (rest[0].Raw == nil || !bytes.Equal(rest[0].Raw, sentFirst)) {
			system, rest = append(system, rest[0]), rest[1:]
		}
		prompt, promptErr := wire.WriteSystem(root.Get("system"), system, writeContent)
		messages, err := wire.WriteList(root.Get("messages"), rest, writeMessage)
		edits := []llm.Field{wire.Raw("system", prompt), wire.Raw("messages", messages)}
		if req.SetMaxOutput > 0 {
			edits = append(edits, wire.Int("max_tokens", req.SetMaxOutput))
		}
		return edits, cmp.Or(promptErr, err)
	})
}

// Adopt implements llm.Format.
func (f Format) Adopt(messages []llm.Message) ([]llm.Message, error) {
	kept := make([]llm.Message, len(messages))
	for i, message := range messages {
		kept[i] = message
		kept[i].Parts = slices.DeleteFunc(slices.Clone(message.Parts), isBlank)
	}
	return wire.Adopt(f, kept, writeMessage)
}

// isBlank finds the text blocks that the provider refuses.
func isBlank(part llm.Part) bool {
	return part.Kind == llm.Text && strings.TrimSpace(part.Text()) == ""
}

func writeMessage(message llm.Message) ([][]byte, error) {
	results, rest := wire.Partition(message.Parts, llm.ToolResult)
	content, err := writeContent(append(results, rest...)) // results must come first
	if message.Raw != nil {
		return [][]byte{wire.SetIn(message.Raw, wire.Raw("content", content))}, err
	}
	if message.Role == llm.Tool {
		message.Role = llm.User
	}
	return [][]byte{wire.Object(wire.String("role", string(message.Role)), wire.Raw("content", content))}, err
}

func writeContent(parts []llm.Part) ([]byte, error) { return wire.WriteContent(parts, writePart) }

func writePart(part llm.Part) ([]byte, error) {
	raw, ok := wire.Unedited(part, readPart)
	if !ok {
		var err error
		if raw, err = newBlock(part); err != nil {
			return nil, err
		}
	}
	// Thinking and empty text take no marker, and there are no breakpoints here.
	if part.Marker != llm.CacheControl || part.Kind == llm.Reasoning || part.Kind == llm.Text && len(part.Literal) <= len(`""`) {
		return raw, nil
	}
	return wire.Mark(raw, part.Marker), nil
}

func newBlock(part llm.Part) ([]byte, error) {
	switch part.Kind {
	case llm.Text, llm.Refusal:
		return wire.Object(wire.String("type", "text"), wire.Raw("text", wire.Literal(part))), nil
	case llm.Image:
		return newImage(part)
	case llm.ToolCall:
		input, err := rawjson.Parse([]byte(cmp.Or(part.Text(), "{}")))
		if err != nil || !input.IsObject() {
			return nil, &llm.ConvertError{Type: "tool call whose arguments are not a JSON object", Format: Format{}.Name()}
		}
		return wire.Object(wire.String("type", "tool_use"), callID("id", part), wire.String("name", part.ToolName), wire.Raw("input", input.Raw())), nil
	case llm.ToolResult:
		part.Marker = llm.NoMarker // it goes on the block
		content, err := writeContent(wire.ResultContent(part))
		if wire.IsNative(part) {
			return wire.SetIn(part.Raw, wire.Raw("content", content)), err
		}
		return wire.Object(wire.String("type", "tool_result"), callID("tool_use_id", part), wire.Raw("content", content)), err
	}
	return nil, wire.CannotConvert(part, Format{})
}

func newImage(part llm.Part) ([]byte, error) {
	source := wire.Object(wire.String("type", "url"), wire.Raw("url", wire.Literal(part)))
	if inline, ok := strings.CutPrefix(part.Text(), "data:"); ok {
		header, data, ok := strings.Cut(inline, ";base64,")
		if !ok {
			return nil, wire.CannotConvert(part, Format{})
		}
		mediaType, _, _ := strings.Cut(header, ";")
		source = wire.Object(wire.String("type", "base64"), wire.String("media_type", mediaType), wire.String("data", data))
	}
	return wire.Object(wire.String("type", "image"), wire.Raw("source", source)), nil
}

var validCallID = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

// callID replaces an id that the provider would refuse, in the same way for a
// call and its result.
func callID(name string, part llm.Part) llm.Field {
	if validCallID.MatchString(part.CallID) {
		return wire.String(name, part.CallID)
	}
	sum := sha256.Sum256([]byte(part.CallID))
	return wire.String(name, fmt.Sprintf("toolu_%x", sum[:12]))
}
