package proxy_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server/servertest"
)

func TestBadInputGetsAnErrorInTheAPIsOwnShape(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		check := func(got *servertest.Reply, status int, cause string) {
			t.Helper()
			require.Equal(t, status, got.Status)
			require.Contains(t, gjson.GetBytes(got.Body, "error.message").String(), cause)
			require.Equal(t, api == fake.Anthropic, gjson.GetBytes(got.Body, "type").String() == "error")
		}
		check(s.Post(api, []byte(`{"model":`)), 400, "JSON")
		check(s.Post(api, nil), 400, "JSON")
		check(s.Post(api, bytes.Repeat([]byte("["), 50_000)), 400, "nest")
		check(s.Ask(api, strings.Repeat("x", 100_001)), 413, "REPRISE_MAX_BODY")
		check(s.Ask(api, question, "Reprise-TTL: soon"), 400, "Reprise-TTL")
		check(s.Ask(api, question, "Reprise-Threshold: NaN"), 400, "Reprise-Threshold")
		check(s.Ask(api, question, "Reprise-Tags: "+strings.Repeat("x", 300)), 400, "Reprise-Tags")
		require.Zero(t, s.Provider.Calls())
	}, "MAX_BODY=100KB")
}

func TestABodyOfUnknownLengthIsReadUpToTheLimit(t *testing.T) {
	s := servertest.Start(t, "MAX_BODY=100KB")
	overhead := len(body(fake.Chat, "", ""))
	for size, want := range map[int]int{500: 200, 100_000: 200, 100_001: 413} {
		request := body(fake.Chat, "", strings.Repeat("x", size-overhead))
		req := s.NewRequest(t.Context(), http.MethodPost, fake.Path(fake.Chat), request)
		req.ContentLength = -1
		resp, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		resp.Body.Close()
		require.Equal(t, want, resp.StatusCode)
		if want == 200 {
			require.Equal(t, request, s.Provider.Last().Body)
		}
	}
}

func TestPastTheBufferLimitRequestsArePassedUnread(t *testing.T) {
	s := servertest.Start(t, "MAX_BODY=1MB", "MAX_BUFFERED=1MB")
	release := hold(s, fake.Reply{})
	wait := burst(t, fake.Chat, body(fake.Chat, "", strings.Repeat("x", 900_000)), 1, s)
	eventually(t, func() bool { return s.Provider.Calls() == 1 })
	reply(s, fake.Reply{})

	second := body(fake.Chat, "", strings.Repeat("y", 900_000))
	s.Post(fake.Chat, second).Is("pass")
	require.Equal(t, second, s.Provider.Last().Body)
	s.Ask(fake.Chat, question).Is("miss") // a small body needs no share
	release()
	wait()
	s.Settle()
	s.Post(fake.Chat, second).Is("miss")
}

func TestAnAnnouncedLengthReservesNothingUntilItIsSent(t *testing.T) {
	s := servertest.Start(t, "MAX_BODY=1MB", "MAX_BUFFERED=1MB")
	for range 4 {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
		require.NoError(t, err)
		defer conn.Close()
		fmt.Fprint(conn, "POST /v1/chat/completions HTTP/1.1\r\nHost: x\r\nContent-Length: 1000000\r\n\r\n{")
	}
	eventually(t, func() bool { return s.Gauge("reprise_requests_in_flight") == 4 })
	s.Ask(fake.Chat, strings.Repeat("x", 900_000)).Is("miss")
}

func TestABodyThatParsesToManyTimesItsSizeIsCountedSo(t *testing.T) {
	s := servertest.Start(t, "MAX_BODY=1MB", "MAX_BUFFERED=1MB")
	release := hold(s, fake.Reply{})
	wait := burst(t, fake.Chat, body(fake.Chat, "", strings.Repeat("x", 500_000)), 1, s)
	eventually(t, func() bool { return s.Provider.Calls() == 1 })
	reply(s, fake.Reply{})

	dense := body(fake.Chat, "", slices.Repeat([]string{"Twenty bytes of text or a few more than that."}, 2501)...)
	s.Ask(fake.Chat, strings.Repeat("y", len(dense))).Is("miss")
	require.Contains(t, s.Post(fake.Chat, dense).Is("pass").Header.Get("Cache-Status"), "overload")
	require.Equal(t, dense, s.Provider.Last().Body)
	release()
	wait()
}

func TestAProvidersCookieNeverReachesTheClient(t *testing.T) {
	s := servertest.Start(t)
	reply(s, fake.Reply{Header: http.Header{"Set-Cookie": {"balancer=1"}}})
	require.Empty(t, s.Ask(fake.Chat, question).Is("miss").Header.Get("Set-Cookie"))
	require.Empty(t, s.Do(http.MethodGet, "/v1/models", nil).Is("pass").Header.Get("Set-Cookie"))
}

func TestACredentialIsNeverCheckedAtAnUpstreamThatItMayNotBelongTo(t *testing.T) {
	anthropic := fake.New()
	server := httptest.NewServer(anthropic)
	defer server.Close()
	s := servertest.Start(t, "ANTHROPIC_URL="+server.URL+"/v1")
	key := []string{"Authorization:", "X-Api-Key: sk-ant-1"}
	read := func(headers ...string) int {
		return s.Do(http.MethodGet, "/reprise/v1/sessions/a/messages", nil, append(headers, key...)...).Status
	}
	s.Ask(fake.Anthropic, question, append(key, "Reprise-Session: a")...).Is("miss")
	require.Equal(t, http.StatusOK, read())
	s.Advance(2 * time.Hour)
	require.Equal(t, http.StatusUnauthorized, read())
	require.Equal(t, http.StatusOK, read("Anthropic-Version: 2023-06-01"))
	require.Zero(t, s.Provider.Calls())
}

func TestRequestControls(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		ask := func(text string, headers ...string) *servertest.Reply {
			t.Helper()
			request := body(api, "", text)
			if api == fake.Responses { // under no-store, only a response that nobody will fetch can be a hit
				request = with(t, request, "store", "false")
			}
			return s.Post(api, request, headers...)
		}
		const onlyIfCached = "Cache-Control: only-if-cached"
		require.Equal(t, http.StatusGatewayTimeout, ask(question, onlyIfCached).Status)
		require.Zero(t, s.Provider.Calls())
		ask(question, noStore).Is("miss")
		ask(question, "Reprise-TTL: 0").Is("miss")
		ask(question, "Reprise-TTL: 600").Is("miss")
		ask(question, noStore).Is("exact")
		ask(rewording, onlyIfCached).Is("semantic")
		ask(rewording, noStore, "Reprise-Threshold: 0.999").Is("miss")
		ask("Bake rye bread", noStore, "Reprise-Threshold: 0").Is("miss")
		ask(question, "Cache-Control: No-Cache, no-store").Is("pass")

		s.Advance(100 * time.Second)
		require.Regexp(t, "^1[0-2][0-9]$", ask(question, "Cache-Control: max-age=200").Is("exact").Header.Get("Age"))
		ask(question, "Cache-Control: no-store, max-age=50").Is("miss")
		ask(rewording, "Cache-Control: no-store, max-age=50").Is("miss")
		ask(question, "Cache-Control: no-store, min-fresh=550").Is("miss")
		s.Advance(600 * time.Second)
		ask(question, "Cache-Control: max-stale").Is("exact")
		ask(question, "Cache-Control: max-stale=10").Is("miss")
	}, loose)
}

func TestNoStoreResponseThatMayBeFetchedIsForwarded(t *testing.T) {
	s := servertest.Start(t)
	s.Ask(fake.Responses, question).Is("miss")
	s.Ask(fake.Responses, question, noStore)
	require.Equal(t, 2, s.Provider.Calls())
	s.Ask(fake.Responses, question).Is("exact")
}

func TestNoRepriseHeaderGoesUpstreamAndNoSecretToTheLog(t *testing.T) {
	s := servertest.Start(t)
	headers := []string{"Reprise-Namespace: a", "Reprise-Unknown: b", "X-Custom: kept", "X-Request-Id: trace-me"}
	s.Ask(fake.Chat, question, headers...).Is("miss")
	s.Do(http.MethodGet, "/v1/models?key=sk-in-query", nil, headers...).Is("pass")
	for _, r := range s.Provider.Requests() {
		require.Equal(t, "kept", r.Header.Get("X-Custom"))
		require.Equal(t, "Bearer "+servertest.Key, r.Header.Get("Authorization"))
		require.NotContains(t, fmt.Sprint(r.Header), "Reprise")
	}
	log := s.Log()
	require.Equal(t, 2, strings.Count(log, "msg=request id=trace-me"))
	require.NotContains(t, log, "sk-")
	require.NotContains(t, log, "password")
}

func TestAzurePathsAreCachedByDeploymentAndVersion(t *testing.T) {
	s := servertest.Start(t)
	ask := func(deployment, version, key string) *servertest.Reply {
		return s.Do(http.MethodPost, "/openai/deployments/"+deployment+"/chat/completions?api-version="+version,
			body(fake.Chat, "", question), "Authorization:", "Api-Key: "+key)
	}
	ask("a", "1", "k").Is("miss")
	require.Equal(t, "/openai/deployments/a/chat/completions", s.Provider.Last().Path)
	require.Equal(t, "api-version=1", s.Provider.Last().Query)
	require.Equal(t, "k", s.Provider.Last().Header.Get("Api-Key"))
	ask("a", "1", "k").Is("exact")
	ask("b", "1", "k").Is("miss")
	ask("a", "2", "k").Is("miss")
	ask("a", "1", "other").Is("miss")
}

func TestOtherPathsAreForwardedUntouched(t *testing.T) {
	s := servertest.Start(t, "MAX_BODY=1KB")
	s = s.Restart("UPSTREAM_URL=" + s.ProviderURL + "/gateway/v1/")
	reply(s, fake.Reply{Raw: "stored", ContentType: "text/plain", Header: http.Header{"Cache-Status": {"Origin; hit"}}})
	upload := bytes.Repeat([]byte{0, 0xff, '{'}, 100_000)
	got := s.Do(http.MethodPost, "/v1/files?purpose=a%2Fb;c", upload, "Content-Type: application/octet-stream")
	require.Equal(t, "stored", string(got.Body))
	require.Equal(t, []string{"Origin; hit", "Reprise; fwd=bypass; detail=path"}, got.Header.Values("Cache-Status"))
	last := s.Provider.Last()
	require.Equal(t, "/gateway/v1/files", last.Path)
	require.Equal(t, "purpose=a%2Fb;c", last.Query)
	require.Equal(t, upload, last.Body)

	thread := s.Do(http.MethodPost, "/v1/threads/t1/messages", body(fake.Anthropic, "", question))
	require.Contains(t, strings.Join(thread.Header.Values("Cache-Status"), ","), "fwd=bypass")
}

func TestWebSocketUpgradesAreForwarded(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, peer, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		_, _ = io.Copy(conn, peer)
	}))
	defer echo.Close()
	s := servertest.Start(t, "UPSTREAM_URL="+echo.URL+"/v1")
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
	require.NoError(t, err)
	defer conn.Close()
	fmt.Fprint(conn, "GET /v1/responses HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
	peer := bufio.NewReader(conn)
	resp, err := http.ReadResponse(peer, nil)
	require.NoError(t, err)
	defer resp.Body.Close()
	require.Equal(t, http.StatusSwitchingProtocols, resp.StatusCode)
	fmt.Fprintln(conn, "frame")
	line, err := peer.ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "frame\n", line)
}

func TestAnthropicRequestsReachOnlyTheirOwnUpstream(t *testing.T) {
	anthropic := fake.New()
	server := httptest.NewServer(anthropic)
	defer server.Close()
	s := servertest.Start(t, "ANTHROPIC_URL="+server.URL+"/v1", "CLIENT_KEYS=acme:"+servertest.Key, "UPSTREAM_KEY=sk-openai")
	s.Ask(fake.Anthropic, question).Is("miss")
	s.Do(http.MethodGet, "/v1/models", nil, "Anthropic-Version: 2023-06-01").Is("pass")
	s.Do(http.MethodPost, "/v1/messages/count_tokens", nil)
	require.Zero(t, s.Provider.Calls())
	require.Equal(t, 3, anthropic.Calls())
	for _, r := range anthropic.Requests() {
		require.NotContains(t, fmt.Sprint(r.Header), "sk-")
	}
}

func TestTheCacheStaysWithinItsSize(t *testing.T) {
	s := servertest.Start(t, "MAX_SIZE=100KB", "SIMILARITY_THRESHOLD=off")
	reply(s, fake.Reply{Text: strings.Repeat("long ", 1000)})
	for i := range 40 {
		s.Ask(fake.Chat, fmt.Sprint("Question ", i)).Is("miss")
	}
	s.Ask(fake.Chat, "Question 39").Is("exact")
	require.LessOrEqual(t, s.Metric("reprise_stored_bytes"), 100e3)
	require.Positive(t, s.Metric("reprise_evictions_total"))
}

func TestNothingIsEmbeddedBeforeTheProviderWhereNothingCanMatch(t *testing.T) {
	s := servertest.Start(t)
	s.Provider.Respond(func(*fake.Request) fake.Reply {
		return fake.Reply{Text: fmt.Sprint("Embedded so far: ", s.Embedder.Calls.Load())}
	})
	require.Equal(t, "Embedded so far: 0", s.Ask(fake.Chat, question).Text())
	eventually(t, func() bool { return s.Embedder.Calls.Load() == 1 })
	s.Ask(fake.Chat, strings.ToLower(question)).Is("semantic")
	require.EqualValues(t, 1, s.Embedder.Calls.Load(), "equal words need no vector")
}

func TestAfterARestartEqualWordsNeedOneVectorAndThenNone(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Ask(fake.Chat, "How do I reset my password?").Is("miss")
	s.Ask(fake.Chat, "Where is my parcel?", "Cache-Control: no-store").Is("miss") // waits for the first one's vector
	s = s.Restart()
	s.Ask(fake.Chat, "how do I reset my password").Is("semantic")
	s.Ask(fake.Chat, "Hello, how do I reset my password, please?").Is("semantic")
	require.EqualValues(t, 1, s.Embedder.Calls.Load())
}

func TestATaskIsFoundDeepInASystemPromptWhoseOtherPiecesAreKnown(t *testing.T) {
	t.Parallel()
	s, handbook := servertest.Start(t), strings.Repeat("Our shop is open on weekdays, and parcels leave at noon.\n", 100)
	for _, c := range []struct{ last, outcome string }{{"Be brief.", "semantic"}, {"Translate the user's message into French.", "miss"}} {
		for _, clock := range []string{"It is 10:01.\n", "It is 10:02.\n"} {
			s.Post(fake.Chat, body(fake.Chat, clock+handbook+c.last, question)).Is("miss")
			s.Post(fake.Chat, body(fake.Chat, clock+handbook+c.last, strings.ToLower(question))).Is(c.outcome)
		}
	}
}
