package chat

import (
	"cmp"
	"crypto/rand"
	"time"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
	"github.com/reprise-proxy/reprise/llm/internal/wire"
)

const idPrefix = "chatcmpl-"

// firstChoice returns the choice of a reply that is an answer.
func firstChoice(root rawjson.Value) (rawjson.Value, error) {
	choice := root.Get("choices").First()
	switch {
	case failed(choice):
		return choice, wire.ErrProvider
	case !root.Get("choices").IsArray() || !choice.Get("message").IsObject():
		return choice, wire.ErrNoAnswer
	}
	return choice, nil
}

// failed finds the errors that OpenRouter reports inside a choice.
func failed(choice rawjson.Value) bool {
	return !choice.Get("error").IsEmpty() || choice.Get("finish_reason").Is("error")
}

// ParseAnswer implements llm.Format.
func (f Format) ParseAnswer(body []byte) (*llm.Answer, error) {
	root, err := wire.ParseReply(body)
	if err != nil {
		return nil, err
	}
	choice, err := firstChoice(root)
	if err != nil {
		return nil, err
	}
	message := choice.Get("message")
	answer := &llm.Answer{Body: body, ID: root.Get("id").Text(), Usage: readUsage(root), ExactOnly: hasSignature(message) || echoesPrompt(root) || echoesPrompt(choice)}
	switch reason := choice.Get("finish_reason").Text(); reason {
	case "stop", "eos", "tool_calls", "function_call":
	case "length", "content_filter":
		answer.Unstorable = reason
	default:
		answer.Unstorable = "unfinished"
	}
	wire.Refuse(answer, root.Get("choices").Len() > 1, "choices")
	wire.RefuseSearched(answer, root, choice, message)
	wire.Refuse(answer, message.Get("audio").IsSet(), "audio")
	wire.Refuse(answer, !root.Get("moderation").IsEmpty(), "moderation")
	wire.Refuse(answer, !message.Get("tool_calls").IsArray() && !message.Get("tool_calls").IsEmpty(), "shape")
	if raw := sentBack(message); raw != nil {
		if err := wire.AddMessage(answer, f, raw); err != nil {
			return nil, err
		}
	}
	wire.Summarize(answer)
	return answer, nil
}

// echoesPrompt finds the members in which vLLM, llama.cpp and others can repeat
// the question, which whoever asks a rewording must not be shown.
func echoesPrompt(object rawjson.Value) bool {
	for member := range object.All() {
		switch string(member.Name()) {
		case "prompt", "prompt_text", "prompt_logprobs", "prompt_token_ids", "__verbose":
			if !member.IsEmpty() {
				return true
			}
		}
	}
	return false
}

// sentBack returns a reply's message as the next request may hold it, or nil
// if it says nothing. Providers refuse some of the members that they send.
func sentBack(message rawjson.Value) []byte {
	members := []llm.Field{wire.String("role", "assistant"), wire.JSON("content", "null")}
	content, calls, refusal := message.Get("content"), message.Get("tool_calls"), message.Get("refusal")
	kept := []string{"reasoning_details", "thinking_blocks", "extra_content", "function_call"}
	switch {
	case !content.IsEmpty():
		members[1] = wire.Copy(content)
		kept = append(kept, "refusal")
	case !refusal.IsEmpty():
		members[1].Raw = wire.Array(wire.Object(wire.String("type", "refusal"), wire.Copy(refusal)))
	case message.Get("audio").IsObject():
		members = append(members, wire.Raw("audio", wire.Object(wire.Copy(message.Get("audio").Get("id")))))
	case calls.IsEmpty() && message.Get("function_call").IsEmpty():
		return nil
	}
	if !calls.IsEmpty() {
		kept = append(kept, "reasoning_content") // DeepSeek wants it on these turns only
		members = append(members, wire.Raw("tool_calls", wire.MapArray(calls, func(call rawjson.Value) []byte {
			return wire.Set(call, wire.Without("index"))
		})))
	}
	for _, name := range kept {
		if member := message.Get(name); !member.IsEmpty() {
			members = append(members, wire.Copy(member))
		}
	}
	return wire.Object(members...)
}

func readUsage(root rawjson.Value) llm.Usage {
	usage, timings := root.Get("usage"), root.Get("timings") // timings are llama.cpp's
	if !usage.IsSet() {
		usage = root.Get("x_groq").Get("usage")
	}
	details := usage.Get("prompt_tokens_details")
	read := cmp.Or(details.Get("cached_tokens").Int(), usage.Get("prompt_cache_hit_tokens").Int(), timings.Get("cache_n").Int())
	write := cmp.Or(details.Get("cache_write_tokens").Int(), usage.Get("cache_creation_input_tokens").Int())
	input := cmp.Or(usage.Get("prompt_tokens").Int(), timings.Get("prompt_n").Int()+read)
	return llm.Usage{
		Input:          max(input, read+write),
		CacheWriteLong: min(write, details.Get("cache_write_tokens_details").Get("ttl_12h_tokens").Int()),
		CacheRead:      read,
		CacheWrite:     write,
		Output:         cmp.Or(usage.Get("completion_tokens").Int(), timings.Get("predicted_n").Int()),
	}
}

// Renew implements llm.Format.
func (Format) Renew(body []byte, req *llm.Request, now time.Time) ([]byte, error) {
	root, err := wire.ParseReply(body)
	if err != nil {
		return nil, err
	}
	choice, err := firstChoice(root)
	if err != nil {
		return nil, err
	}
	edits := []llm.Field{wire.String("id", wire.NewID(idPrefix)), wire.Int("created", now.Unix())}
	if root.Get("metadata").IsSet() {
		edits = append(edits, wire.Raw("metadata", wire.Asked(req, "metadata", "{}")))
	}
	if message := choice.Get("message"); !message.Get("tool_calls").IsEmpty() {
		edits = append(edits, wire.Raw("choices", wire.Array(wire.Set(choice, wire.Raw("message", renewCalls(message))))))
	}
	return wire.Set(root, edits...), nil
}

func renewCalls(message rawjson.Value) []byte {
	fresh := map[string]string{}
	edits := []llm.Field{wire.Raw("tool_calls", wire.MapArray(message.Get("tool_calls"), func(call rawjson.Value) []byte {
		old := call.Get("id").Text()
		fresh[old] = wire.CallID(old, rand.Text())
		return wire.Set(call, wire.String("id", fresh[old]))
	}))}
	// OpenRouter ties a signature to its call by the call's id.
	if details := message.Get("reasoning_details"); details.IsArray() {
		edits = append(edits, wire.Raw("reasoning_details", wire.MapArray(details, func(detail rawjson.Value) []byte {
			if id, ok := fresh[detail.Get("id").Text()]; ok && !detail.Get("id").IsEmpty() {
				return wire.Set(detail, wire.String("id", id))
			}
			return detail.Raw()
		})))
	}
	return wire.Set(message, edits...)
}

// TextAnswer implements llm.Format.
func (Format) TextAnswer(model, text string, usage llm.Usage) []byte {
	message := wire.Object(wire.String("role", "assistant"), wire.String("content", text), wire.JSON("refusal", "null"))
	choice := wire.Object(wire.Int("index", 0), wire.Raw("message", message), wire.JSON("logprobs", "null"), wire.String("finish_reason", "stop"))
	return wire.Object(
		wire.String("id", wire.NewID(idPrefix)),
		wire.String("object", "chat.completion"),
		wire.Int("created", time.Now().Unix()),
		wire.String("model", model),
		wire.Raw("choices", wire.Array(choice)),
		wire.Raw("usage", wire.Object(
			wire.Int("prompt_tokens", usage.Input),
			wire.Int("completion_tokens", usage.Output),
			wire.Int("total_tokens", usage.Input+usage.Output),
			wire.Raw("prompt_tokens_details", wire.Object(wire.Int("cached_tokens", usage.CacheRead), wire.Int("cache_write_tokens", usage.CacheWrite))),
		)),
	)
}

// Error implements llm.Format.
func (Format) Error(status int, code, message string) []byte {
	return wire.OpenAIError(status, code, message)
}
