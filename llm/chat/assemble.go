package chat

import (
	"bytes"
	"errors"
	"slices"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
	"github.com/reprise-proxy/reprise/llm/internal/wire"
)

// NewAssembler implements llm.Format.
func (Format) NewAssembler() llm.Assembler { return &assembler{} }

// assembler merges chunks into the first choice of a completion.
type assembler struct {
	progress wire.Progress

	completion, choice, logprobs, message wire.Merged

	legacyCall callee
	calls      calls
	details    []*wire.Merged // OpenRouter's reasoning_details
	manyChoice bool
}

func (a *assembler) Add(event llm.Event) llm.EventKind {
	if !a.progress.Finished && string(bytes.TrimSpace(event.Data)) == done {
		a.progress.Finished = true
		return llm.Final
	}
	chunk, kind := a.progress.Read(event)
	for member := range chunk.All() {
		switch string(member.Name()) {
		case "choices":
			for choice := range member.All() {
				if failed(choice) {
					a.progress.Fail(wire.ErrProvider)
					return llm.Failure
				}
				a.addChoice(choice)
			}
		case "obfuscation", "error":
		case "id", "object", "created", "model", "system_fingerprint", "service_tier", "usage", "timings", "x_groq":
			if string(member.Raw()) != "0" { // Azure's filter chunks have a zero time
				a.completion.Add(member, wire.Latest)
			}
		default:
			a.completion.Add(member, wire.Constant)
		}
	}
	if chunk.Get("usage").IsSet() && chunk.Get("choices").IsEmpty() {
		return llm.UsageOnly
	}
	return kind
}

// Skippable is true of a chunk with unfinished choices, and no count of tokens or error.
// It goes from one underscore to the next, since a chunk has few.
func (*assembler) Skippable(event llm.Event) (unfinished bool) {
	for rest := event.Data; ; {
		i := bytes.IndexByte(rest, '_')
		if i < 0 {
			return unfinished && !bytes.Contains(event.Data, []byte(`"error"`))
		}
		switch rest = rest[i+1:]; {
		case bytes.HasPrefix(rest, []byte(`reason":null`)):
			unfinished = true
		case bytes.HasPrefix(rest, []byte(`reason"`)), bytes.HasPrefix(rest, []byte(`tokens"`)):
			return false
		}
	}
}

func (a *assembler) addChoice(choice rawjson.Value) {
	if !choice.IsObject() {
		a.progress.Fail(wire.ErrBadEvent)
		return
	}
	if choice.Get("index").Int() != 0 {
		a.manyChoice = true
		return
	}
	for member := range choice.All() {
		switch string(member.Name()) {
		case "index":
		case "delta":
			a.addDelta(member)
		case "logprobs":
			a.logprobs.AddAll(member, wire.Joined)
		case "content_filter_results", "content_filter_offsets": // Azure's running verdict
			a.choice.Add(member, wire.Latest)
		default:
			a.choice.Add(member, wire.Constant)
		}
	}
}

func (a *assembler) addDelta(delta rawjson.Value) {
	if delta.IsSet() && !delta.IsObject() {
		a.progress.Fail(wire.ErrBadEvent)
		return
	}
	for member := range delta.All() {
		switch string(member.Name()) {
		case "role":
			a.message.Add(member, wire.Constant)
		case "content":
			a.addContent(member)
		case "refusal", "reasoning_content", "reasoning", "annotations":
			a.message.Add(member, wire.Joined)
		case "function_call":
			a.legacyCall.add(member)
		case "tool_calls":
			for fragment := range member.All() {
				if !fragment.IsObject() {
					a.progress.Fail(wire.ErrBadEvent)
					return
				}
				a.calls.add(fragment)
			}
		case "reasoning_details":
			a.addDetails(member)
		default:
			a.message.Add(member, wire.Single)
		}
	}
}

// addContent fails the stream where it cannot join the text, because even an
// answer that is not stored may be saved to a session.
func (a *assembler) addContent(content rawjson.Value) {
	if kept := a.message.Get("content"); kept != nil && !content.IsEmpty() && kept[0] != content.Raw()[0] {
		a.progress.Fail(wire.ErrBadEvent)
	}
	a.message.Add(content, wire.Joined)
}

// addDetails joins runs of fragments that have one type and index.
func (a *assembler) addDetails(fragments rawjson.Value) {
	for fragment := range fragments.All() {
		if !fragment.IsObject() {
			a.message.Lossy = true
			return
		}
		n := len(a.details)
		if n == 0 || fragment.Get("data").IsSet() || a.details[n-1].Get("signature") != nil ||
			!bytes.Equal(a.details[n-1].Get("type"), fragment.Get("type").Raw()) ||
			!bytes.Equal(a.details[n-1].Get("index"), fragment.Get("index").Raw()) {
			a.details = append(a.details, &wire.Merged{})
		}
		for member := range fragment.All() {
			rule := wire.Constant
			if name := string(member.Name()); name == "text" || name == "summary" {
				rule = wire.Joined
			}
			a.details[len(a.details)-1].Add(member, rule)
		}
	}
}

func (a *assembler) Answer() (*llm.Answer, error) {
	// Some providers leave out nothing but the last event.
	if err := a.progress.Err(); err != nil && !errors.Is(err, llm.ErrUnfinished) {
		return nil, err
	}
	if a.choice.Get("finish_reason") == nil {
		return nil, llm.ErrUnfinished
	}
	logprobs := a.logprobs.Bytes()
	if logprobs == nil {
		logprobs = []byte("null")
	}
	finish := a.choice.Get("finish_reason")
	if len(a.calls.list) > 0 && string(finish) == `"stop"` { // Gemini says so in streams only
		finish = wire.Quote("tool_calls")
	}
	choice := a.choice.Bytes(wire.Int("index", 0), wire.Raw("message", a.wholeMessage()), wire.Raw("logprobs", logprobs), wire.Raw("finish_reason", finish))
	answer, err := Format{}.ParseAnswer(a.completion.Bytes(
		wire.String("object", "chat.completion"),
		wire.Raw("choices", wire.Array(choice)),
		wire.Raw("usage", a.completion.Get("usage")),
	))
	if err != nil {
		return nil, err
	}
	if !a.progress.Finished {
		answer.Unstorable = llm.Incomplete
	}
	wire.Refuse(answer, a.manyChoice, "choices")
	wire.Refuse(answer, a.lossy(), "unknown_field")
	return answer, a.progress.Err()
}

func (a *assembler) wholeMessage() []byte {
	var details []byte
	if len(a.details) > 0 {
		var raws [][]byte
		for _, detail := range a.details {
			if raw := detail.Bytes(); raw != nil {
				raws = append(raws, raw)
			}
		}
		details = wire.Array(raws...)
	}
	edits := []llm.Field{
		wire.String("role", "assistant"),
		wire.Raw("tool_calls", a.calls.bytes()),
		wire.Raw("function_call", a.legacyCall.Bytes()),
		wire.Raw("reasoning_details", details),
	}
	if !a.message.Has("content") {
		edits = append(edits, wire.JSON("content", "null"))
	}
	return a.message.Bytes(edits...)
}

func (a *assembler) lossy() bool {
	parts := append([]*wire.Merged{&a.completion, &a.choice, &a.logprobs, &a.message, &a.legacyCall.Merged}, a.details...)
	for _, call := range a.calls.list {
		parts = append(parts, &call.members, &call.function.Merged, &call.custom.Merged)
	}
	return slices.ContainsFunc(parts, func(m *wire.Merged) bool { return m.Lossy })
}
