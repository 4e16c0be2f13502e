package responses

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
	"github.com/reprise-proxy/reprise/llm/internal/wire"
)

// Encode implements llm.Format.
func (Format) Encode(req *llm.Request) ([]byte, error) {
	return wire.Encode(req, func(root rawjson.Value) ([]llm.Field, error) {
		system, rest := wire.SplitSystem(req.Messages)
		input, err := writeInput(root.Get("input"), rest)
		edits := []llm.Field{wire.Raw("input", input)}
		var systemErr error
		if old := root.Get("instructions"); old.IsString() || len(system) > 0 {
			var instructions []byte
			instructions, systemErr = wire.WriteSystem(old, system, writeInstructions)
			edits = append(edits, wire.Raw("instructions", instructions))
		}
		switch previous := root.Get("previous_response_id").Text(); req.PreviousResponse {
		case previous:
		case "":
			edits = append(edits, wire.Without("previous_response_id"))
		default:
			edits = append(edits, wire.String("previous_response_id", req.PreviousResponse))
		}
		if req.SetMaxOutput > 0 {
			edits = append(edits, wire.Int("max_output_tokens", req.SetMaxOutput))
		}
		return edits, cmp.Or(err, systemErr)
	})
}

// writeInstructions writes a string, which has no room for markers.
func writeInstructions(parts []llm.Part) ([]byte, error) {
	literals := make([][]byte, len(parts))
	for i, part := range parts {
		if part.Kind != llm.Text {
			return nil, wire.CannotConvert(part, Format{})
		}
		literals[i] = wire.Literal(part)
	}
	return wire.JoinLiterals(literals), nil
}

func writeInput(old rawjson.Value, items []llm.Message) ([]byte, error) {
	if !old.IsString() {
		return wire.WriteList(old, items, writeMessage)
	}
	raws, err := wire.WriteMessages(items, writeMessage)
	if len(raws) == 1 && bytes.Equal(raws[0], userItem(old)) {
		return old.Raw(), nil
	}
	return wire.Array(raws...), err
}

// Adopt implements llm.Format.
func (f Format) Adopt(messages []llm.Message) ([]llm.Message, error) {
	return wire.Adopt(f, messages, writeMessage)
}

// writeMessage makes an item of each call and result, and a message of each
// run of parts between them.
func writeMessage(message llm.Message) ([][]byte, error) {
	isItem := func(p llm.Part) bool {
		return p.Kind == llm.ToolCall || p.Kind == llm.ToolResult || p.Raw != nil && bytes.Equal(p.Raw, message.Raw)
	}
	var items [][]byte
	for parts := message.Parts; len(parts) > 0; {
		var item []byte
		var err error
		n := slices.IndexFunc(parts, isItem)
		if n < 0 {
			n = len(parts)
		}
		if n == 0 {
			item, err = writeWholeItem(parts[0])
		} else {
			item, err = writeContentItem(message, parts[:n])
		}
		if err != nil {
			return nil, err
		}
		items, parts = append(items, item), parts[max(n, 1):]
	}
	return items, nil
}

func writeWholeItem(part llm.Part) ([]byte, error) {
	raw, unedited := wire.Unedited(part, readWholeItem)
	if unedited && (part.Kind != llm.ToolResult || part.Marker == llm.NoMarker) {
		return raw, nil
	}
	kind, edits := "function_call", []llm.Field{wire.String("call_id", part.CallID)}
	if part.Kind == llm.ToolResult {
		output, err := wire.WriteContent(wire.ResultContent(part), writeInputPart)
		if err != nil {
			return nil, err
		}
		kind, edits = "function_call_output", append(edits, wire.Raw("output", output))
	} else {
		edits = append(edits, wire.String("name", part.ToolName), wire.Raw(argumentsName(part.Type), wire.Literal(part)))
	}
	if !wire.IsNative(part) {
		part.Raw = wire.Object(wire.String("type", kind))
	}
	return wire.SetIn(part.Raw, edits...), nil
}

func writeContentItem(message llm.Message, parts []llm.Part) ([]byte, error) {
	write := writeInputPart
	switch message.Role {
	case llm.Assistant: // output takes no markers
		write = writeOutputPart
		parts = slices.Clone(parts)
		parts[0].Marker = llm.NoMarker // or a string would become a list
	case llm.Tool:
		message.Role = llm.User
	}
	content, err := wire.WriteContent(parts, write)
	if old, _ := message.Source.For(message.Raw); old.Get("role").IsSet() {
		return wire.Set(old, wire.Raw("content", content)), err
	}
	return wire.Object(wire.String("type", "message"), wire.String("role", string(message.Role)), wire.Raw("content", content)), err
}

func writeInputPart(part llm.Part) ([]byte, error) {
	raw, ok := wire.Unedited(part, readPart)
	switch {
	case ok:
	case part.Kind == llm.Text:
		raw = wire.Object(wire.String("type", "input_text"), wire.Raw("text", wire.Literal(part)))
	case part.Kind == llm.Image:
		raw = wire.Object(wire.String("type", "input_image"), wire.Raw("image_url", wire.Literal(part)), wire.String("detail", "auto"))
	default:
		return nil, wire.CannotConvert(part, Format{})
	}
	return wire.Mark(raw, part.Marker), nil
}

func writeOutputPart(part llm.Part) ([]byte, error) {
	raw, ok := wire.Unedited(part, readPart)
	switch {
	case ok:
		return raw, nil
	case part.Kind == llm.Text:
		return outputText(wire.Literal(part)), nil
	case part.Kind == llm.Refusal:
		return wire.Object(wire.String("type", "refusal"), wire.Raw("refusal", wire.Literal(part))), nil
	}
	return nil, wire.CannotConvert(part, Format{})
}

func outputText(literal []byte) []byte {
	return wire.Object(wire.String("type", "output_text"), wire.Raw("text", literal), wire.JSON("annotations", "[]"))
}
