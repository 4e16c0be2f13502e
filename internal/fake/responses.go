package fake

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// response is an answer of the Responses API.
type response struct {
	id    string
	store bool
	head  string // the members that stay the same throughout a stream
	items []item
	reply Reply
}

// item is an output item: whole, and as it opens and grows in a stream.
type item struct {
	id, whole, empty string
	steps            []step
}

// step is an event inside an item, without the members that place it.
type step struct{ name, members string }

func newResponse(req *Request, r Reply) *response {
	f := req.fields
	res := &response{id: newID("resp_"), store: f.Store == nil || *f.Store, reply: r}
	res.head = fmt.Sprintf(`"id":%q,"object":"response","created_at":%d,"model":%s,"error":null,"instructions":%s,`+
		`"previous_response_id":%s,"store":%t,"metadata":{},"parallel_tool_calls":true,"tool_choice":"auto","tools":[],`+
		`"temperature":1,"top_p":1`,
		res.id, time.Now().Unix(), quote(req.Model), cmp.Or(string(f.Instructions), "null"),
		quoteOrNull(f.PreviousResponseID), res.store)
	if r.Reasoning != "" {
		res.items = append(res.items, reasoningItem(r.Reasoning))
	}
	if r.Text != "" || r.Refusal != "" {
		res.items = append(res.items, messageItem(r))
	}
	for _, call := range r.ToolCalls {
		res.items = append(res.items, callItem(call))
	}
	return res
}

func (r *response) body(stream bool) body {
	if !stream {
		return plain(r.whole())
	}
	b := newStream()
	event := func(name, members string) {
		b.event("response."+name, fmt.Sprintf(`,"sequence_number":%d,%s`, len(b.events), members))
	}
	opening := `"response":{` + r.head + `,"status":"in_progress","incomplete_details":null,"output":[],"usage":null}`
	event("created", opening)
	event("in_progress", opening)
	for i, item := range r.items {
		event("output_item.added", fmt.Sprintf(`"output_index":%d,"item":%s`, i, item.empty))
		for _, step := range item.steps {
			event(step.name, fmt.Sprintf(`"item_id":%q,"output_index":%d,%s`, item.id, i, step.members))
		}
		event("output_item.done", fmt.Sprintf(`"output_index":%d,"item":%s`, i, item.whole))
	}
	event(responseStatus(r.reply), `"response":`+r.whole())
	return b
}

func (r *response) whole() string {
	var output []string
	for _, item := range r.items {
		output = append(output, item.whole)
	}
	details, u := "null", r.reply.Usage
	if r.reply.CutOff {
		details = `{"reason":"max_output_tokens"}`
	}
	return fmt.Sprintf(`{%s,"status":%q,"incomplete_details":%s,"output":[%s],"usage":{"input_tokens":%d,`+
		`"input_tokens_details":{"cached_tokens":%d,"cache_write_tokens":0},"output_tokens":%d,`+
		`"output_tokens_details":{"reasoning_tokens":0},"total_tokens":%d}}`,
		r.head, responseStatus(r.reply), details, strings.Join(output, ","), u.Input, u.Cached, u.Output, u.Input+u.Output)
}

func responseStatus(r Reply) string {
	if r.CutOff {
		return "incomplete"
	}
	return "completed"
}

// grow adds the events that spell out text: its deltas, then the whole under
// the given member. Each of them also holds the members in common.
func (it *item) grow(name, common, member, text string) {
	for _, token := range tokens(text) {
		it.steps = append(it.steps, step{name + ".delta", common + `"delta":` + quote(token)})
	}
	it.steps = append(it.steps, step{name + ".done", fmt.Sprintf(`%s%q:%s`, common, member, quote(text))})
}

// growPart is grow between the events that open and close a part. It returns
// the whole part; shape is its JSON with a verb for the text.
func (it *item) growPart(partName, place, shape, name, extra, member, text string) string {
	whole := fmt.Sprintf(shape, quote(text))
	it.steps = append(it.steps, step{partName + ".added", place + `"part":` + fmt.Sprintf(shape, `""`)})
	it.grow(name, place+extra, member, text)
	it.steps = append(it.steps, step{partName + ".done", place + `"part":` + whole})
	return whole
}

func reasoningItem(text string) item {
	it := item{id: newID("rs_")}
	summary := it.growPart("reasoning_summary_part", `"summary_index":0,`, `{"type":"summary_text","text":%s}`,
		"reasoning_summary_text", "", "text", text)
	it.empty = fmt.Sprintf(`{"id":%q,"type":"reasoning","summary":[]}`, it.id)
	it.whole = fmt.Sprintf(`{"id":%q,"type":"reasoning","summary":[%s],"encrypted_content":%q}`, it.id, summary, sign(text))
	return it
}

func messageItem(r Reply) item {
	it := item{id: newID("msg_")}
	var parts []string
	place := func() string { return fmt.Sprintf(`"content_index":%d,`, len(parts)) }
	if r.Text != "" {
		parts = append(parts, it.growPart("content_part", place(), `{"type":"output_text","text":%s,"annotations":[],"logprobs":[]}`,
			"output_text", `"logprobs":[],`, "text", r.Text))
	}
	if r.Refusal != "" {
		parts = append(parts, it.growPart("content_part", place(), `{"type":"refusal","refusal":%s}`,
			"refusal", "", "refusal", r.Refusal))
	}
	const shape = `{"id":%q,"type":"message","status":%q,"role":"assistant","content":[%s]}`
	it.empty = fmt.Sprintf(shape, it.id, "in_progress", "")
	it.whole = fmt.Sprintf(shape, it.id, responseStatus(r), strings.Join(parts, ","))
	return it
}

func callItem(call ToolCall) item {
	const shape = `{"id":%q,"type":"function_call","status":%q,"call_id":%q,"name":%s,"arguments":%s}`
	it, callID := item{id: newID("fc_")}, newID("call_")
	it.empty = fmt.Sprintf(shape, it.id, "in_progress", callID, quote(call.Name), `""`)
	it.whole = fmt.Sprintf(shape, it.id, "completed", callID, quote(call.Name), quote(call.Arguments))
	it.grow("function_call_arguments", "", "arguments", call.Arguments)
	return it
}
