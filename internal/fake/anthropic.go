package fake

import (
	"cmp"
	"fmt"
	"strings"
)

// block is a content block: whole, and as it opens and grows in a stream.
type block struct {
	whole, empty string
	deltas       []string
}

func anthropicBody(req *Request, r Reply) body {
	blocks := anthropicBlocks(r)
	head := fmt.Sprintf(`"id":%q,"type":"message","role":"assistant","model":%s`, newID("msg_"), quote(req.Model))
	if !req.Stream {
		var content []string
		for _, block := range blocks {
			content = append(content, block.whole)
		}
		return plain(fmt.Sprintf(`{%s,"content":[%s],%s,"usage":%s}`,
			head, strings.Join(content, ","), anthropicStop(r), anthropicUsage(r.Usage, r.Usage.Output)))
	}

	b := newStream()
	b.event("message_start", fmt.Sprintf(
		`,"message":{%s,"content":[],"stop_reason":null,"stop_sequence":null,"stop_details":null,"usage":%s}`,
		head, anthropicUsage(r.Usage, 1)))
	for i, block := range blocks {
		index := fmt.Sprintf(`,"index":%d`, i)
		b.event("content_block_start", index+`,"content_block":`+block.empty)
		if i == 0 {
			b.event("ping", "")
		}
		for _, delta := range block.deltas {
			b.event("content_block_delta", index+`,"delta":`+delta)
		}
		b.event("content_block_stop", index)
	}
	b.event("message_delta", fmt.Sprintf(`,"delta":{%s},"usage":{"output_tokens":%d}`, anthropicStop(r), r.Usage.Output))
	b.event("message_stop", "")
	return b
}

func anthropicBlocks(r Reply) []block {
	var blocks []block
	if r.Reasoning != "" {
		const shape = `{"type":"thinking","thinking":%s,"signature":%q}`
		signature := sign(r.Reasoning)
		blocks = append(blocks, block{
			fmt.Sprintf(shape, quote(r.Reasoning), signature), fmt.Sprintf(shape, `""`, ""),
			append(blockDeltas("thinking_delta", "thinking", r.Reasoning),
				fmt.Sprintf(`{"type":"signature_delta","signature":%q}`, signature)),
		})
	}
	if text := r.Text + r.Refusal; text != "" {
		const shape = `{"type":"text","text":%s}`
		blocks = append(blocks, block{
			fmt.Sprintf(shape, quote(text)), fmt.Sprintf(shape, `""`), blockDeltas("text_delta", "text", text),
		})
	}
	for _, call := range r.ToolCalls {
		const shape = `{"type":"tool_use","id":%q,"name":%s,"input":%s}`
		id, name := newID("toolu_"), quote(call.Name)
		blocks = append(blocks, block{
			fmt.Sprintf(shape, id, name, cmp.Or(call.Arguments, "{}")), fmt.Sprintf(shape, id, name, "{}"),
			blockDeltas("input_json_delta", "partial_json", call.Arguments),
		})
	}
	return blocks
}

func blockDeltas(kind, member, text string) []string {
	var deltas []string
	for _, token := range tokens(text) {
		deltas = append(deltas, fmt.Sprintf(`{"type":%q,%q:%s}`, kind, member, quote(token)))
	}
	return deltas
}

func anthropicStop(r Reply) string {
	reason, details := "end_turn", "null"
	switch {
	case r.CutOff:
		reason = "max_tokens"
	case r.Refusal != "":
		reason, details = "refusal", `{"type":"refusal","category":null,"explanation":`+quote(r.Refusal)+"}"
	case len(r.ToolCalls) > 0:
		reason = "tool_use"
	}
	return fmt.Sprintf(`"stop_reason":%q,"stop_sequence":null,"stop_details":%s`, reason, details)
}

func anthropicUsage(u *Usage, output int) string {
	return fmt.Sprintf(`{"input_tokens":%d,"cache_creation_input_tokens":0,"cache_read_input_tokens":%d,"output_tokens":%d}`,
		u.Input-u.Cached, u.Cached, output)
}
