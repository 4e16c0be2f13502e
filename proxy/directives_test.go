package proxy_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server/servertest"
)

func withRaw(t *testing.T, body []byte, path, raw string) []byte {
	t.Helper()
	body, err := sjson.SetRawBytes(body, path, []byte(raw))
	require.NoError(t, err)
	return body
}

func messageList(api string) string {
	if api == fake.Responses {
		return "input"
	}
	return "messages"
}

func TestASessionKeepsAnInstructionFromBeforeItsCut(t *testing.T) {
	for _, api := range servertest.ChatAPIs {
		s := servertest.Start(t, "HISTORY_TOKENS=150")
		for turn := range 12 {
			messages := fmt.Sprintf(`[{"role":"user","content":%q}]`, longQuestion(turn))
			if turn == 1 {
				messages = strings.Replace(messages, "]", `,{"role":"system","content":"Answer in Dutch."}]`, 1)
			}
			s.Post(api, withRaw(t, fake.Body(api, "m", false, "rules", "-"), messageList(api), messages), "Reprise-Session: s").Is("miss")
			assert.Equal(t, min(turn, 1), strings.Count(string(s.Provider.Last().Body), "Answer in Dutch."), "%s, turn %d", api, turn)
		}
		assert.NotContains(t, string(s.Provider.Last().Body), "turn 2 ")
	}
}

func TestAThreadIsPassedAndCannotBeInASession(t *testing.T) {
	s := servertest.Start(t)
	body := withRaw(t, fake.Body(fake.Anthropic, "m", false, "", "Hi"), "thread", `{"type":"create"}`)
	s.Post(fake.Anthropic, body).Is("pass")
	s.Post(fake.Anthropic, body).Is("pass")
	assert.Equal(t, http.StatusBadRequest, s.Post(fake.Anthropic, body, "Reprise-Session: s").Status)
	assert.Equal(t, 2, s.Provider.Calls())
}

func TestARefusedRequestAndItsRetryWithACreditTokenGoAsTheyCame(t *testing.T) {
	s := servertest.Start(t, "PROFILE=anthropic")
	system := "Current time: 2027-01-02T10:00:00Z\n\n" + strings.Repeat("Follow the rules. ", 2000)
	first := fake.Body(fake.Anthropic, "claude-sonnet-4-6", false, system, "Hi")
	for _, body := range [][]byte{first, withRaw(t, first, "fallback_credit_token", `"t"`)} {
		s.Post(fake.Anthropic, body, "Anthropic-Beta: fallback-credit-2026-07-01")
		assert.Equal(t, string(body), string(s.Provider.Last().Body))
	}
	s.Post(fake.Anthropic, first)
	assert.NotEqual(t, string(first), string(s.Provider.Last().Body), "it is planned otherwise")
}

func TestALinkInRestoredHistoryIsLinkedContent(t *testing.T) {
	s := servertest.Start(t)
	const picture = `{"model":"m","input":[{"role":"user","content":[{"type":"input_image","image_url":"https://example.com/latest.jpg"}]}]}`
	s.Post(fake.Responses, []byte(picture), "Reprise-Session: s")
	reply := s.Ask(fake.Responses, "Is the gate open?", "Reprise-Session: s").Is("miss")
	assert.Contains(t, reply.Header.Get("Cache-Status"), "linked_content")

	s.Post(fake.Responses, []byte(picture))
	id := gjson.GetBytes(s.Post(fake.Responses, []byte(picture)).Is("exact").Body, "id").Raw
	reply = s.Post(fake.Responses, []byte(`{"model":"m","input":"Is it shut?","previous_response_id":`+id+`}`)).Is("miss")
	assert.Contains(t, reply.Header.Get("Cache-Status"), "linked_content")
}

func TestAPromptIsCutToItsModelsInputLimit(t *testing.T) {
	s := servertest.Start(t)
	long := strings.Repeat(" word", 100_000)
	body := fake.Body(fake.Chat, "gpt-5-mini", false, "", "a"+long, "A", "b"+long, "B", "c"+long, "C", "Why?")
	s.Post(fake.Chat, body, "Reprise-Budget: window=400000").Is("miss")
	assert.Less(t, strings.Count(string(s.Provider.Last().Body), " word"), 272_000)
}
