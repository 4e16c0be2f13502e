package proxy_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/fake"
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
