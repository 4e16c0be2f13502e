package responses

import (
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
	opening := wire.Raw("response", wire.Set(root,
		wire.String("status", "in_progress"), wire.JSON("output", "[]"), wire.JSON("usage", "null"),
		wire.Replace(root, wire.JSON("completed_at", "null")), wire.Replace(root, wire.JSON("incomplete_details", "null")),
		wire.Replace(root, wire.String("output_text", ""))))
	w := eventWriter{out: slices.Grow(out, 3*len(body)+3*len(root.Get("output").Raw())+2048)}
	w.event("created", nil, opening)
	w.event("in_progress", nil, opening)
	index := 0
	for item := range root.Get("output").All() {
		w.item(wire.Int("output_index", index), item)
		index++
	}
	last := "completed"
	if root.Get("status").Is("incomplete") {
		last = "incomplete"
	}
	w.event(last, nil, wire.Raw("response", root.Raw()))
	return w.out, nil
}

// eventWriter announces every item and part empty before it fills it, because
// clients build their copy by position.
type eventWriter struct {
	out      []byte
	sequence int
}

// place is the members that say which item or part an event is about.
type place []llm.Field

func (p place) with(name string, index int) place {
	return append(slices.Clip(p), wire.Int(name, index))
}

func (w *eventWriter) event(name string, at place, members ...llm.Field) {
	all := append(append(append(make([]llm.Field, 0, 8), wire.Int("sequence_number", w.sequence)), at...), members...)
	w.out = wire.AppendTypedEvent(w.out, "response."+name, all...)
	w.sequence++
}

func (w *eventWriter) item(index llm.Field, item rawjson.Value) {
	kind := item.Get("type").Text()
	edits := []llm.Field{wire.Replace(item, wire.String("status", "in_progress"))}
	for _, list := range []string{"content", "summary"} {
		if item.Get(list).IsArray() {
			edits = append(edits, wire.JSON(list, "[]"))
		}
	}
	arguments := item.Get(argumentsName(kind))
	if kind == "function_call" || kind == "custom_tool_call" {
		edits = append(edits, wire.String(argumentsName(kind), ""))
	}
	w.event("output_item.added", place{index}, wire.Raw("item", wire.Set(item, edits...)))
	at := place{wire.Raw("item_id", item.Get("id").Raw()), index}
	switch kind {
	case "function_call":
		w.text("function_call_arguments", at, arguments, wire.Raw("name", item.Get("name").Raw()))
	case "custom_tool_call":
		w.text("custom_tool_call_input", at, arguments)
	}
	w.parts("reasoning_summary_part", at, "summary_index", item.Get("summary"))
	w.parts("content_part", at, "content_index", item.Get("content"))
	w.event("output_item.done", place{index}, wire.Raw("item", item.Raw()))
}

func (w *eventWriter) parts(event string, item place, indexName string, parts rawjson.Value) {
	if !parts.IsArray() {
		return
	}
	index := 0
	for part := range parts.All() {
		at := item.with(indexName, index)
		empty := wire.Set(part, wire.Replace(part, wire.String("text", "")), wire.Replace(part, wire.String("refusal", "")),
			wire.Replace(part, wire.JSON("annotations", "[]")), wire.Replace(part, wire.JSON("logprobs", "[]")))
		w.event(event+".added", at, wire.Raw("part", empty))
		switch part.Get("type").Text() {
		case "output_text":
			w.outputText(at, part)
		case "refusal":
			w.text("refusal", at, part.Get("refusal"))
		case "reasoning_text":
			w.text("reasoning_text", at, part.Get("text"))
		case "summary_text":
			w.text("reasoning_summary_text", at, part.Get("text"))
		}
		w.event(event+".done", at, wire.Raw("part", part.Raw()))
		index++
	}
}

func (w *eventWriter) outputText(at place, part rawjson.Value) {
	logprobs := wire.JSON("logprobs", "[]")
	if part.Get("logprobs").IsArray() {
		logprobs = wire.Copy(part.Get("logprobs"))
	}
	w.deltas("output_text", at, part.Get("text"), logprobs.Raw)
	index := 0
	for annotation := range part.Get("annotations").All() {
		w.event("output_text.annotation.added", at.with("annotation_index", index), wire.Raw("annotation", annotation.Raw()))
		index++
	}
	w.event("output_text.done", at, wire.Copy(part.Get("text")), logprobs)
}

// text streams a member's string, then gives it whole under the member's name.
func (w *eventWriter) text(event string, at place, member rawjson.Value, more ...llm.Field) {
	w.deltas(event, at, member, nil)
	w.event(event+".done", at, append(more, wire.Copy(member))...)
}

// deltas sends any logprobs with the first piece.
func (w *eventWriter) deltas(event string, at place, text rawjson.Value, logprobs []byte) {
	for piece := range wire.Pieces(text.Raw()) {
		w.event(event+".delta", at, wire.Raw("delta", piece), wire.Raw("logprobs", logprobs))
		if logprobs != nil {
			logprobs = []byte("[]")
		}
	}
}

// StreamError implements llm.Format. The API's own error event is flat, and the
// SDKs hand it over like any other; they raise only on an "error" member.
func (Format) StreamError(message string) []byte {
	flat := []llm.Field{wire.String("code", "stream_failed"), wire.String("message", message), wire.JSON("param", "null")}
	nested := wire.Object(append(flat, wire.String("type", "server_error"))...)
	return wire.AppendTypedEvent(nil, "error", append(flat, wire.Raw("error", nested))...)
}
