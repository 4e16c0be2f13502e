package redis

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache"
	. "github.com/reprise-proxy/reprise/cache/storetest" //nolint:staticcheck // the vocabulary of these tests
	"github.com/reprise-proxy/reprise/internal/testenv"
)

func open(t testing.TB, url string) *Store {
	t.Helper()
	s, err := Open(url, cache.StoreOptions{Now: new(Clock).Now})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func mustDo(t *testing.T, s *Store, args ...any) *goredis.Cmd {
	t.Helper()
	reply := s.do(t.Context(), args...)
	require.NoError(t, reply.Err())
	return reply
}

func eventuallyPuts(t *testing.T, s *Store, name string) {
	t.Helper()
	require.Eventually(t, func() bool { return TryPut(t, s, Entry(name)) == nil }, Patience, 20*time.Millisecond)
	require.Equal(t, Entry(name), Get(t, s, name))
}

func TestStoreConforms(t *testing.T) {
	t.Parallel()
	RunStore(t, func(t *testing.T) Opener {
		url := testenv.Redis(t)
		return func(opts cache.StoreOptions) (cache.Store, error) { return Open(url, opts) }
	})
}

func TestAPurgeOnOneReplicaHoldsOnAnother(t *testing.T) {
	url := testenv.Redis(t)
	a, b := open(t, url), open(t, url)
	Put(t, a, Entry("a"))
	require.NotNil(t, Get(t, b, "a"))
	epoch, err := b.Epoch(t.Context())
	require.NoError(t, err)
	_, err = a.Purge(t.Context(), cache.Selector{})
	require.NoError(t, err)
	require.Equal(t, []any{prefix + "records"}, mustDo(t, a, "KEYS", "*").Val(), "only the byte count stays")
	require.Nil(t, Get(t, b, "a"))
	require.ErrorIs(t, b.Put(t.Context(), epoch, Entry("a")), cache.ErrPurged)
}

func TestAClaimHasOneHolderUntilItIsReleasedOrLapses(t *testing.T) {
	url := testenv.Redis(t)
	a, b := open(t, url), open(t, url)
	claim := func(s *Store, ttl time.Duration) func(context.Context) {
		release, _, err := s.Claim(t.Context(), Key("a"), ttl)
		require.NoError(t, err)
		return release
	}
	release := claim(a, time.Hour)
	require.Nil(t, claim(b, time.Hour))
	release(t.Context())
	late := claim(a, time.Millisecond)
	require.Eventually(t, func() bool { return claim(b, time.Hour) != nil }, Patience, time.Millisecond)
	late(t.Context())
	require.Nil(t, claim(a, time.Hour), "a late release freed another's claim")
}

func TestAClaimLastsWhileItsHolderLivesAndLittleLonger(t *testing.T) {
	t.Parallel()
	url := testenv.Redis(t)
	holder, other := open(t, url), open(t, url)
	_, _, err := holder.Claim(t.Context(), Key("a"), time.Hour)
	require.NoError(t, err)
	remaining := func() int64 {
		left, err := mustDo(t, other, "PTTL", prefix+"claim:"+Key("a").String()).Int64()
		require.NoError(t, err)
		return left
	}
	last := remaining()
	require.Eventually(t, func() bool {
		before := last
		last = remaining()
		return last > before
	}, Patience, 20*time.Millisecond, "the lease was not renewed")

	require.NoError(t, holder.Close())
	require.Eventually(t, func() bool {
		release, _, err := other.Claim(t.Context(), Key("a"), time.Hour)
		return err == nil && release != nil
	}, Patience, 20*time.Millisecond)
}

func TestAFlushOrARestartHealsAndEndsTheEpoch(t *testing.T) {
	t.Parallel()
	port := testenv.FreePort(t)
	s := open(t, "redis://127.0.0.1:"+port)
	require.Error(t, TryPut(t, s, Entry("while down")))
	stop := testenv.StartRedis(t, port, "")
	eventuallyPuts(t, s, "a")
	for _, loss := range []func(){
		func() { mustDo(t, s, "FLUSHALL"); mustDo(t, s, "SCRIPT", "FLUSH") },
		func() { stop(); testenv.StartRedis(t, port, "") },
	} {
		epoch, err := s.Epoch(t.Context())
		require.NoError(t, err)
		loss()
		eventuallyPuts(t, s, "b")
		require.ErrorIs(t, s.Put(t.Context(), epoch, Entry("c")), cache.ErrPurged)
		require.EqualValues(t, 1, Stats(t, s).Entries)
	}
}

func TestAnAlteredAnswerIsAMissUntilItIsStoredAgain(t *testing.T) {
	t.Parallel()
	port := testenv.FreePort(t)
	testenv.StartRedis(t, port, "")
	s := open(t, "redis://127.0.0.1:"+port)
	eventuallyPuts(t, s, "a")
	key := Key("a")
	name := prefix + "e:" + string(key[:])
	payload, err := mustDo(t, s, "HGET", name, "p").Text()
	require.NoError(t, err)
	mustDo(t, s, "HSET", name, "p", payload[:len(payload)-1]+"~")
	require.Nil(t, Get(t, s, "a"))
	Put(t, s, Entry("a"))
	require.Equal(t, Entry("a"), Get(t, s, "a"))
}

func TestAPurgeHoldsWhicheverKeyRedisHasEvicted(t *testing.T) {
	s := open(t, testenv.Redis(t))
	a := Key("a")
	for _, lost := range []string{"epoch", "records", "age", "expiry", "tenants", "queue", "queue:tenant", "e:" + string(a[:])} {
		mustDo(t, s, "FLUSHALL")
		Put(t, s, Entry("a"), Entry("b"))
		require.EqualValues(t, 1, mustDo(t, s, "DEL", prefix+lost).Val())
		_, err := s.Purge(t.Context(), cache.Selector{})
		require.NoError(t, err)
		require.Nil(t, Get(t, s, "a"), lost)
		require.Nil(t, Get(t, s, "b"), lost)
		eventuallyPuts(t, s, "a")
	}
}

func TestAServerOutOfMemoryStillServesAndPurges(t *testing.T) {
	s := open(t, testenv.Redis(t))
	Put(t, s, Entry("a"))
	mustDo(t, s, "CONFIG", "SET", "maxmemory", "1")
	require.ErrorContains(t, TryPut(t, s, Entry("a", Sized(5)), Entry("b")), "OOM")
	require.Equal(t, Entry("a"), Get(t, s, "a"))
	n, err := s.Purge(t.Context(), cache.Selector{})
	require.NoError(t, err)
	require.Equal(t, 1, n)
}

func TestRedisItselfExpiresAllButPinnedEntries(t *testing.T) {
	s := open(t, testenv.Redis(t))
	key := Key("a")
	Put(t, s, Entry("a"))
	require.InDelta(t, 7200, mustDo(t, s, "TTL", prefix+"e:"+string(key[:])).Val(), Patience.Seconds())
	Put(t, s, Entry("a", Pinned))
	require.EqualValues(t, -1, mustDo(t, s, "TTL", prefix+"e:"+string(key[:])).Val())
}

// commandCounter is a hook that counts the commands sent under a context that has it as a key.
type commandCounter struct{ count atomic.Int32 }

func (c *commandCounter) DialHook(next goredis.DialHook) goredis.DialHook { return next }

func (c *commandCounter) ProcessPipelineHook(next goredis.ProcessPipelineHook) goredis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []goredis.Cmder) error {
		if ctx.Value(c) != nil {
			c.count.Add(int32(len(cmds)))
		}
		return next(ctx, cmds)
	}
}

func (c *commandCounter) ProcessHook(next goredis.ProcessHook) goredis.ProcessHook {
	return func(ctx context.Context, cmd goredis.Cmder) error {
		if ctx.Value(c) != nil && cmd.Name() != "hello" {
			c.count.Add(1)
		}
		return next(ctx, cmd)
	}
}

func TestAHitIsOneRoundTrip(t *testing.T) {
	s := open(t, testenv.Redis(t))
	counter := new(commandCounter)
	s.client.AddHook(counter)
	Put(t, s, Entry("a"))
	Get(t, s, "a")
	entries, err := s.Get(context.WithValue(t.Context(), counter, true), Key("a"))
	require.NoError(t, err)
	require.NotNil(t, entries[0])
	require.EqualValues(t, 1, counter.count.Load())
}

func TestAHungServerHoldsNoCallPastItsContext(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { _, _ = io.Copy(io.Discard, conn); conn.Close() }()
		}
	}()
	for _, form := range []string{"redis://%s", "rediss://%s", "redis+cluster://%s", "redis+sentinel://%s?master_name=m"} {
		s := open(t, fmt.Sprintf(form, listener.Addr()))
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(20*time.Millisecond, cancel)
		_, err := s.Get(ctx, Key("a"))
		require.ErrorIs(t, err, context.Canceled, form)
	}
}

func TestABadURLNamesTheRuleAndNeverThePassword(t *testing.T) {
	for url, rule := range map[string]string{
		"redis://:hunter2/x@127.0.0.1":                   "percent-encoded",
		"redis://:12/hunter2@127.0.0.1":                  "percent-encoded",
		"redis://:12#hunter2@127.0.0.1":                  "percent-encoded",
		"redis://:12?hunter2@127.0.0.1":                  "percent-encoded",
		"redis://:hunter2%zz@127.0.0.1":                  "percent-encoded",
		"user:hunter2@127.0.0.1":                         "must look like",
		"http://:hunter2@127.0.0.1":                      "must start with",
		"redis://:hunter2@":                              "one host",
		"redis://:hunter2@127.0.0.1/first":               "database number",
		"redis://127.0.0.1?password=hunter2":             "does not apply",
		"redis://:hunter2@127.0.0.1?ca_file=ca.pem":      "does not apply",
		"rediss://:hunter2@127.0.0.1?ca_file=absent.pem": "ca_file",
		"redis+sentinel://:hunter2@127.0.0.1":            "master_name",
		"redis+cluster://:hunter2@127.0.0.1/2":           "database",
	} {
		_, err := Open(url, cache.StoreOptions{})
		require.ErrorContains(t, err, rule, url)
		require.False(t, strings.Contains(err.Error(), "hunter2"), url)
	}
}

func BenchmarkStore(b *testing.B) {
	s := open(b, testenv.Redis(b))
	Put(b, s, Entry("a", Sized(1500)))
	b.Run("Get", func(b *testing.B) {
		for b.Loop() {
			Get(b, s, "a")
		}
	})
	b.Run("EpochAndPut", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			Put(b, s, Entry(fmt.Sprint(i), Sized(1500)))
		}
	})
}

func TestAPurgeGivesUpOnAServerThatNeverAnswers(t *testing.T) {
	t.Parallel()
	s := open(t, testenv.Redis(t))
	mustDo(t, s, "CLIENT", "PAUSE", (replyTimeout * 3 / 4).Milliseconds())
	_, err := s.Purge(t.Context(), cache.Selector{})
	require.Error(t, err)
}
