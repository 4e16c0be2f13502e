package anthropic

import (
	"net/http"
	"slices"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
	"github.com/reprise-proxy/reprise/llm/internal/wire"
)

// AppendStream implements llm.Format. These streams always report usage.
func (Format) AppendStream(out, body []byte, _ bool) ([]byte, error) {
	root, err := parseReply(body, wire.ParseForStream)
	if err != nil {
		return nil, err
	}
	usage := root.Get("usage").Raw()
	if !root.Get("usage").IsObject() { // the Python and Node clients need it
		usage = []byte(`{"input_tokens":0,"output_tokens":0}`)
	}
	opening := []llm.Field{wire.JSON("content", "[]"), wire.Raw("usage", wire.SetIn(usage, wire.Int("output_tokens", 0)))}
	var closing []llm.Field
	for _, name := range []string{"stop_reason", "stop_sequence", "stop_details"} {
		opening = append(opening, wire.Replace(root, wire.JSON(name, "null")))
		closing = append(closing, wire.Raw(name, root.Get(name).Raw()))
	}
	w := blockWriter{out: slices.Grow(out, 2*len(body)+768)}
	w.out = wire.AppendTypedEvent(w.out, "message_start", wire.Raw("message", wire.Set(root, opening...)))
	for block := range root.Get("content").All() {
		w.block(block)
		w.index++
	}
	w.out = wire.AppendTypedEvent(w.out, "message_delta", wire.Raw("delta", wire.Object(closing...)), wire.Raw("usage", usage))
	return wire.AppendTypedEvent(w.out, "message_stop"), nil
}

type blockWriter struct {
	out   []byte
	index int
}

func (w *blockWriter) event(name string, members ...llm.Field) {
	w.out = wire.AppendTypedEvent(w.out, name, append([]llm.Field{wire.Int("index", w.index)}, members...)...)
}

func (w *blockWriter) start(block rawjson.Value, edits ...llm.Field) {
	w.event("content_block_start", wire.Raw("content_block", wire.Set(block, edits...)))
}

func (w *blockWriter) delta(kind string, member llm.Field) {
	w.event("content_block_delta", wire.Raw("delta", wire.Object(wire.String("type", kind), member)))
}

func (w *blockWriter) text(kind, name string, literal []byte) {
	for piece := range wire.Pieces(literal) {
		w.delta(kind, wire.Raw(name, piece))
	}
}

func (w *blockWriter) block(block rawjson.Value) {
	switch block.Get("type").Text() {
	case "text":
		edits, citations := []llm.Field{wire.String("text", "")}, block.Get("citations")
		if citations.IsArray() {
			edits = append(edits, wire.JSON("citations", "[]"))
		}
		w.start(block, edits...)
		for citation := range citations.All() {
			w.delta("citations_delta", wire.Raw("citation", citation.Raw()))
		}
		w.text("text_delta", "text", block.Get("text").Raw())
	case "thinking":
		w.start(block, wire.String("thinking", ""), wire.Replace(block, wire.String("signature", "")))
		w.text("thinking_delta", "thinking", block.Get("thinking").Raw())
		// In one piece: some clients replace the signature rather than add to it.
		if signature := block.Get("signature"); !signature.IsEmpty() {
			w.delta("signature_delta", wire.Copy(signature))
		}
	case "tool_use":
		w.start(block, wire.JSON("input", "{}"))
		w.text("input_json_delta", "partial_json", wire.Quote(string(block.Get("input").Raw())))
	default:
		w.start(block)
	}
	w.event("content_block_stop")
}

// StreamError implements llm.Format.
func (f Format) StreamError(message string) []byte {
	return wire.AppendEvent([]byte("event: error\n"), f.Error(http.StatusBadGateway, "stream_failed", message))
}
