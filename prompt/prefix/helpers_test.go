package prefix

import (
	"encoding/json/v2"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/anthropic"
	"github.com/reprise-proxy/reprise/llm/chat"
	"github.com/reprise-proxy/reprise/llm/responses"
)

var formats = []llm.Format{chat.Format{}, responses.Format{}, anthropic.Format{}}

// prompt is a request in no particular format.
type prompt struct {
	model  string
	tools  []string
	system string
	turns  []string // the user's and the assistant's, in turn
	extra  map[string]any
}

func (p prompt) body(format llm.Format) []byte {
	body := map[string]any{"model": p.model}
	if p.model == "" {
		body["model"] = "plain"
	}
	var messages, tools []any
	list := "messages"
	switch {
	case format.Name() == "responses":
		list, body["store"], body["instructions"] = "input", false, p.system
	case format.Name() == "anthropic":
		body["max_tokens"], body["system"] = 100, p.system
	case p.system != "":
		messages = append(messages, map[string]any{"role": "system", "content": p.system})
	}
	for i, text := range p.turns {
		messages = append(messages, map[string]any{"role": []string{"user", "assistant"}[i%2], "content": text})
	}
	for _, name := range p.tools {
		tool := map[string]any{"name": name, "description": strings.Repeat("Looks up "+name+". ", 120)}
		if format.Name() == "chat" {
			tool = map[string]any{"function": tool}
		}
		if format.Name() != "anthropic" {
			tool["type"] = "function"
		}
		tools = append(tools, tool)
	}
	if body[list] = messages; tools != nil {
		body["tools"] = tools
	}
	for name, value := range p.extra {
		body[name] = value
	}
	raw, _ := json.Marshal(body, json.Deterministic(true))
	return raw
}

// rig plans requests as the proxy does, under a clock of its own.
type rig struct {
	t       testing.TB
	format  llm.Format
	planner *Planner
	tenant  string
	now     time.Time
}

func newRig(t testing.TB, format llm.Format, options Options) *rig {
	r := &rig{t: t, format: format, tenant: "a", now: time.Date(2027, 1, 2, 9, 0, 0, 0, time.UTC)}
	options.Now = func() time.Time { return r.now }
	r.planner = NewPlanner(options)
	return r
}

func eachFormat(t *testing.T, options Options, test func(t *testing.T, r *rig)) {
	for _, format := range formats {
		t.Run(format.Name(), func(t *testing.T) { test(t, newRig(t, format, options)) })
	}
}

// forwarded is a request as the provider gets it.
type forwarded struct {
	*llm.Request
	plan Plan
	sent []byte
}

func (r *rig) send(p prompt) forwarded { return r.sendBody(p.body(r.format)) }

func (r *rig) sendBody(body []byte) forwarded {
	r.t.Helper()
	req, err := r.format.Parse(body)
	require.NoError(r.t, err)
	plan := r.planner.Plan(r.tenant, req)
	require.Equal(r.t, string(body), string(r.encode(req).Body), "the request that was planned must not change")
	require.Equal(r.t, plan.Request != req, plan.Moved || plan.Added)
	return forwarded{r.encode(plan.Request), plan, body}
}

func (r *rig) encode(req *llm.Request) *llm.Request {
	r.t.Helper()
	body, err := r.format.Encode(req)
	require.NoError(r.t, err)
	parsed, err := r.format.Parse(body)
	require.NoError(r.t, err)
	return parsed
}

func (f forwarded) unchanged() bool { return string(f.Body) == string(f.sent) }

func (f forwarded) text(message int) string { return contentOf(f.Messages[message]) }

func (f forwarded) lastText() string { return f.text(len(f.Messages) - 1) }

func (f forwarded) markers() int {
	return strings.Count(string(f.Body), `"cache_control"`) + strings.Count(string(f.Body), `"prompt_cache_breakpoint"`)
}

func (f forwarded) toolNames() (names []string) {
	for _, tool := range f.Tools {
		names = append(names, tool.Name)
	}
	return names
}

// manual returns n distinct paragraphs of about 30 tokens each.
func manual(topic string, n int) string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprintf("Staff who handle %s case %d must check the booking, confirm the amount with the traveller and note the outcome.", topic, i)
	}
	return join(all...)
}

var (
	policy   = manual("baggage", 50)
	handbook = manual("refund", 50)
	titled   = join("# Handbook", handbook)
)

func join(paragraphs ...string) string { return strings.Join(paragraphs, "\n\n") }

func clockAt(n int) string {
	return fmt.Sprintf("Current time: 2027-01-02T09:%02d:%02dZ", n/60%60, n%60)
}

func question(n int) string { return fmt.Sprintf("Can I return ticket %d?", n) }
