package responses

import (
	"cmp"
	"slices"
	"time"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
	"github.com/reprise-proxy/reprise/llm/internal/wire"
)

func parseReply(body []byte, parse func([]byte) (rawjson.Value, error)) (rawjson.Value, error) {
	root, err := parse(body)
	switch {
	case err != nil:
	case root.Get("status").Is("failed"):
		err = wire.ErrProvider
	case !root.Get("output").IsArray():
		err = wire.ErrNoAnswer
	}
	return root, err
}

// ParseAnswer implements llm.Format.
func (f Format) ParseAnswer(body []byte) (*llm.Answer, error) {
	root, err := parseReply(body, wire.ParseReply)
	if err != nil {
		return nil, err
	}
	answer := &llm.Answer{Body: body, ID: root.Get("id").Text(), Usage: readUsage(root.Get("usage"))}
	reason := root.Get("incomplete_details").Get("reason")
	wire.Refuse(answer, reason.Is("max_output_tokens"), "length")
	wire.Refuse(answer, reason.Is("content_filter"), "content_filter")
	wire.Refuse(answer, !root.Get("status").Is("completed") || reason.IsSet(), "unfinished")
	wire.Refuse(answer, !root.Get("moderation").IsEmpty(), "moderation")
	wire.RefuseSearched(answer, root)
	for item := range root.Get("output").All() {
		wire.RefuseSearched(answer, slices.Collect(item.Get("content").All())...)
		switch item.Get("type").Text() {
		case "message", "function_call", "custom_tool_call":
		case "reasoning", "compaction":
			answer.ExactOnly = answer.ExactOnly || !item.Get("encrypted_content").IsEmpty()
		default:
			wire.Refuse(answer, true, "server_tool")
		}
		wire.Refuse(answer, item.Get("status").Is("incomplete"), "unfinished")
		if err := wire.AddMessage(answer, f, item.Raw()); err != nil {
			return nil, err
		}
	}
	// The provider refuses reasoning that is sent back with no item after it.
	for n := len(answer.Messages); n > 0 && answer.Messages[n-1].Has(llm.Reasoning); n-- {
		answer.Messages = answer.Messages[:n-1]
	}
	wire.Summarize(answer)
	answer.Impersonal = withoutEchoes(root)
	return answer, nil
}

func readUsage(usage rawjson.Value) llm.Usage {
	details := usage.Get("input_tokens_details")
	read, write := details.Get("cached_tokens").Int(), details.Get("cache_write_tokens").Int()
	return llm.Usage{
		Input:          max(usage.Get("input_tokens").Int(), read+write),
		CacheRead:      read,
		CacheWrite:     write,
		CacheWriteLong: min(write, details.Get("cache_write_tokens_details").Get("ttl_12h_tokens").Int()),
		Output:         usage.Get("output_tokens").Int(),
	}
}

// TextAnswer implements llm.Format.
func (Format) TextAnswer(model, text string, usage llm.Usage) []byte {
	message := wire.Object(
		wire.String("id", wire.NewID("msg_")),
		wire.String("type", "message"),
		wire.String("status", "completed"),
		wire.String("role", "assistant"),
		wire.Raw("content", wire.Array(outputText(wire.Quote(text)))),
	)
	return wire.Object(
		wire.String("id", wire.NewID("resp_")),
		wire.String("object", "response"),
		wire.Int("created_at", time.Now().Unix()),
		wire.String("status", "completed"),
		wire.String("model", model),
		wire.Raw("output", wire.Array(message)),
		wire.JSON("parallel_tool_calls", "true"),
		wire.String("tool_choice", "auto"),
		wire.JSON("tools", "[]"),
		wire.Raw("usage", wire.Object(
			wire.Int("input_tokens", usage.Input),
			wire.Raw("input_tokens_details", wire.Object(wire.Int("cached_tokens", usage.CacheRead), wire.Int("cache_write_tokens", usage.CacheWrite))),
			wire.Int("output_tokens", usage.Output),
			wire.JSON("output_tokens_details", `{"reasoning_tokens":0}`),
			wire.Int("total_tokens", usage.Input+usage.Output),
		)),
	)
}

// Error implements llm.Format.
func (Format) Error(status int, code, message string) []byte {
	return wire.OpenAIError(status, code, message)
}

// CutOff reports whether an answer used up the output limit of the request that
// was sent for it, and so must not be stored. llama.cpp reports such a response
// as completed, and nothing in the reply alone gives that away.
func CutOff(sent *llm.Request, answer *llm.Answer) bool {
	limit := cmp.Or(sent.SetMaxOutput, sent.MaxOutput)
	return limit > 0 && answer.Usage.Output == limit
}
