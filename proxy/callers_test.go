package proxy_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server/servertest"
)

func TestAnUnknownHeaderSeparatesAnswers(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		for _, name := range []string{"X-Forwarded-Email", "X-Consumer-Id", "X-LiteLLM-Customer-Id", "Session-Id", "X-Never-Heard-Of"} {
			s.Ask(api, question, name+": ann").Is("miss")
			s.Ask(api, rewording, name+": ann").Is("semantic")
			s.Ask(api, rewording, name+": bob", noStore).Is("miss")
			s.Ask(api, question, name+": bob").Is("miss")
		}
	}, "SHARE=tenant")
}

func TestHarmlessHeadersSplitNeitherAnswersNorSessions(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "IGNORE_HEADERS=X-Build, x-edge-*")
	s.Ask(fake.Chat, question).Is("miss")
	for i, name := range []string{
		"X-Anti-Forgery-Token", "Elastic-Apm-Traceparent", "X-Honeycomb-Trace", "Sentry-Trace", "X-Cloud-Trace-Context", "IdempotencyKey",
		"X-Portkey-Trace-Id", "X-CSRF-Token", "X-XSRF-TOKEN", "X-Idempotency-Key", "Traceparent", "X-Amzn-Trace-Id",
		"X-Forwarded-For", "Sec-Fetch-Mode", "X-Stainless-Retry-Count", "X-Build", "X-Edge-Location",
	} {
		header := fmt.Sprint(name, ": ", i)
		s.Ask(fake.Chat, question, header).Is("exact")
		s.Ask(fake.Chat, fmt.Sprint("Turn ", i), header, "Reprise-Session: s").Is("miss")
		require.Len(t, gjson.GetBytes(s.Provider.Last().Body, "messages").Array(), 2*i+1, name)
	}
	s.Ask(fake.Chat, question, "X-Edge-Token: a").Is("miss") // no pattern takes in a credential
}

func TestAKeyThatTheProviderRefusesInAnyWayStopsHitting(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		const gemini = `[{"error":{"code":400,"message":"API key not valid. Please pass a valid API key.","status":"INVALID_ARGUMENT"}}]`
		for _, c := range []struct {
			refusal fake.Reply
			then    string
		}{
			{fake.Reply{Status: 403}, "miss"},
			{fake.Reply{Status: 400, Raw: gemini}, "miss"},
			{fake.Reply{Status: 400, Raw: `{"error":{"message":"max_tokens is too large"}}`}, "exact"},
		} {
			s.Ask(api, question)
			s.Ask(api, question).Is("exact")
			reply(s, c.refusal)
			refused := s.Ask(api, "Something new entirely")
			require.Equal(t, c.refusal.Status, refused.Status)
			if c.refusal.Raw != "" {
				require.Equal(t, c.refusal.Raw, string(refused.Body))
			}
			reply(s, fake.Reply{})
			s.Ask(api, question).Is(c.then)
		}
	})
}

func TestOnlyIfCachedSaysThatTheKeyIsUnverified(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Ask(fake.Chat, question).Is("miss")
	s.Advance(2 * time.Hour)
	for _, asked := range []string{question, "Bake rye bread"} {
		got := s.Ask(fake.Chat, asked, "Cache-Control: only-if-cached")
		require.Equal(t, http.StatusGatewayTimeout, got.Status)
		require.Contains(t, string(got.Body), "credential_unverified")
	}
}

func TestAHeldKeyFollowsItsFile(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(file, []byte("first\n"), 0o600))
	s := servertest.Start(t, "CLIENT_KEYS=acme:"+servertest.Key, "UPSTREAM_KEY_FILE="+file)
	s.Ask(fake.Chat, question).Is("miss")
	require.Equal(t, "Bearer first", s.Provider.Last().Header.Get("Authorization"))
	require.NoError(t, os.WriteFile(file, []byte("second\n"), 0o600))
	eventually(t, func() bool {
		s.Ask(fake.Chat, "Anything", noCache, noStore)
		return s.Provider.Last().Header.Get("Authorization") == "Bearer second"
	})
	s.Ask(fake.Chat, question).Is("exact")
}

func TestRegenerateGetsANewAnswerAndReplacesNothing(t *testing.T) {
	eachBackEnd(t, func(t *testing.T, s *servertest.Server, api string) {
		as := func(user string) []byte { return with(t, streamed(api, question), "metadata.user_id", `"`+user+`"`) }
		first := s.Post(api, as("ann")).Is("miss").Text()
		seen := map[string]bool{first: true}
		for range 2 {
			again := s.Post(api, as("ann")).Is("miss")
			require.Contains(t, again.Header.Get("Cache-Status"), "detail=regenerate")
			seen[again.Text()] = true
		}
		require.Len(t, seen, 3)
		require.Equal(t, first, s.Post(api, as("bob")).Is("exact").Text())
		s.Post(api, as("bob")).Is("miss")

		s.Post(api, with(t, as("ann"), "stream", "false")).Is("exact")
		s.Post(api, with(t, as("ann"), messagesPath(api)+".0.content", `"Bake rye bread"`)).Is("miss")
		s.Post(api, as("ann")).Is("exact") // it is no longer the last one
		greedy := with(t, as("ann"), "temperature", "0")
		s.Post(api, greedy).Is("miss")
		s.Post(api, greedy).Is("exact")
		s.Post(api, streamed(api, question)).Is("exact")
		s.Post(api, streamed(api, question)).Is("exact") // nobody is named
	}, "SHARE=tenant")
}

func TestRegenerateIsRecognisedOnAnotherReplica(t *testing.T) {
	t.Parallel()
	a := servertest.Start(t, withRedis(t))
	request := with(t, streamed(fake.Chat, question), "user", `"ann"`)
	a.Post(fake.Chat, request).Is("miss")
	a.Replica().Post(fake.Chat, request).Is("miss")
}
