package chat

import (
	"net/http"
	"slices"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
	"github.com/reprise-proxy/reprise/llm/internal/wire"
)

const done = "[DONE]"

// textMembers are the strings of a message that stream in fragments, in order.
var textMembers = []string{"reasoning_content", "reasoning", "content", "refusal"}

// AppendStream implements llm.Format.
func (Format) AppendStream(out, body []byte, withUsage bool) ([]byte, error) {
	root, err := wire.ParseForStream(body)
	if err != nil {
		return nil, err
	}
	choice, err := firstChoice(root)
	if err != nil {
		return nil, err
	}
	w := chunkWriter{out: slices.Grow(out, 2*len(body)+512), head: []llm.Field{wire.String("object", "chat.completion.chunk")}}
	var last []llm.Field // what a stream tells only at its end
	for member := range root.All() {
		switch string(member.Name()) {
		case "id", "created", "model", "system_fingerprint", "service_tier":
			w.head = append(w.head, wire.Copy(member))
		case "object", "choices", "usage", "error": // a null error fails the Go client
		default:
			last = append(last, wire.Copy(member))
		}
	}
	if withUsage {
		w.usage = []byte("null")
	}
	w.message(choice.Get("message"))
	finish := wire.Set(choice, wire.Int("index", 0), wire.Without("message"), wire.JSON("delta", "{}"))
	w.chunk(wire.Array(finish), last...)
	if usage := root.Get("usage"); withUsage && usage.IsSet() {
		w.usage = usage.Raw()
		w.chunk(wire.Array())
	}
	return wire.AppendEvent(w.out, []byte(done)), nil
}

type chunkWriter struct {
	out   []byte
	head  []llm.Field
	usage []byte
}

func (w *chunkWriter) chunk(choices []byte, more ...llm.Field) {
	members := slices.Concat(w.head, []llm.Field{wire.Raw("choices", choices), wire.Raw("usage", w.usage)}, more)
	w.out = wire.AppendEvent(w.out, wire.Object(members...))
}

func (w *chunkWriter) delta(members ...llm.Field) {
	w.chunk(wire.Array(wire.Object(wire.Int("index", 0), wire.Raw("delta", wire.Object(members...)), wire.JSON("finish_reason", "null"))))
}

func (w *chunkWriter) message(message rawjson.Value) {
	opening := []llm.Field{wire.String("role", "assistant")}
	var others []llm.Field
	for member := range message.All() {
		switch name := string(member.Name()); {
		case name == "role" || name == "tool_calls":
		case member.IsEmpty():
			opening = append(opening, wire.Copy(member))
		case member.IsString() && slices.Contains(textMembers, name):
			opening = append(opening, wire.String(name, ""))
		default:
			others = append(others, wire.Copy(member))
		}
	}
	w.delta(opening...)
	for _, name := range textMembers {
		for piece := range wire.Pieces(message.Get(name).Raw()) {
			w.delta(wire.Raw(name, piece))
		}
	}
	if others != nil {
		w.delta(others...)
	}
	index := 0
	for call := range message.Get("tool_calls").All() {
		w.call(wire.Int("index", index), call)
		index++
	}
}

func (w *chunkWriter) call(index llm.Field, call rawjson.Value) {
	edits := []llm.Field{index}
	if !call.Get("type").IsSet() { // the Node client insists on it
		edits = append(edits, wire.String("type", "function"))
	}
	function := call.Get("function")
	arguments := function.Get("arguments")
	if arguments.IsString() {
		edits = append(edits, wire.Raw("function", wire.Set(function, wire.String("arguments", ""))))
	}
	w.delta(wire.Raw("tool_calls", wire.Array(wire.Set(call, edits...))))
	for piece := range wire.Pieces(arguments.Raw()) {
		fragment := wire.Object(index, wire.Raw("function", wire.Object(wire.Raw("arguments", piece))))
		w.delta(wire.Raw("tool_calls", wire.Array(fragment)))
	}
}

// StreamError implements llm.Format.
func (f Format) StreamError(message string) []byte {
	return wire.AppendEvent(nil, f.Error(http.StatusBadGateway, "stream_failed", message))
}
