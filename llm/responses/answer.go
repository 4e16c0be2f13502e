package responses

import (
	"cmp"
	"fmt"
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
	for item := range root.Get("output").All() {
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
	return answer, nil
}

func readUsage(usage rawjson.Value) llm.Usage {
	details := usage.Get("input_tokens_details")
	read, write := details.Get("cached_tokens").Int(), details.Get("cache_write_tokens").Int()
	return llm.Usage{
		Input:      max(usage.Get("input_tokens").Int(), read+write),
		CacheRead:  read,
		CacheWrite: write,
		Output:     usage.Get("output_tokens").Int(),
	}
}

// echoed gives, for each member that a response repeats from its request and
// that two askers of one answer may differ in, what it says if that was unset.
var echoed = map[string]string{
	"metadata":               "{}",
	"store":                  "true",
	"user":                   "null",
	"safety_identifier":      "null",
	"previous_response_id":   "null",
	"conversation":           "null",
	"instructions":           "null",
	"input":                  "null",
	"prompt_cache_key":       "null",
	"prompt_cache_options":   "null",
	"prompt_cache_retention": "null",
}

// Renew implements llm.Format. The response's id satisfies IsOwnID.
func (Format) Renew(body []byte, req *llm.Request, now time.Time) ([]byte, error) {
	root, err := parseReply(body, wire.ParseReply)
	if err != nil {
		return nil, err
	}
	// Ids that rise with time keep the inserts at one end of a database's index.
	id, position := wire.NewID(fmt.Sprintf("%s%011X", ownPrefix, now.UnixMilli())), 0
	output := wire.MapArray(root.Get("output"), func(item rawjson.Value) []byte {
		position++
		edits := []llm.Field{wire.String("id", newItemID(id, item.Get("type").Text(), position))}
		if callID := item.Get("call_id"); callID.Exists() {
			edits = append(edits, wire.String("call_id", wire.NewCallID(callID.Text())))
		}
		return wire.Set(item, edits...)
	})
	edits := append(make([]llm.Field, 0, 16), wire.String("id", id), wire.Int("created_at", now.Unix()), wire.Raw("output", output))
	for member := range root.All() {
		if unset, ok := echoed[string(member.Name())]; ok {
			name := string(member.Name())
			if member.IsEmpty() { // the provider's own way to say so
				unset = string(member.Raw())
			}
			edits = append(edits, wire.Raw(name, wire.Asked(req, name, unset)))
		}
		switch string(member.Name()) {
		case "completed_at":
			edits = append(edits, wire.Int("completed_at", now.Unix()))
		case "service_tier":
			edits = append(edits, serviceTier(req, member))
		case "prompt_cache_diagnostics", "input_messages": // about the first asker's prompt
			edits = append(edits, wire.JSON(string(member.Name()), "null"))
		}
	}
	return wire.Set(root, edits...), nil
}

// serviceTier names the tier that this request asked for. "auto" is never
// reported as such unless the provider did so.
func serviceTier(req *llm.Request, stored rawjson.Value) llm.Field {
	asked := wire.Asked(req, "service_tier", `"auto"`)
	switch {
	case string(asked) != `"auto"`:
		return wire.Raw("service_tier", asked)
	case stored.Is("auto") || !stored.IsSet():
		return wire.Copy(stored)
	}
	return wire.String("service_tier", "default")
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
