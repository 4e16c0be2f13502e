package proxy_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/formats"
	"github.com/reprise-proxy/reprise/server/servertest"
)

func longQuestion(turn int) string { return fmt.Sprint("turn ", turn, strings.Repeat(" word", 20)) }

// converse returns a function that sends the next turn, in a session or with
// the whole history.
func (d dialogue) converse(inSession bool) func(headers ...string) *servertest.Reply {
	var turns []string
	return func(headers ...string) *servertest.Reply {
		question := longQuestion(len(turns) / 2)
		turns = append(turns, question, "re: "+question)
		if inSession {
			return d.Post(d.api, d.body("rules", question), append(headers, "Reprise-Session: s")...).Is("miss")
		}
		return d.Post(d.api, d.body("rules", turns[:len(turns)-1]...), headers...).Is("miss")
	}
}

func withAndWithoutSession(t *testing.T, test func(*testing.T, dialogue, bool), settings ...string) {
	t.Parallel()
	for _, api := range servertest.ChatAPIs {
		for _, inSession := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/session=%v", api, inSession), func(t *testing.T) {
				test(t, newDialogue(t, api, inSession, settings...), inSession)
			})
		}
	}
}

func TestToolCallsAndResultsAreCutTogether(t *testing.T) {
	eachDialogue(t, func(t *testing.T, d dialogue) {
		sizes := map[int]bool{}
		for limit := 20; limit < 200; limit += 25 {
			id, budget := fmt.Sprint(limit), fmt.Sprint("Reprise-Budget: history=", limit)
			d.next(twoCalls)
			d.say(id, "look "+id, budget).Is("miss")
			d.answerCalls(id, longQuestion(0), budget).Is("miss")
			assert.Len(t, d.prompt(), 5, "the loop in progress is never cut")
			d.say(id, "thanks", budget).Is("miss")
			sizes[len(d.prompt())] = true
		}
		assert.Equal(t, map[int]bool{1: true, 7: true}, sizes)
	})
}

func TestCutHoldsStillBetweenLargeSteps(t *testing.T) {
	withAndWithoutSession(t, func(t *testing.T, d dialogue, inSession bool) {
		send, cuts := d.converse(inSession), 0
		var before []string
		var reply *servertest.Reply
		for range 24 {
			reply = send()
			if prompt := d.prompt(); len(prompt) < len(before) || !slices.Equal(before, prompt[:len(before)]) {
				cuts++
			}
			before = d.prompt()
			require.Equal(t, "system: rules", before[0])
		}
		assert.Equal(t, 3, cuts)
		assert.Equal(t, "messages=36, history=1008, context=0", reply.Header.Get("Reprise-Trimmed"))
		assert.Contains(t, reply.Header.Get("Reprise-Tokens"), "history=280")
		assert.Positive(t, d.Metric("reprise_trimmed_tokens_total", "layer=history"))
		assert.Equal(t, 24.0*5, d.Metric("reprise_layer_tokens_total", "layer=system"))
		if inSession {
			assert.Len(t, d.history("s"), 49, "the full history is kept")
		}
	}, "HISTORY_TOKENS=600")
}

func TestImagesAreBoundedAndToolsAndOutputReserved(t *testing.T) {
	eachDialogue(t, func(t *testing.T, d dialogue) {
		req, err := formats.Named(d.api).Parse(d.body("", strings.Repeat(" word", 1000), "noted", "What is this?"))
		require.NoError(t, err)
		image := llm.Part{Kind: llm.Image, Literal: llm.TextPart("data:image/png;base64," + strings.Repeat("iVBO", 125_000)).Literal}
		req.Messages[2] = llm.Message{Role: llm.User, Parts: []llm.Part{image, llm.TextPart("What is this?")}}
		withImage, err := req.Format.Encode(req)
		require.NoError(t, err)
		withTools := func(words int) []byte {
			body, _ := sjson.SetRawBytes(withImage, "tools", fmt.Appendf(nil, `[{"type":"function","name":"f","description":%q}]`, strings.Repeat(" word", words)))
			return body
		}
		const budget = "Reprise-Budget: window=4000, output=500"

		d.Post(d.api, withImage, budget).Is("miss")
		assert.Len(t, d.prompt(), 4)
		assert.Equal(t, 500, d.lastRequest().MaxOutput)
		require.Equal(t, http.StatusOK, d.Post(d.api, withTools(1000), budget).Status)
		assert.Len(t, d.prompt(), 2)
		d.refusal(d.Post(d.api, withTools(2000), budget), http.StatusBadRequest, "history=1010, context=0, input=1608, output=500")
	})
}

func TestModelsWindowTrimsASessionButNotAPlainRequest(t *testing.T) {
	t.Parallel()
	d := newDialogue(t, fake.Chat, false)
	long := strings.Repeat(" word", 9000)
	body := fake.Body(d.api, "gpt-3.5-turbo", false, "", long, long, "Why?")
	reply := d.Post(d.api, body).Is("miss")
	assert.Equal(t, body, d.Provider.Last().Body)
	assert.Empty(t, reply.Header.Get("Reprise-Tokens"))
	d.Post(d.api, body, "Reprise-Session: s", "Cache-Control: no-cache").Is("miss")
	assert.Equal(t, []string{"user: Why?"}, d.prompt())
}

func TestAnswerToATrimmedPromptIsNotServedWithoutThatBudget(t *testing.T) {
	eachDialogue(t, func(t *testing.T, d dialogue) {
		body := d.body("<retrieved>a</retrieved>Use these.", "<retrieved>"+longQuestion(0)+"</retrieved>Why?")
		reply := d.Post(d.api, body, "Reprise-Budget: context=15").Is("miss")
		assert.Equal(t, []string{"system: <retrieved>a</retrieved>Use these.", "user: Why?"}, d.prompt())
		assert.Contains(t, reply.Header.Get("Reprise-Trimmed"), "context=3")
		d.Post(d.api, body, "Reprise-Budget: context=15").Is("exact")
		d.Post(d.api, body).Is("miss")
	})
}

func asksForSummary(r *fake.Request) bool { return strings.Contains(string(r.Body), "Write a summary") }

func TestSummaryIsMadeOnceAndPaidByTheCaller(t *testing.T) {
	withAndWithoutSession(t, func(t *testing.T, d dialogue, inSession bool) {
		var asked []*fake.Request
		d.Provider.Respond(func(r *fake.Request) fake.Reply {
			if !asksForSummary(r) {
				return replyRe(r)
			}
			asked = append(asked, r)
			return fake.Reply{Text: fmt.Sprint("gist ", len(asked)), Usage: &fake.Usage{Input: 90, Output: 10}}
		})
		send := d.converse(inSession)
		var reply *servertest.Reply
		for turn := range 18 {
			reply = send(fmt.Sprint("Idempotency-Key: ", turn))
		}
		require.Len(t, asked, 2)
		assert.Contains(t, asked[1].Question, "gist 1")
		assert.NotContains(t, asked[1].Question, "turn 0")
		assert.Equal(t, "Bearer "+servertest.Key, asked[0].Header.Get("Authorization"))
		assert.Empty(t, asked[0].Header.Get("Idempotency-Key"))
		assert.Equal(t, "gpt-4o", asked[0].Model)
		assert.True(t, gjson.GetBytes(asked[0].Body, "max_completion_tokens").Exists())

		assert.Equal(t, []string{"system: rules", "user: Summary of our conversation so far:\ngist 2", "assistant: Noted."}, d.prompt()[:3])
		assert.Contains(t, reply.Header.Get("Reprise-Trimmed"), "summarized")
		assert.EqualValues(t, 200, d.Metrics.Ledger.Statement().Costs["summary"].Tokens)
	}, "HISTORY_TOKENS=600", "CONTEXT_STRATEGY=hybrid", "SUMMARY_MODEL=gpt-4o")
}

func TestFailedSummaryLeavesTheWindow(t *testing.T) {
	withAndWithoutSession(t, func(t *testing.T, d dialogue, inSession bool) {
		d.Provider.Respond(func(r *fake.Request) fake.Reply {
			if asksForSummary(r) {
				return fake.Reply{Status: http.StatusInternalServerError, Text: "quoting " + r.Question}
			}
			return replyRe(r)
		})
		send := d.converse(inSession)
		for range 7 {
			send()
		}
		assert.Equal(t, "user: "+longQuestion(4), d.prompt()[1])
		assert.Equal(t, 1.0, d.Metric("reprise_summaries_total", "result=failed"))
		assert.NotContains(t, d.Log(), "word word")

		d.Provider.Respond(replyRe)
		send()
		assert.Contains(t, d.prompt()[1], "turn 0", "the summary catches up")
	}, "HISTORY_TOKENS=300", "CONTEXT_STRATEGY=summary")
}

func TestSummaryGoesOnlyToTheRequestsOwnProvider(t *testing.T) {
	t.Parallel()
	other := servertest.Start(t)
	d := newDialogue(t, fake.Anthropic, false, "ANTHROPIC_URL="+other.ProviderURL+"/v1", "SUMMARY_MODEL=gpt-4o")
	d.Post(d.api, fake.Body(d.api, "claude-haiku-4-5", false, "", strings.Repeat(" word", 400), "noted", "Why?"),
		"Reprise-Budget: history=200, strategy=summary", "Authorization:", "X-Api-Key: sk-ant", "Anthropic-Version: 2023-06-01").Is("miss")
	assert.Zero(t, d.Provider.Calls())
	summary := other.Provider.Requests()[0]
	assert.Equal(t, []string{"/v1/chat/completions", "claude-haiku-4-5", "Bearer sk-ant"},
		[]string{summary.Path, summary.Model, summary.Header.Get("Authorization")})
}

func TestAzureIsAskedForASummaryAtTheModelsDeployment(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "HISTORY_TOKENS=300", "CONTEXT_STRATEGY=summary", "SUMMARY_MODEL=small")
	for path, api := range map[string]string{"/openai/responses": fake.Responses, "/openai/deployments/big/chat/completions": fake.Chat} {
		before := s.Provider.Calls()
		s.Do(http.MethodPost, path+"?api-version=1", body(api, "", slices.Repeat([]string{strings.Repeat(api+" word ", 40)}, 13)...))
		summary := s.Provider.Requests()[before]
		require.True(t, asksForSummary(summary))
		assert.Equal(t, "/openai/deployments/small/chat/completions?api-version=1", summary.Path+"?"+summary.Query)
	}
}
