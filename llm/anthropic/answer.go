package anthropic

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
	"github.com/reprise-proxy/reprise/llm/internal/wire"
)

const idPrefix = "msg_"

func parseReply(body []byte, parse func([]byte) (rawjson.Value, error)) (rawjson.Value, error) {
	root, err := parse(body)
	if err == nil && !root.Get("content").IsArray() {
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
	switch root.Get("stop_reason").Text() {
	case "end_turn", "stop_sequence", "tool_use":
	case "refusal":
		answer.ExactOnly = true
	case "max_tokens", "model_context_window_exceeded":
		answer.Unstorable = "length"
	default:
		answer.Unstorable = "unfinished"
	}
	wire.Refuse(answer, root.Get("container").IsSet(), "container")
	// The token expires after five minutes.
	wire.Refuse(answer, !root.Get("stop_details").Get("fallback_credit_token").IsEmpty(), "credit_token")
	wire.RefuseSearched(answer, root)
	var blocks [][]byte
	var whole strings.Builder // with the blank blocks, which cannot be sent back
	for block := range root.Get("content").All() {
		switch kind := block.Get("type"); {
		case kind.Is("thinking") || kind.Is("redacted_thinking"):
			answer.ExactOnly = true
		case kind.Is("text"):
			wire.RefuseSearched(answer, block)
			text := block.Get("text").Text()
			whole.WriteString(text)
			if strings.TrimSpace(text) == "" {
				continue
			}
		case !kind.Is("tool_use"):
			wire.Refuse(answer, true, "server_tool")
		}
		blocks = append(blocks, block.Raw())
	}
	if blocks != nil {
		if err := wire.AddMessage(answer, f, wire.Object(wire.String("role", "assistant"), wire.Raw("content", wire.Array(blocks...)))); err != nil {
			return nil, err
		}
	}
	wire.Summarize(answer)
	answer.Text = whole.String()
	return answer, nil
}

// readUsage adds the tokens spent on compaction, which the totals leave out.
func readUsage(usage rawjson.Value) llm.Usage {
	total := readTokens(usage)
	for iteration := range usage.Get("iterations").All() {
		if iteration.Get("type").Is("compaction") {
			more := readTokens(iteration)
			total.Input += more.Input
			total.CacheRead += more.CacheRead
			total.CacheWrite += more.CacheWrite
			total.CacheWriteLong += more.CacheWriteLong
			total.Output += more.Output
		}
	}
	return total
}

func readTokens(usage rawjson.Value) llm.Usage {
	read, write := usage.Get("cache_read_input_tokens").Int(), usage.Get("cache_creation_input_tokens").Int()
	return llm.Usage{
		Input:          usage.Get("input_tokens").Int() + read + write,
		CacheRead:      read,
		CacheWrite:     write,
		CacheWriteLong: min(write, usage.Get("cache_creation").Get("ephemeral_1h_input_tokens").Int()),
		Output:         usage.Get("output_tokens").Int(),
	}
}

// Renew implements llm.Format. A message has no time, and echoes nothing.
func (Format) Renew(body []byte, _ *llm.Request, _ time.Time) ([]byte, error) {
	root, err := parseReply(body, wire.ParseReply)
	if err != nil {
		return nil, err
	}
	content := wire.MapArray(root.Get("content"), func(block rawjson.Value) []byte {
		if block.Get("type").Is("tool_use") {
			return wire.Set(block, wire.String("id", wire.CallID(block.Get("id").Text(), rand.Text())))
		}
		return block.Raw()
	})
	return wire.Set(root, wire.String("id", wire.NewID(idPrefix)), wire.Raw("content", content)), nil
}

// TextAnswer implements llm.Format.
func (Format) TextAnswer(model, text string, usage llm.Usage) []byte {
	return wire.Object(
		wire.String("id", wire.NewID(idPrefix)),
		wire.String("type", "message"),
		wire.String("role", "assistant"),
		wire.String("model", model),
		wire.Raw("content", wire.Array(wire.Object(wire.String("type", "text"), wire.String("text", text)))),
		wire.String("stop_reason", "end_turn"),
		wire.JSON("stop_sequence", "null"),
		wire.Raw("usage", wire.Object(
			wire.Int("input_tokens", usage.Input-usage.CacheRead-usage.CacheWrite),
			wire.Int("cache_read_input_tokens", usage.CacheRead),
			wire.Int("cache_creation_input_tokens", usage.CacheWrite),
			wire.Raw("cache_creation", wire.Object(
				wire.Int("ephemeral_5m_input_tokens", usage.CacheWrite-usage.CacheWriteLong),
				wire.Int("ephemeral_1h_input_tokens", usage.CacheWriteLong),
			)),
			wire.Int("output_tokens", usage.Output),
		)),
	)
}

var errorTypes = map[int]string{
	http.StatusUnauthorized:          "authentication_error",
	http.StatusForbidden:             "permission_error",
	http.StatusNotFound:              "not_found_error",
	http.StatusRequestEntityTooLarge: "request_too_large",
	http.StatusTooManyRequests:       "rate_limit_error",
	http.StatusGatewayTimeout:        "timeout_error",
}

// Error implements llm.Format. The shape has no code of its own, so it gains
// one, which the SDKs pass through.
func (Format) Error(status int, code, message string) []byte {
	fallback := "invalid_request_error"
	if status >= http.StatusInternalServerError {
		fallback = "api_error"
	}
	detail := wire.Object(wire.String("type", cmp.Or(errorTypes[status], fallback)), wire.String("message", message), wire.String("code", code))
	return wire.Object(wire.String("type", "error"), wire.Raw("error", detail))
}
