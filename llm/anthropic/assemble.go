package anthropic

import (
	"cmp"
	"errors"
	"slices"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
	"github.com/reprise-proxy/reprise/llm/internal/wire"
)

// NewAssembler implements llm.Format.
func (Format) NewAssembler() llm.Assembler { return &assembler{} }

type assembler struct {
	progress wire.Progress
	started  bool

	message, usage wire.Merged
	blocks         []*block
	unknown        bool // an event, or a part of one, has no place in a message
}

type block struct {
	members   wire.Merged
	citations [][]byte
	input     wire.Merged // the fragments of a tool's input
	stopped   bool
}

func (a *assembler) Add(event llm.Event) llm.EventKind {
	data, kind := a.progress.Read(event)
	if !data.Exists() {
		return kind
	}
	switch cmp.Or(data.Get("type").Text(), event.Name) {
	case "message_start":
		a.require(!a.started)
		a.started = true
		a.message.AddAll(data.Get("message"), wire.Latest)
		a.usage.AddAll(data.Get("message").Get("usage"), wire.Latest)
		for whole := range data.Get("message").Get("content").All() {
			a.startBlock(whole).stopped = true
		}
	case "content_block_start":
		a.require(data.Get("index").Int() == len(a.blocks))
		a.startBlock(data.Get("content_block"))
	case "content_block_delta":
		a.addDelta(a.openBlock(data), data.Get("delta"))
	case "content_block_stop":
		a.openBlock(data).stopped = true
	case "message_delta":
		a.addEnding(data)
	case "message_stop":
		a.progress.Finished = true
		return llm.Final
	case "ping":
	default:
		a.unknown = true
	}
	return kind
}

func (*assembler) Skippable(event llm.Event) bool { return event.Name == "content_block_delta" }

func (a *assembler) require(ok bool) {
	if !ok {
		a.progress.Fail(wire.ErrBadEvent)
	}
}

func (a *assembler) startBlock(start rawjson.Value) *block {
	a.require(start.IsObject() && !start.IsEmpty())
	b := &block{}
	b.members.AddAll(start, wire.Latest)
	for citation := range start.Get("citations").All() {
		b.citations = append(b.citations, slices.Clone(citation.Raw()))
	}
	a.blocks = append(a.blocks, b)
	return b
}

// openBlock returns the block that an event is about. If there is none the
// stream has failed, and the result is a stand-in.
func (a *assembler) openBlock(data rawjson.Value) *block {
	if i := data.Get("index").Int(); i < len(a.blocks) && !a.blocks[i].stopped {
		return a.blocks[i]
	}
	a.progress.Fail(wire.ErrBadEvent)
	return &block{}
}

func (a *assembler) addDelta(b *block, delta rawjson.Value) {
	switch delta.Get("type").Text() {
	case "text_delta":
		b.members.Add(delta.Get("text"), wire.Joined)
	case "thinking_delta":
		b.members.Add(delta.Get("thinking"), wire.Joined)
	case "signature_delta":
		b.members.Add(delta.Get("signature"), wire.Joined)
	case "input_json_delta":
		b.input.Add(delta.Get("partial_json"), wire.Joined)
	case "citations_delta":
		a.require(delta.Get("citation").Exists())
		b.citations = append(b.citations, slices.Clone(delta.Get("citation").Raw()))
	default:
		a.unknown = true
	}
	set := 0
	for member := range delta.All() {
		if member.IsSet() {
			set++
		}
	}
	a.unknown = a.unknown || set > 2 // more than the type and the fragment
}

func (a *assembler) addEnding(data rawjson.Value) {
	for member := range data.All() {
		switch string(member.Name()) {
		case "type":
		case "delta":
			a.message.AddAll(member, wire.Latest)
		case "usage":
			a.usage.AddAll(member, wire.Latest)
		default: // such as context_management, which a whole message has too
			a.message.Add(member, wire.Latest)
		}
	}
}

func (a *assembler) Answer() (*llm.Answer, error) {
	if err := a.progress.Err(); err != nil && !errors.Is(err, llm.ErrUnfinished) {
		return nil, err
	}
	if !a.started || a.message.Get("stop_reason") == nil {
		return nil, llm.ErrUnfinished
	}
	var content [][]byte
	cut, lossy := false, a.unknown
	for _, b := range a.blocks {
		if raw, whole := b.bytes(); whole {
			content = append(content, raw)
		} else {
			cut = true
		}
		lossy = lossy || b.members.Lossy || b.input.Lossy
	}
	stop := a.message.Get("stop_reason")
	callsTool := slices.ContainsFunc(a.blocks, func(b *block) bool { return string(b.members.Get("type")) == `"tool_use"` })
	if callsTool && string(stop) == `"end_turn"` { // from a gateway to Gemini
		stop = wire.Quote("tool_use")
	}
	answer, err := Format{}.ParseAnswer(a.message.Bytes(wire.Raw("content", wire.Array(content...)), wire.Raw("stop_reason", stop), wire.Raw("usage", a.usage.Bytes())))
	if err != nil {
		return nil, err
	}
	if !a.progress.Finished {
		answer.Unstorable = llm.Incomplete
	}
	if cut && (answer.Unstorable == "" || answer.Unstorable == "empty") {
		answer.Unstorable = "arguments"
	}
	wire.Refuse(answer, slices.ContainsFunc(a.blocks, func(b *block) bool { return !b.stopped }), "unfinished")
	wire.Refuse(answer, lossy, "unknown_field")
	return answer, a.progress.Err()
}

// bytes writes the block, unless its input was cut short.
func (b *block) bytes() (raw []byte, whole bool) {
	var edits []llm.Field
	if b.citations != nil {
		edits = append(edits, wire.Raw("citations", wire.Array(b.citations...)))
	}
	if literal := b.input.Get("partial_json"); literal != nil {
		input, err := rawjson.Parse([]byte(llm.Part{Literal: literal}.Text()))
		if err != nil || !input.IsObject() {
			return nil, false
		}
		edits = append(edits, wire.Raw("input", input.Raw()))
	}
	return b.members.Bytes(edits...), true
}
