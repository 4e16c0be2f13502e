package proxy_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/testenv"
	"github.com/reprise-proxy/reprise/server/servertest"
)

func providerUp(s *servertest.Server) bool {
	return s.Gauge("reprise_dependency_up", "dependency=provider") == 1
}

func TestAFailingProviderShowsInHealthAndItsRequestsAreNoMisses(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		require.True(t, providerUp(s))
		reply(s, fake.Reply{Status: http.StatusServiceUnavailable, Text: "cannot answer: my secret question"})
		s.Ask(api, "my secret question")
		s.Ask(api, "my secret question")
		require.ErrorContains(t, s.Health()["provider"], "answered 503 Service Unavailable (2 calls in a row")
		assert.NotContains(t, s.Health()["provider"].Error(), "secret")
		assert.False(t, providerUp(s))

		reply(s, fake.Reply{Status: http.StatusTooManyRequests})
		s.Ask(api, "Another question")
		assert.True(t, providerUp(s), "a refusal concerns one caller")
		s.Ask(api, "Another question", "Cache-Control: only-if-cached")

		assert.InDelta(t, 2, s.Metric("reprise_requests_total", "outcome=failed", "reason=provider_failed"), 0)
		assert.InDelta(t, 1, s.Metric("reprise_requests_total", "outcome=failed", "reason=provider_refused"), 0)
		assert.InDelta(t, 1, s.Metric("reprise_requests_total", "outcome=miss"), 0)

		reply(s, fake.Reply{Text: "An answer that breaks off", DropAfter: 2})
		s.Post(api, streamed(api, "A third question"))
		assert.ErrorContains(t, s.Health()["provider"], "broke off a reply")
		assert.InDelta(t, 3, s.Metric("reprise_requests_total", "outcome=failed", "reason=provider_failed"), 0)
	})
}

func TestAStreamThatEndsInAnErrorEventHasFailed(t *testing.T) {
	s := servertest.Start(t)
	reply(s, fake.Reply{ContentType: "text/event-stream", Raw: `data: {"error":{"message":"overloaded"}}` + "\n\n"})
	s.Post(fake.Chat, streamed(fake.Chat, "Hello?"))
	assert.InDelta(t, 1, s.Metric("reprise_requests_total", "outcome=failed"), 0)
}

func TestADeadProviderIsNotHiddenByALiveOne(t *testing.T) {
	dead := "127.0.0.1:" + testenv.FreePort(t)
	s := servertest.Start(t, "ANTHROPIC_URL=http://"+dead)
	s.Do(http.MethodPost, fake.Path(fake.Anthropic)+"?key=sk-in-the-query", body(fake.Anthropic, "", "Hello?"))
	s.Ask(fake.Chat, "Hello?").Is("miss")
	require.ErrorContains(t, s.Health()["provider"], dead+" gave no reply: dial tcp")
	assert.NotContains(t, s.Health()["provider"].Error(), "sk-")
}

func TestAHungProviderShowsLongBeforeTheHeaderTimeout(t *testing.T) {
	for _, when := range []string{"before its headers", "after them"} {
		t.Run(when, func(t *testing.T) {
			s, arrived, release := servertest.Start(t), make(chan bool), make(chan bool)
			defer close(release)
			hang := func(int) { arrived <- true; <-release }
			s.Provider.Respond(func(*fake.Request) fake.Reply {
				if when == "after them" {
					return fake.Reply{Text: "Late", BeforeEvent: func(n int) {
						if n == 0 {
							hang(n)
						}
					}}
				}
				hang(0)
				return fake.Reply{Text: "Late"}
			})
			// Each client gives up before the provider counts as hung, and the waits add up.
			giveUpAfter := func(wait time.Duration) {
				ctx, cancel := context.WithCancel(t.Context())
				go func() { <-arrived; s.Advance(wait); cancel() }()
				if resp, err := http.DefaultClient.Do(s.NewRequest(ctx, http.MethodPost, fake.Path(fake.Chat), streamed(fake.Chat, "Hello?"))); err == nil {
					<-ctx.Done()
					resp.Body.Close()
				}
				s.Settle()
			}
			giveUpAfter(time.Second)
			s.Advance(time.Hour)
			require.NoError(t, s.Health()["provider"], "no call waited in that hour")
			giveUpAfter(9 * time.Second)
			require.ErrorContains(t, s.Health()["provider"], "has not replied to any call for")

			reply(s, fake.Reply{Text: "Back"})
			s.Ask(fake.Chat, "Hello?").Is("miss")
			assert.NoError(t, s.Health()["provider"])
		})
	}
}
