package chat

import (
	"bytes"
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
	"github.com/reprise-proxy/reprise/llm/internal/wire"
)

// Encode implements llm.Format.
func (Format) Encode(req *llm.Request) ([]byte, error) {
	return wire.Encode(req, func(root rawjson.Value) ([]llm.Field, error) {
		messages, err := wire.WriteList(root.Get("messages"), req.Messages, writeMessage)
		edits := []llm.Field{wire.Raw("messages", messages)}
		if req.AskUsage && req.Stream { // providers refuse the option without a stream
			edits = append(edits, wire.Raw("stream_options", askUsage(root.Get("stream_options"))))
		}
		if req.SetMaxOutput > 0 {
			edits = append(edits, limitOutput(req, root)...)
		}
		return edits, err
	})
}

func askUsage(options rawjson.Value) []byte {
	include := wire.JSON("include_usage", "true")
	if !options.IsSet() {
		return wire.Object(include)
	}
	return wire.Set(options, include)
}

// limitOutput uses the name that the client used. Failing that it goes by the
// model: OpenAI's newer ones refuse the old name, and other vendors the new.
func limitOutput(req *llm.Request, root rawjson.Value) (edits []llm.Field) {
	for _, name := range []string{"max_tokens", "max_completion_tokens"} {
		if root.Get(name).IsSet() {
			edits = append(edits, wire.Int(name, req.SetMaxOutput))
		}
	}
	switch {
	case edits != nil:
		return edits
	case req.Model == "" || strings.Contains(req.Model, "gpt-") || wire.IsOpenAIReasoner(req.Model):
		return []llm.Field{wire.Int("max_completion_tokens", req.SetMaxOutput)}
	}
	return []llm.Field{wire.Int("max_tokens", req.SetMaxOutput)}
}

// Adopt implements llm.Format.
func (f Format) Adopt(messages []llm.Message) ([]llm.Message, error) {
	return wire.Adopt(f, messages, writeMessage)
}

// writeMessage gives each tool result a message of its own, ahead of the rest.
func writeMessage(message llm.Message) ([][]byte, error) {
	results, rest := wire.Partition(message.Parts, llm.ToolResult)
	var out [][]byte
	for _, result := range results {
		raw, err := writeResult(result, message)
		if err != nil {
			return nil, err
		}
		out = append(out, raw)
	}
	if len(results) > 0 && len(rest) == 0 {
		return out, nil
	}
	members, err := writeMembers(rest)
	if err != nil {
		return nil, err
	}
	if message.Role == llm.Tool && len(results) > 0 {
		message.Role, message.Raw = llm.User, nil
	}
	if message.Raw == nil {
		return append(out, wire.SetIn(wire.Object(wire.String("role", string(message.Role))), members...)), nil
	}
	old, err := message.Source.For(message.Raw)
	if err != nil {
		return nil, err
	}
	// Members that gave no part, such as a null refusal, were not edited.
	members = slices.DeleteFunc(members, func(m llm.Field) bool {
		return m.Raw == nil && (message.Role != llm.Assistant || old.Get(m.Name).IsEmpty())
	})
	return append(out, wire.Set(old, members...)), nil
}

func writeResult(result llm.Part, message llm.Message) ([]byte, error) {
	for _, attached := range result.Attached {
		if attached.Raw == nil { // a tool message takes only text
			return nil, wire.CannotConvert(attached, Format{})
		}
	}
	content, err := wire.WriteContent(wire.ResultContent(result), writePart)
	if err != nil {
		return nil, err
	}
	if message.Raw != nil && message.Role == llm.Tool && len(message.Parts) == 1 {
		return wire.SetIn(message.Raw, wire.Raw("content", content)), nil
	}
	return wire.Object(wire.String("role", "tool"), wire.String("tool_call_id", result.CallID), wire.Raw("content", content)), nil
}

// writeMembers returns the edits that make a message hold just those parts.
func writeMembers(parts []llm.Part) ([]llm.Field, error) {
	var members []llm.Field
	for _, name := range append([]string{"refusal", "audio", "function_call"}, reasoningMembers...) {
		member := wire.Without(name)
		if i := slices.IndexFunc(parts, func(p llm.Part) bool { return p.Type == name && isMember(p) }); i >= 0 {
			member.Raw = parts[i].Raw
		}
		members = append(members, member)
	}
	calls, parts := wire.Partition(slices.DeleteFunc(parts, isMember), llm.ToolCall)
	content, err := wire.WriteContent(parts, writePart)
	switch {
	case len(parts) == 0 && len(calls) > 0:
		content = []byte("null")
	case len(parts) == 0:
		content = []byte(`""`)
	}
	return append([]llm.Field{wire.Raw("content", content), wire.Raw("tool_calls", writeCalls(calls))}, members...), err
}

// isMember reports whether a part stood in a member of its own.
func isMember(part llm.Part) bool {
	switch part.Type {
	case "refusal":
		return bytes.HasPrefix(part.Raw, []byte(`"`))
	case "audio", "function_call":
		return part.Raw != nil
	}
	return part.Raw != nil && slices.Contains(reasoningMembers, part.Type)
}

func writeCalls(calls []llm.Part) []byte {
	if len(calls) == 0 {
		return nil
	}
	raws := make([][]byte, len(calls))
	for i, call := range calls {
		raw, ok := wire.Unedited(call, readCall)
		if !ok {
			function := wire.Object(wire.String("name", call.ToolName), wire.Raw("arguments", wire.Literal(call)))
			raw = wire.Object(wire.String("id", call.CallID), wire.String("type", "function"), wire.Raw("function", function))
		}
		raws[i] = raw
	}
	return wire.Array(raws...)
}

func writePart(part llm.Part) ([]byte, error) {
	raw, ok := wire.Unedited(part, readPart)
	switch {
	case ok:
	case part.Kind == llm.Text || part.Kind == llm.Refusal: // few servers know refusal parts
		raw = wire.Object(wire.String("type", "text"), wire.Raw("text", wire.Literal(part)))
	case part.Kind == llm.Image:
		raw = wire.Object(wire.String("type", "image_url"), wire.Raw("image_url", wire.Object(wire.Raw("url", wire.Literal(part)))))
	default:
		return nil, wire.CannotConvert(part, Format{})
	}
	if part.Kind == llm.Refusal || part.Kind == llm.Reasoning {
		return raw, nil
	}
	return wire.Mark(raw, part.Marker), nil
}
