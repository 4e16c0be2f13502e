package fake

import (
	"fmt"
	"strings"
	"time"
)

func chatBody(req *Request, r Reply) body {
	if req.Stream {
		return chatStream(req, r)
	}
	message := fmt.Sprintf(`"role":"assistant","content":%s,"refusal":%s`, quoteOrNull(r.Text), quoteOrNull(r.Refusal))
	if r.Reasoning != "" {
		message += `,"reasoning_content":` + quote(r.Reasoning)
	}
	if len(r.ToolCalls) > 0 {
		var calls []string
		for _, call := range r.ToolCalls {
			calls = append(calls, "{"+chatCall(call)+"}")
		}
		message += `,"tool_calls":[` + strings.Join(calls, ",") + "]"
	}
	return plain(fmt.Sprintf(
		`{%s,"choices":[{"index":0,"message":{%s,"annotations":[]},"logprobs":null,"finish_reason":%q}],"usage":%s}`,
		chatHead(req, "chat.completion"), message, finishReason(r), chatUsage(r.Usage)))
}

func chatStream(req *Request, r Reply) body {
	b, head := newStream(), chatHead(req, "chat.completion.chunk")
	wantsUsage := req.fields.StreamOptions != nil && req.fields.StreamOptions.IncludeUsage
	noUsage := ""
	if wantsUsage {
		noUsage = `,"usage":null`
	}
	chunk := func(delta, finish string) {
		b.events = append(b.events, fmt.Sprintf(
			`data: {%s,"choices":[{"index":0,"delta":{%s},"logprobs":null,"finish_reason":%s}]%s}`+"\n\n",
			head, delta, quoteOrNull(finish), noUsage))
	}
	deltas := func(format, text string) {
		for _, token := range tokens(text) {
			chunk(fmt.Sprintf(format, quote(token)), "")
		}
	}

	if r.Text == "" {
		chunk(`"role":"assistant","content":null,"refusal":null`, "")
	} else {
		chunk(`"role":"assistant","content":"","refusal":null`, "")
	}
	deltas(`"reasoning_content":%s`, r.Reasoning)
	deltas(`"content":%s`, r.Text)
	deltas(`"refusal":%s`, r.Refusal)
	for i, call := range r.ToolCalls {
		opening := fmt.Sprintf(`"tool_calls":[{"index":%d,`, i)
		chunk(opening+chatCall(ToolCall{Name: call.Name})+"}]", "")
		deltas(opening+`"function":{"arguments":%s}}]`, call.Arguments)
	}
	chunk("", finishReason(r))
	if wantsUsage {
		b.events = append(b.events, fmt.Sprintf(`data: {%s,"choices":[],"usage":%s}`+"\n\n", head, chatUsage(r.Usage)))
	}
	b.events = append(b.events, "data: [DONE]\n\n")
	return b
}

func chatHead(req *Request, object string) string {
	return fmt.Sprintf(`"id":%q,"object":%q,"created":%d,"model":%s,"service_tier":"default","system_fingerprint":"fp_fake"`,
		newID("chatcmpl-"), object, time.Now().Unix(), quote(req.Model))
}

func chatCall(call ToolCall) string {
	return fmt.Sprintf(`"id":%q,"type":"function","function":{"name":%s,"arguments":%s}`,
		newID("call_"), quote(call.Name), quote(call.Arguments))
}

func finishReason(r Reply) string {
	switch {
	case r.CutOff:
		return "length"
	case len(r.ToolCalls) > 0:
		return "tool_calls"
	}
	return "stop"
}

func chatUsage(u *Usage) string {
	return fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,`+
		`"prompt_tokens_details":{"cached_tokens":%d},"completion_tokens_details":{"reasoning_tokens":0}}`,
		u.Input, u.Output, u.Input+u.Output, u.Cached)
}
