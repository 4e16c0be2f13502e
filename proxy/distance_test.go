package proxy_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/testenv"
	"github.com/reprise-proxy/reprise/server/servertest"
)

// redisLink is a TCP proxy to a Redis of its own. It counts and delays what is
// sent, a round trip at a time.
type redisLink struct {
	setting      string
	trips, delay atomic.Int64
}

func startRedisLink(t *testing.T) *redisLink {
	address := strings.TrimPrefix(testenv.Redis(t), "redis://")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	link := &redisLink{setting: "REDIS_URL=redis://" + listener.Addr().String()}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go link.relay(client, address)
		}
	}()
	return link
}

func (l *redisLink) relay(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	go func() { _, _ = io.Copy(client, server) }()
	for buffer := make([]byte, 1<<16); err == nil; {
		var n int
		if n, err = client.Read(buffer); err == nil {
			l.trips.Add(1)
			time.Sleep(time.Duration(l.delay.Load()))
			_, err = server.Write(buffer[:n])
		}
	}
}

func TestAMissMakesThreeRoundTripsToRedisBeforeItIsForwarded(t *testing.T) {
	t.Parallel()
	link := startRedisLink(t)
	s := servertest.Start(t, link.setting, "SIMILARITY_THRESHOLD=0.99")
	s.Ask(fake.Chat, question).Is("miss")
	var atProvider atomic.Int64
	s.Provider.Respond(func(*fake.Request) fake.Reply {
		atProvider.Store(link.trips.Load())
		return fake.Reply{Text: "An answer."}
	})
	// Work in the background can only add to a count.
	fewest := int64(100)
	for _, topic := range []string{"tides", "bread", "fruit", "words", "rivers", "chess", "glass", "bees"} {
		time.Sleep(10 * time.Millisecond) // the last claim is released after its reply
		before := link.trips.Load()
		s.Ask(fake.Chat, "Tell me about "+topic).Is("miss")
		fewest = min(fewest, atProvider.Load()-before)
	}
	require.EqualValues(t, 3, fewest, "the exact key, the neighbours and the claim")
}

func TestALookupThatRunsOutOfTimeIsStoredAndBlamesNobody(t *testing.T) {
	t.Parallel()
	// The budget is 2.5 s. Each call is in time, and the three are not.
	link := startRedisLink(t)
	s := servertest.Start(t, loose, link.setting, "STORE_TIMEOUT=1s", "EMBEDDER_TIMEOUT=2s")
	s.Ask(fake.Chat, question).Is("miss")
	eventually(t, func() bool { return s.Ask(fake.Chat, rewording, noStore).Outcome() == "semantic" })
	s.Embedder.Fault.Store(new(func(context.Context) error { time.Sleep(1700 * time.Millisecond); return nil }))
	link.delay.Store(int64(450 * time.Millisecond))

	late := s.Ask(fake.Chat, "How can I reset the password?").Is("miss")
	require.Contains(t, late.Header.Get("Cache-Status"), "lookup_timeout")
	link.delay.Store(0)
	eventually(t, func() bool { return s.Ask(fake.Chat, "How can I reset the password?", noStore).Outcome() == "exact" })
	require.Zero(t, s.Metric("reprise_store_errors_total", "dependency=store"))
}

func TestEqualRequestsShareOneCallWhileTheStoreIsDown(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		const requests = 20
		var calls atomic.Int32
		s.Provider.Respond(func(*fake.Request) fake.Reply {
			time.Sleep(2 * time.Second)
			return fake.Reply{Text: fmt.Sprint("Answer ", calls.Add(1))}
		})
		var asking sync.WaitGroup
		for range requests {
			asking.Go(func() { require.Equal(t, "Answer 1", s.Ask(api, question).Text()) })
		}
		asking.Wait()
		require.EqualValues(t, 1, calls.Load())
	}, "REDIS_URL=redis://"+blackHole(t), "STORE_TIMEOUT=100ms")
}
