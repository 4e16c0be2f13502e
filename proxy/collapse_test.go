package proxy_test

import (
	"context"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server/servertest"
)

// hold keeps every call at the provider until release, or a hang-up.
func hold(s *servertest.Server, answer fake.Reply) (release func()) {
	gate := make(chan struct{})
	s.Provider.Respond(func(r *fake.Request) fake.Reply {
		select {
		case <-gate:
		case <-r.Context.Done():
		}
		return answer
	})
	return sync.OnceFunc(func() { close(gate) })
}

// burst sends n equal requests to each server, and returns once all have arrived.
func burst(t *testing.T, api string, request []byte, n int, servers ...*servertest.Server) (wait func() []*servertest.Reply) {
	replies := make([]*servertest.Reply, n*len(servers))
	var wg sync.WaitGroup
	for i, s := range servers {
		before := s.Gauge("reprise_requests_in_flight")
		for j := range n {
			wg.Go(func() { replies[i*n+j] = s.Post(api, request) })
		}
		eventually(t, func() bool { return s.Gauge("reprise_requests_in_flight") == before+float64(n) })
	}
	return func() []*servertest.Reply { wg.Wait(); return replies }
}

func TestEqualRequestsShareOneCall(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		release := hold(s, fake.Reply{Text: "Once."})
		plain, streams := burst(t, api, body(api, "", question), 8, s), burst(t, api, streamed(api, question), 8, s)
		release()
		for _, got := range append(plain(), streams()...) {
			require.Equal(t, "Once.", got.Text())
		}
		require.Equal(t, 1, s.Provider.Calls())
		require.Positive(t, s.Metric("reprise_requests_total", "outcome=collapsed"))
	})
}

func TestWaitersOfAFailedCallEachGetTheirOwn(t *testing.T) {
	s := servertest.Start(t)
	release := hold(s, fake.Reply{Status: http.StatusTooManyRequests})
	wait := burst(t, fake.Chat, body(fake.Chat, "", question), 5, s)
	eventually(t, func() bool { return s.Provider.Calls() == 1 })
	reply(s, fake.Reply{})
	release()
	failed := 0
	for _, got := range wait() {
		if got.Status != http.StatusOK {
			failed++
		}
	}
	require.Equal(t, 1, failed)
}

func TestWaitingIsBounded(t *testing.T) {
	s := servertest.Start(t, "COLLAPSE_WAIT=20ms")
	release := hold(s, fake.Reply{})
	wait := burst(t, fake.Chat, body(fake.Chat, "", question), 3, s)
	eventually(t, func() bool { return s.Provider.Calls() == 3 })
	release()
	wait()
}

func TestAKeyThatProvedUncacheableStopsQueueing(t *testing.T) {
	s := servertest.Start(t, "COLLAPSE_WAIT=10m")
	reply(s, fake.Reply{CutOff: true})
	s.Ask(fake.Chat, question).Is("miss")
	s.Settle()
	release := hold(s, fake.Reply{CutOff: true})
	wait := burst(t, fake.Chat, body(fake.Chat, "", question), 3, s)
	eventually(t, func() bool { return s.Provider.Calls() == 4 })
	release()
	wait()
}

func TestTheProviderIsCancelledWhenItsOnlyClientLeaves(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		holdAfterFirstEvent(s)
		ctx, hangUp := context.WithCancel(t.Context())
		openStream(t, s.NewRequest(ctx, http.MethodPost, fake.Path(api), streamed(api, question)))
		hangUp()
		<-s.Provider.Last().Context.Done()
		require.Zero(t, s.Metric("reprise_entries"))
	})
}

func TestWaitersOutliveTheFirstClient(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		release := holdAfterFirstEvent(s)
		ctx, hangUp := context.WithCancel(t.Context())
		openStream(t, s.NewRequest(ctx, http.MethodPost, fake.Path(api), streamed(api, question)))
		wait := burst(t, api, streamed(api, question), 1, s)
		eventually(t, func() bool { return s.Proxy.Waiting() == 2 })
		hangUp()
		eventually(t, func() bool { return s.Proxy.Waiting() == 1 })
		release()
		require.Equal(t, "Held back.", wait()[0].Is("collapsed").Text())
		require.Equal(t, 1, s.Provider.Calls())
	})
}

func TestARetryDoesNotJoinTheCallThatItsClientGaveUpOn(t *testing.T) {
	s := servertest.Start(t, withRedis(t), "COLLAPSE_WAIT=10m")
	release := holdAfterFirstEvent(s)
	ctx, giveUp := context.WithCancel(t.Context())
	openStream(t, s.NewRequest(ctx, http.MethodPost, fake.Path(fake.Chat), streamed(fake.Chat, question)))
	wait := burst(t, fake.Chat, streamed(fake.Chat, question), 1, s)
	eventually(t, func() bool { return s.Proxy.Waiting() == 2 })
	giveUp()
	eventually(t, func() bool { return s.Proxy.Waiting() == 1 })

	reply(s, fake.Reply{Text: "At once."})
	require.Equal(t, "At once.", s.Ask(fake.Chat, question).Text())
	release()
	wait()
}

func TestAMissInFlightDuringAPurgeDoesNotStore(t *testing.T) {
	eachBackEnd(t, func(t *testing.T, s *servertest.Server, api string) {
		release := hold(s, fake.Reply{})
		wait := burst(t, api, body(api, "", question), 1, s)
		eventually(t, func() bool { return s.Provider.Calls() == 1 })
		_, err := s.Cache.Purge(t.Context(), cache.Selector{Model: model})
		require.NoError(t, err)
		release()
		require.NotContains(t, wait()[0].Is("miss").Header.Get("Cache-Status"), "stored")
		s.Ask(api, question).Is("miss")
	})
}

func TestReplicasBehaveAsOneCache(t *testing.T) {
	a := servertest.Start(t, append(withQdrant(t), withRedis(t), loose)...)
	replicas := []*servertest.Server{a, a.Replica(), a.Replica()}
	release := hold(a, fake.Reply{Text: "Shared."})
	wait := burst(t, fake.Chat, body(fake.Chat, "", question), 4, replicas...)
	release()
	for _, got := range wait() {
		require.Equal(t, "Shared.", got.Text())
	}
	require.Equal(t, 1, a.Provider.Calls())
	for _, s := range replicas {
		s.Ask(fake.Chat, question).Is("exact")
		s.Ask(fake.Chat, rewording).Is("semantic")
	}

	removed, err := replicas[1].Cache.Purge(t.Context(), cache.Selector{})
	require.NoError(t, err)
	require.Equal(t, 1, removed)
	for _, s := range replicas {
		s.Ask(fake.Chat, question, noStore).Is("miss")
		s.Ask(fake.Chat, rewording, noStore).Is("miss")
	}

	a.Ask(fake.Chat, question).Is("miss")
	reply(a, fake.Reply{Status: http.StatusUnauthorized})
	a.Ask(fake.Chat, "Something new entirely")
	a.Advance(2 * time.Second)
	require.Equal(t, http.StatusUnauthorized, replicas[2].Ask(fake.Chat, question).Status, "a 401 reaches every replica")
}
