package proxy_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server/servertest"
)

func TestRefusedLongMessageDoesNotCostTheSessionItsHistory(t *testing.T) {
	t.Parallel()
	d := newDialogue(t, fake.Chat, false, "CONTEXT_WINDOW=1000")
	first := "my cat is Miso" + strings.Repeat(" word", 100)
	d.say("s", first)
	d.next(fake.Reply{Status: http.StatusBadRequest})
	require.Equal(t, http.StatusBadRequest, d.say("s", strings.Repeat(" word", 850)).Status)
	require.Len(t, d.prompt(), 1)
	d.say("s", "my cat?")
	assert.Equal(t, []string{"user: " + first, "assistant: re: " + first, "user: my cat?"}, d.prompt())
}

func TestRevokedKeyAddsNothingWhileTheProviderIsDown(t *testing.T) {
	t.Parallel()
	d := newDialogue(t, fake.Chat, false)
	d.say("s", "one")
	for _, status := range []int{http.StatusUnauthorized, http.StatusServiceUnavailable} {
		d.next(fake.Reply{Status: status})
		require.Equal(t, status, d.Post(d.api, d.body("planted", "planted"), "Reprise-Session: s").Status)
	}
	d.Advance(time.Second)
	d.say("s", "two")
	assert.Equal(t, []string{"user: one", "assistant: re: one", "user: two"}, d.prompt())
}

func TestMessageWithARepeatedMemberCanBeRead(t *testing.T) {
	t.Parallel()
	d := newDialogue(t, fake.Chat, false)
	d.Post(d.api, []byte(`{"model":"m","messages":[{"role":"user","content":"one","name":"a","name":"b"}]}`), "Reprise-Session: s")
	assert.Contains(t, d.history("s"), "user: one")
}

func TestAddedMessagesGoToTheEndUserThatTheBodyNames(t *testing.T) {
	t.Parallel()
	d := newDialogue(t, fake.Chat, false)
	add := func(query, member string) int {
		return d.Do(http.MethodPost, sessionPath("s", query), []byte(`{`+member+`,"messages":[{"role":"user","content":"hi"}]}`)).Status
	}
	assert.Equal(t, http.StatusOK, add("", `"user":42`))
	assert.Equal(t, http.StatusOK, add("", `"safety_identifier":"42"`))
	assert.Equal(t, http.StatusBadRequest, add("user=ann", `"user":"42"`))
	assert.Len(t, d.stored("s", "user=42"), 2)
	assert.Empty(t, d.stored("s", ""))
}

func TestAClientThatHangsUpAtTheFinishReasonKeepsItsTurn(t *testing.T) {
	t.Parallel()
	for api, events := range map[string]string{
		fake.Chat: chunks(`{"index":0,"delta":{"role":"assistant","content":"Whole."},"finish_reason":"stop"}`),
		fake.Anthropic: `data: {"type":"message_start","message":{"type":"message","role":"assistant","content":[{"type":"text","text":"Whole."}]}}` + "\n\n" +
			`data: {"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":1}}` + "\n\n",
	} {
		slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			w.Header().Set("Content-Type", sse)
			fmt.Fprint(w, events)
			assert.NoError(t, http.NewResponseController(w).Flush())
			<-r.Context().Done()
		}))
		t.Cleanup(slow.Close)
		s := servertest.Start(t).Restart("UPSTREAM_URL="+slow.URL+"/v1", "ANTHROPIC_URL="+slow.URL+"/v1")
		ctx, hangUp := context.WithCancel(t.Context())
		openStream(t, s.NewRequest(ctx, http.MethodPost, fake.Path(api), streamed(api, question), "Reprise-Session: s"))
		hangUp()
		s.Settle()
		assert.Contains(t, string(s.Do(http.MethodGet, sessionPath("s", ""), nil).Body), "Whole.", api)
	}
}

func TestAnAnswerThatASessionCannotReadIsAnError(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		reply(s, fake.Reply{Raw: `{"surprise":true}`})
		got := s.Ask(api, question, "Reprise-Session: s")
		require.Equal(t, http.StatusBadGateway, got.Status)
		require.Contains(t, string(got.Body), "session cannot keep it")
	})
}

func TestAnUnknownKeyThatHangsUpLeavesNoSession(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	release := hold(s, fake.Reply{})
	ctx, hangUp := context.WithCancel(t.Context())
	go func() {
		eventually(t, func() bool { return s.Provider.Calls() == 1 })
		hangUp()
	}()
	_, err := http.DefaultClient.Do(s.NewRequest(ctx, http.MethodPost, fake.Path(fake.Chat), body(fake.Chat, "", question), "Reprise-Session: s")) //nolint:bodyclose // there is no reply
	require.Error(t, err)
	s.Settle()
	release()
	s.Ask(fake.Chat, question).Is("miss")
	assert.Empty(t, gjson.GetBytes(s.Do(http.MethodGet, "/reprise/v1/sessions", nil).Body, "data").Array())
}

func TestEditedMessageReplacesTheStoredOne(t *testing.T) {
	eachDialogue(t, func(t *testing.T, d dialogue) {
		d.say("s", "one")
		d.say("s", "two")
		d.Post(d.api, d.body("", "one", "re: one", "2", "re: two", "three"), "Reprise-Session: s").Is("miss")
		want := []string{"user: one", "assistant: re: one", "user: 2", "assistant: re: two", "user: three"}
		assert.Equal(t, want, d.prompt())
		d.say("s", "four")
		assert.Equal(t, append(want, "assistant: re: three", "user: four"), d.prompt())
	})
}

func TestReplySaysHowManyMessagesWereRestored(t *testing.T) {
	eachDialogue(t, func(t *testing.T, d dialogue) {
		restored := func(reply *servertest.Reply) string { return reply.Header.Get("Reprise-Restored") }
		for id, outcome := range []string{"miss", "exact"} {
			for i, text := range []string{"one", "two", "three"} {
				assert.Equal(t, fmt.Sprint(2*i), restored(d.say(fmt.Sprint(id), text).Is(outcome)))
			}
		}
		assert.Equal(t, "0", restored(d.say("0", "four", "Authorization: Bearer sk-rotated")))
		assert.Empty(t, restored(d.Ask(d.api, "no session")))
	}, "HISTORY_MESSAGES=2")
}
