package proxy_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache/qdrant/standin"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/testenv"
	"github.com/reprise-proxy/reprise/server/servertest"
)

// blackHole accepts connections and never answers.
func blackHole(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() { _, _ = io.Copy(io.Discard, conn); conn.Close() }()
		}
	}()
	return listener.Addr().String()
}

func readiness(t *testing.T, s *servertest.Server) string {
	resp, err := http.Get(s.AdminURL + "/readyz")
	require.NoError(t, err)
	defer resp.Body.Close()
	require.Equal(t, http.StatusOK, resp.StatusCode)
	text, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	return string(text)
}

func TestHungStoresCostOnlyHits(t *testing.T) {
	for dependency, setting := range map[string]string{"store": "REDIS_URL=redis://", "index": "QDRANT_URL=http://"} {
		t.Run(dependency, func(t *testing.T) {
			eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
				for _, q := range []string{"Define tides", "Bake rye bread", "Name a fruit", "Spell a word"} {
					s.Ask(api, q).Is("miss").Text()
				}
				require.Contains(t, readiness(t, s), `"`+dependency+`"`)
				require.Zero(t, s.Metric("reprise_dependency_up", "dependency="+dependency))
				require.Positive(t, s.Metric("reprise_store_errors_total", "dependency="+dependency))
			}, setting+blackHole(t), "STORE_TIMEOUT=100ms")
		})
	}
}

func TestAHungSessionDatabaseDoesNotHoldUpAResponsesHit(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "SESSION_DB=postgres://u@"+blackHole(t)+"/db")
	s.Ask(fake.Responses, question).Is("miss")
	require.Contains(t, s.Ask(fake.Responses, question).Is("miss").Header.Get("Cache-Status"), "session_store_down")
	require.Zero(t, s.Metric("reprise_store_errors_total", "dependency=sessions"), "no request called it")
}

func TestAFailingEmbedderIsLeftAloneUntilItRecovers(t *testing.T) {
	for name, fault := range map[string]func(context.Context) error{
		"hangs":  func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
		"fails":  func(context.Context) error { return errors.New("broken") },
		"panics": func(context.Context) error { panic("broken") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := servertest.Start(t, loose, "EMBEDDER_TIMEOUT=100ms")
			hits := func() bool { return s.Ask(fake.Chat, rewording, noStore).Outcome() == "semantic" }
			s.Ask(fake.Chat, question).Is("miss")
			eventually(t, hits)

			s.Embedder.Fault.Store(&fault)
			const requests = 30
			before := s.Embedder.Calls.Load()
			for range requests {
				s.Ask(fake.Chat, rewording, noStore).Is("miss")
			}
			require.Less(t, s.Embedder.Calls.Load()-before, int64(requests/2), "the breaker spares later requests the wait")
			s.Ask(fake.Chat, question).Is("exact")
			require.Contains(t, readiness(t, s), `"embedder"`)

			s.Embedder.Fault.Store(nil)
			eventually(t, hits)
			require.Contains(t, readiness(t, s), `"ready"`)
		})
	}
}

func TestAnAnswerStoredDuringAnOutageIsIndexedAfterIt(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, loose)
	s.Embedder.Fault.Store(new(func(context.Context) error { return errors.New("broken") }))
	s.Ask(fake.Chat, question).Is("miss")
	eventually(t, func() bool { return s.Gauge("reprise_dependency_up", "dependency=embedder") == 0 })
	s.Embedder.Fault.Store(nil)
	eventually(t, func() bool { return s.Ask(fake.Chat, rewording, noStore).Outcome() == "semantic" })
}

func TestADataFolderThatCannotBeOpenedCostsOnlyHits(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	s := servertest.Start(t, "DATA_DIR="+filepath.Join(file, "data"))
	s.Ask(fake.Chat, question).Is("miss")
	s.Ask(fake.Chat, question).Is("miss")
	require.Contains(t, readiness(t, s), `"store"`)
}

func TestADroppedCollectionIsRefilled(t *testing.T) {
	t.Parallel()
	qdrant := standin.Start(t, standin.Options{})
	s := servertest.Start(t, loose, "QDRANT_URL="+qdrant.URL)
	s.Ask(fake.Chat, question).Is("miss")
	s.Ask(fake.Chat, rewording).Is("semantic")
	qdrant.DropCollections()
	eventually(t, func() bool { return s.Ask(fake.Chat, rewording, noStore).Outcome() == "semantic" })
}

func TestAFlushedRedisFillsAgain(t *testing.T) {
	t.Parallel()
	url := testenv.Redis(t)
	s := servertest.Start(t, loose, "REDIS_URL="+url)
	s.Ask(fake.Chat, question).Is("miss")
	s.Ask(fake.Chat, rewording).Is("semantic")

	opts, err := redis.ParseURL(url)
	require.NoError(t, err)
	client := redis.NewClient(opts)
	defer client.Close()
	require.NoError(t, client.FlushAll(t.Context()).Err())
	s.Advance(2 * time.Second)

	s.Ask(fake.Chat, rewording, noStore).Is("miss")
	fresh := s.Ask(fake.Chat, question).Is("miss").Text()
	eventually(t, func() bool { return s.Ask(fake.Chat, rewording, noStore).Outcome() == "semantic" })
	require.Equal(t, fresh, s.Ask(fake.Chat, rewording).Text())
}

func TestAStaleAnswerStandsInOnlyWhenAllowed(t *testing.T) {
	eachBackEnd(t, func(t *testing.T, s *servertest.Server, api string) {
		old := s.Ask(api, question, "Reprise-TTL: 100").Is("miss").Text()
		s.Advance(200 * time.Second)
		reply(s, fake.Reply{Status: http.StatusServiceUnavailable})
		require.Equal(t, 503, s.Ask(api, question).Status)
		require.Equal(t, 503, s.Ask(api, question, "Cache-Control: stale-if-error=50").Status)
		require.Equal(t, 503, s.Ask(api, rewording, "Cache-Control: stale-if-error=300").Status)

		stale := s.Ask(api, question, "Cache-Control: stale-if-error=300").Is("stale")
		require.Equal(t, old, stale.Text())
		require.Contains(t, stale.Header.Get("Cache-Status"), "fwd-status=503; ttl=-1")

		s = s.Restart("STALE_IF_ERROR=10m")
		s.Ask(api, question).Is("stale")
		require.Equal(t, 503, s.Ask(api, question, noCache).Status)
		reply(s, fake.Reply{Status: http.StatusBadRequest})
		require.Equal(t, 400, s.Ask(api, question).Status)
	}, loose)
}

func TestAProviderThatGivesNoReplyIsAGatewayError(t *testing.T) {
	for want, upstream := range map[int]string{502: "127.0.0.1:" + testenv.FreePort(t), 504: blackHole(t)} {
		s := servertest.Start(t, "UPSTREAM_URL=http://"+upstream+"/v1", "HEADER_TIMEOUT=100ms")
		for _, got := range []*servertest.Reply{s.Ask(fake.Chat, question), s.Do(http.MethodGet, "/v1/models", nil)} {
			require.Equal(t, want, got.Status)
			require.Contains(t, string(got.Body), `"error"`)
			require.Empty(t, got.Header.Get("Cache-Status"))
		}
	}
}
