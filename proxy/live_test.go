package proxy_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server/servertest"
)

func TestEqualStreamsFollowTheFirstWhileItIsStillOpen(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		release, request := holdAfterFirstEvent(s), streamed(api, question)
		if api == fake.Responses {
			request = with(t, request, "store", "false")
		}
		var streams []io.Reader
		for range 5 { // each returns only once it has had an event
			streams = append(streams, openStream(t, s.NewRequest(t.Context(), http.MethodPost, fake.Path(api), request)))
		}
		release()
		ids := map[string]bool{}
		for _, stream := range streams {
			events, err := io.ReadAll(stream)
			require.NoError(t, err)
			text, err := fake.ReadText(api, events)
			require.NoError(t, err)
			require.Equal(t, "Held back.", text)
			ids[regexp.MustCompile(`"id":"[^"]+"`).FindString(string(events))] = true
		}
		require.Len(t, ids, 5)
		require.Equal(t, 1, s.Provider.Calls())
		require.EqualValues(t, 4, s.Metric("reprise_requests_total", "outcome=collapsed"))
		require.Positive(t, s.Metric("reprise_tokens_saved_total", "cause=collapsed"))
	}, "COLLAPSE_WAIT=10m")
}

func TestAFollowerGetsUsageOnlyIfItAsks(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	release, plain := holdAfterFirstEvent(s), streamed(fake.Chat, question)
	var streams []io.Reader
	for _, request := range [][]byte{plain, with(t, plain, "stream_options.include_usage", "true"), plain} {
		streams = append(streams, openStream(t, s.NewRequest(t.Context(), http.MethodPost, fake.Path(fake.Chat), request)))
	}
	release()
	for i, stream := range streams {
		events, err := io.ReadAll(stream)
		require.NoError(t, err)
		require.Equal(t, i == 1, bytes.Contains(events, []byte("prompt_tokens")))
	}
	require.Equal(t, 1, s.Provider.Calls())
}

func TestAFollowerIsNeverSentAnotherRequestsEcho(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "SHARE=tenant", "COLLAPSE_WAIT=10m")
	release := holdAfterFirstEvent(s)
	defer release()
	for _, user := range []string{`"ann"`, `"bob"`} {
		openStream(t, s.NewRequest(t.Context(), http.MethodPost, fake.Path(fake.Responses), with(t, streamed(fake.Responses, question), "user", user)))
	}
	require.Equal(t, 2, s.Provider.Calls())
}

func TestAStreamDoesNotWaitOutAnotherReplicasStream(t *testing.T) {
	t.Parallel()
	a := servertest.Start(t, withRedis(t), "COLLAPSE_WAIT=10m")
	release := holdAfterFirstEvent(a)
	defer release()
	for _, s := range []*servertest.Server{a, a.Replica()} {
		openStream(t, s.NewRequest(t.Context(), http.MethodPost, fake.Path(fake.Chat), streamed(fake.Chat, question)))
	}
	require.Equal(t, 2, a.Provider.Calls())
}

func TestARequestThatQueuedBeforeAPurgeDoesNotStore(t *testing.T) {
	eachBackEnd(t, func(t *testing.T, s *servertest.Server, api string) {
		release := hold(s, fake.Reply{})
		wait := burst(t, api, with(t, body(api, "", question), "metadata.user_id", `"ann"`), 3, s)
		eventually(t, func() bool { return s.Proxy.Waiting() == 3 && s.Provider.Calls() == 1 })
		_, err := s.Cache.Purge(t.Context(), cache.Selector{User: cache.UserDigest("ann")})
		require.NoError(t, err)
		release()
		wait()
		s.Post(api, with(t, body(api, "", question), "metadata.user_id", `"ann"`)).Is("miss")
	})
}

func TestWhiteSpaceAheadOfAnAnswerIsRelayedAtOnce(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		seen := make(chan struct{})
		slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			answer := httptest.NewRecorder()
			s.Provider.ServeHTTP(answer, r)
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, "\n")
			assert.NoError(t, http.NewResponseController(w).Flush())
			<-seen
			fmt.Fprint(w, " \n", answer.Body)
		}))
		defer slow.Close()
		s = s.Restart("UPSTREAM_URL=" + slow.URL + "/v1")
		stream := openStream(t, s.NewRequest(t.Context(), http.MethodPost, fake.Path(api), body(api, "", question)))
		close(seen)
		whole, err := io.ReadAll(stream)
		require.NoError(t, err)
		text, err := fake.ReadText(api, bytes.TrimSpace(whole))
		require.NoError(t, err)
		require.Equal(t, text, s.Ask(api, question).Is("exact").Text())
	})
}
