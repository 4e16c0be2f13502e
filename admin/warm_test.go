package admin_test

import (
	"bytes"
	"encoding/json/v2"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/admin"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server/servertest"
)

func (s server) warm(pin bool, question, answer string) {
	s.t.Helper()
	in := admin.WarmRequest{APIKey: servertest.Key, Body: string(chat("", "x")), Pin: pin, Rows: []admin.FAQRow{{Question: question, Answer: answer}}}
	status, reply := s.admin(http.MethodPost, "/api/v1/warm", in)
	require.Equal(s.t, http.StatusOK, status, reply)
}

func TestTheWordsOfAWarmedQuestionHitWithoutAnEmbedding(t *testing.T) {
	s := start(t)
	s.warm(false, "When do you open?", "At nine.")
	embedded := s.Embedder.Calls.Load()
	assert.Equal(t, "At nine.", s.Ask(fake.Chat, "when do you open").Is("semantic").Text())
	assert.Equal(t, embedded, s.Embedder.Calls.Load())
}

func TestAHitOnAWarmedAnswerSavesItsEstimatedTokens(t *testing.T) {
	s := start(t)
	s.warm(false, "When do you open?", "At nine.")
	s.Ask(fake.Chat, "When do you open?").Is("exact")
	// Five tokens of question, four around the message, and three of answer.
	assert.InDelta(t, 12, s.Metric("reprise_tokens_saved_total"), 0)
	assert.Positive(t, s.Metric("reprise_dollars_saved_total"))
}

func TestWarmingAgainChangesAPinnedAnswerAndKeepsThePin(t *testing.T) {
	s := start(t)
	s.warm(true, "When do you open?", "At nine.")
	s.warm(false, "When do you open?", "At ten.")
	s.Advance(100 * time.Hour)
	s.Ask(fake.Chat, "When do you open?", "Cache-Control: no-cache").Is("miss")
	assert.Equal(t, "At ten.", s.Ask(fake.Chat, "When do you open?").Is("approved").Text())
}

func TestTheProvidersAnswerToARewordingDoesNotDisplaceAPinnedOne(t *testing.T) {
	s := start(t, "AUDIT_EVERY=1")
	s.warm(true, "When do you open?", "At nine.")
	assert.Equal(t, "At nine.", s.Ask(fake.Chat, "when do you open").Is("approved").Text())
	s.Ask(fake.Chat, "when do you open", "Cache-Control: no-cache").Is("miss")
	assert.Equal(t, "At nine.", s.Ask(fake.Chat, "WHEN do you open").Is("approved").Text())
}

func TestAMissOrAnAuditInFlightLeavesANewPinInPlace(t *testing.T) {
	for _, audit := range []bool{false, true} {
		s := start(t, "AUDIT_EVERY=1")
		question := "When do you open?"
		if audit {
			s.warm(false, question, "At eight in the morning on every working day.")
			question = "when do you open"
		}
		s.Provider.Respond(func(*fake.Request) fake.Reply {
			in := admin.WarmRequest{APIKey: servertest.Key, Body: string(chat("", "x")), Pin: true, Rows: []admin.FAQRow{{Question: "When do you open?", Answer: "At nine."}}}
			body, err := json.Marshal(in)
			assert.NoError(t, err)
			s.Admin.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodPost, s.AdminURL+"/api/v1/warm", bytes.NewReader(body)))
			return fake.Reply{Text: "Please look at our website for such details."}
		})
		s.Ask(fake.Chat, question).Is("miss")
		s.Settle()
		assert.Equal(t, "At nine.", s.Ask(fake.Chat, "When do you open?").Is("approved").Text())
	}
}
