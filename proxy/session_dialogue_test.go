package proxy_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/formats"
	"github.com/reprise-proxy/reprise/server/servertest"
)

// dialogue is a client of one API.
type dialogue struct {
	*servertest.Server
	t      *testing.T
	api    string
	stream bool
}

// eachDialogue runs a test on each API, plain and streamed. The provider
// answers "re: " and the question.
func eachDialogue(t *testing.T, test func(*testing.T, dialogue), settings ...string) {
	t.Parallel()
	for _, api := range servertest.ChatAPIs {
		for _, stream := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/stream=%v", api, stream), func(t *testing.T) { test(t, newDialogue(t, api, stream, settings...)) })
		}
	}
}

func newDialogue(t *testing.T, api string, stream bool, settings ...string) dialogue {
	d := dialogue{servertest.Start(t, append([]string{"SIMILARITY_THRESHOLD=off"}, settings...)...), t, api, stream}
	d.Provider.Respond(replyRe)
	return d
}

func replyRe(r *fake.Request) fake.Reply { return fake.Reply{Text: "re: " + r.Question} }

func (d dialogue) body(system string, turns ...string) []byte {
	return fake.Body(d.api, servertest.Model, d.stream, system, turns...)
}

func (d dialogue) say(id, text string, headers ...string) *servertest.Reply {
	return d.Post(d.api, d.body("", text), append(headers, "Reprise-Session: "+id)...)
}

// next gives the next request reply, and answers as usual after that.
func (d dialogue) next(reply fake.Reply) {
	d.Provider.Respond(func(*fake.Request) fake.Reply {
		d.Provider.Respond(replyRe)
		return reply
	})
}

// transcribe returns a line for each part.
func transcribe(messages []llm.Message) (lines []string) {
	for _, m := range messages {
		for _, p := range m.Parts {
			label := map[llm.PartKind]string{llm.Text: string(m.Role), llm.ToolCall: "call", llm.ToolResult: "result", llm.Image: "image"}[p.Kind]
			if label != "" {
				lines = append(lines, label+": "+p.Text())
			}
		}
	}
	return lines
}

func (d dialogue) lastRequest() *llm.Request {
	req, err := formats.Named(d.Provider.Last().API).Parse(d.Provider.Last().Body)
	require.NoError(d.t, err)
	return req
}

// prompt is what the provider was last asked.
func (d dialogue) prompt() []string { return transcribe(d.lastRequest().Messages) }

func messagesOfPage(t *testing.T, body []byte) (messages []llm.Message) {
	for i, raw := range gjson.GetBytes(body, "data").Array() {
		m, err := formats.Named(gjson.GetBytes(body, fmt.Sprint("details.", i, ".format")).Str).ParseMessage([]byte(raw.Raw))
		require.NoError(t, err)
		messages = append(messages, m)
	}
	return messages
}

func sessionPath(id, query string) string { return "/reprise/v1/sessions/" + id + "/messages?" + query }

func (d dialogue) stored(id, query string, headers ...string) []llm.Message {
	reply := d.Do(http.MethodGet, sessionPath(id, query), nil, headers...)
	require.Equal(d.t, http.StatusOK, reply.Status, "%s", reply.Body)
	return messagesOfPage(d.t, reply.Body)
}

func (d dialogue) history(id string) []string { return transcribe(d.stored(id, "all=true")) }

// withResults returns a request whose only messages answer the calls.
func withResults(t *testing.T, api string, stream bool, text string, ids ...string) []byte {
	req, err := formats.Named(api).Parse(fake.Body(api, servertest.Model, stream, ""))
	require.NoError(t, err)
	results := llm.Message{Role: llm.Tool}
	for _, id := range ids {
		results.Parts = append(results.Parts, llm.Part{Kind: llm.ToolResult, CallID: id, Literal: llm.TextPart(text).Literal})
	}
	req.Messages = []llm.Message{results}
	body, err := req.Format.Encode(req)
	require.NoError(t, err)
	return body
}

// trailingCalls returns the ids of the calls that messages end with.
func trailingCalls(messages []llm.Message) (ids []string) {
	for _, m := range messages {
		if m.Role != llm.Assistant {
			ids = nil
		}
		for _, p := range m.Parts {
			if p.Kind == llm.ToolCall {
				ids = append(ids, p.CallID)
			}
		}
	}
	return ids
}

func (d dialogue) answerCalls(id, text string, headers ...string) *servertest.Reply {
	return d.Post(d.api, withResults(d.t, d.api, d.stream, text, trailingCalls(d.stored(id, ""))...), append(headers, "Reprise-Session: "+id)...)
}

var twoCalls = fake.Reply{ToolCalls: []fake.ToolCall{{Name: "look", Arguments: `{"n":1}`}, {Name: "look", Arguments: `{"n":2}`}}}

// refusal checks an error of Reprise's own, and the shape that it has in the API.
func (d dialogue) refusal(reply *servertest.Reply, status int, mention string) {
	d.t.Helper()
	require.Equal(d.t, status, reply.Status, "%s", reply.Body)
	assert.Contains(d.t, gjson.GetBytes(reply.Body, "error.message").Str, mention)
	assert.Equal(d.t, d.api == fake.Anthropic, gjson.GetBytes(reply.Body, "type").Str == "error")
}
