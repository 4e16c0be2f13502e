package redis

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/reprise-proxy/reprise/cache"
	. "github.com/reprise-proxy/reprise/cache/storetest" //nolint:staticcheck // the vocabulary of these tests
	"github.com/reprise-proxy/reprise/internal/testenv"
)

// openWith uses a layout on a single server, which starts far sooner than a Cluster.
func openWith(t testing.TB, url string, l layout, opts cache.StoreOptions) *Store {
	client, err := newClient(url)
	require.NoError(t, err)
	if opts.Now == nil {
		opts.Now = new(Clock).Now
	}
	s := newStore(client, l, opts)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func eachLayout(t *testing.T, test func(*testing.T, layout)) {
	for name, l := range map[string]layout{"unsharded": unsharded, "sharded": sharded()} {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t, l) })
	}
}

func numbered(count int, changes ...func(*cache.Entry)) (entries []*cache.Entry) {
	for i := range count {
		entries = append(entries, Entry(fmt.Sprint(i), changes...))
	}
	return entries
}

func requireHeld(t *testing.T, s *Store, want []*cache.Entry) {
	t.Helper()
	var keys []cache.Key
	for _, e := range want {
		keys = append(keys, e.Key)
	}
	got, err := s.Get(t.Context(), keys...)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func TestTheShardedLayoutConforms(t *testing.T) {
	t.Parallel()
	RunStore(t, func(t *testing.T) Opener {
		url := testenv.Redis(t)
		return func(opts cache.StoreOptions) (cache.Store, error) { return openWith(t, url, sharded(), opts), nil }
	})
}

func TestBucketsKeepTheirNames(t *testing.T) {
	var names []string
	for _, b := range sharded() {
		names = append(names, string(b))
	}
	require.Equal(t, "c89c94b4fb7a8287", Key(strings.Join(names, "")).String()[:16])
	require.Equal(t, sharded()[3], sharded().of(cache.Key{131, 9}))
}

func TestOnARealCluster(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartRedisCluster(t, 3, false)
	t.Run("ReleasedDataIsMoved", func(t *testing.T) { testReleasedData(t, cluster.URL) })

	s, entries := open(t, cluster.URL), numbered(1500, Pinned)
	step := func(name string, test func(t *testing.T)) {
		for _, node := range cluster.Masters {
			require.NoError(t, node.FlushAll(t.Context()).Err())
		}
		t.Run(name, test)
	}

	step("OnePartitionIsSpreadOverTheShards", func(t *testing.T) {
		Put(t, s, entries...)
		var sizes []int64
		for _, node := range cluster.Masters {
			sizes = append(sizes, node.DBSize(t.Context()).Val())
		}
		for _, size := range sizes {
			require.InEpsilon(t, (sizes[0]+sizes[1]+sizes[2])/3, size, 0.2)
		}
	})

	step("AnImportThatOneShardRefusesChangesNothing", func(t *testing.T) {
		old := numbered(300, Sized(7))
		Put(t, s, old...)
		before := Stats(t, s)
		require.NoError(t, cluster.Masters[1].ConfigSet(t.Context(), "maxmemory", "1").Err())
		require.ErrorContains(t, TryPut(t, s, entries...), "OOM")
		require.NoError(t, cluster.Masters[1].ConfigSet(t.Context(), "maxmemory", "0").Err())
		require.Equal(t, before, Stats(t, s))
		requireHeld(t, s, old)
	})

	step("APurgeWaitsForASlotThatIsMoving", func(t *testing.T) {
		Put(t, s, entries...)
		slot := cluster.Masters[0].ClusterKeySlot(t.Context(), string(s.buckets[0])).Val()
		var purge errgroup.Group
		begin := sync.OnceFunc(func() {
			purge.Go(func() error { _, err := s.Purge(t.Context(), cache.Selector{Tenant: "tenant"}); return err })
		})
		cluster.MoveSlot(int(slot), cluster.Masters[0], cluster.Masters[1], 2, func() { begin(); time.Sleep(30 * time.Millisecond) })
		require.NoError(t, purge.Wait())
		require.Zero(t, Stats(t, s))
	})
}

func TestAServerThatFillsDuringAnImportTakesItBack(t *testing.T) {
	t.Parallel()
	s, old := openWith(t, testenv.Redis(t), sharded(), cache.StoreOptions{}), numbered(200)
	Put(t, s, old...)
	before := Stats(t, s)
	mustDo(t, s, "CONFIG", "SET", "maxmemory", "5mb")
	require.ErrorContains(t, TryPut(t, s, numbered(1000, Sized(10_000))...), "OOM")
	require.Equal(t, before, Stats(t, s))
	requireHeld(t, s, old)
}

func TestAnImportThatRacesAPurgeIsStoredWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	s, entries := openWith(t, testenv.Redis(t), sharded(), cache.StoreOptions{}), numbered(300)
	for round := range 10 {
		var purge errgroup.Group
		purge.Go(func() error {
			time.Sleep(time.Duration(round) * time.Millisecond)
			_, err := s.Purge(t.Context(), cache.Selector{Tenant: "another"})
			return err
		})
		err := TryPut(t, s, entries...)
		require.NoError(t, purge.Wait())
		if err != nil {
			require.ErrorIs(t, err, cache.ErrPurged)
			require.Zero(t, Stats(t, s))
			continue
		}
		n, err := s.Purge(t.Context(), cache.Selector{})
		require.NoError(t, err)
		require.Equal(t, len(entries), n)
	}
}

func TestTheEpochOfALookupServesAnyKeyUntilAPurge(t *testing.T) {
	eachLayout(t, func(t *testing.T, l layout) {
		s := openWith(t, testenv.Redis(t), l, cache.StoreOptions{})
		_, epoch, err := s.GetWithEpoch(t.Context(), Key("a"))
		require.NoError(t, err)
		for _, name := range []string{"a", "b"} {
			require.NoError(t, s.Put(t.Context(), epoch, Entry(name)))
		}
		_, err = s.Purge(t.Context(), cache.Selector{Key: Key("c")})
		require.NoError(t, err)
		for _, name := range []string{"a", "b"} {
			require.ErrorIs(t, s.Put(t.Context(), epoch, Entry(name)), cache.ErrPurged)
		}
	})
}

func TestReplicasThatWriteAtOnceKeepTheCapAndTheShares(t *testing.T) {
	eachLayout(t, func(t *testing.T, l layout) {
		for limit, size := range map[int64]int{100_000: 15_000, 10_000_000: 3000} {
			url, opts := testenv.Redis(t), cache.StoreOptions{MaxBytes: limit, TenantShare: 0.25}
			quiet := numbered(10, Sized(int(limit/100)))
			first := openWith(t, url, l, opts)
			Put(t, first, quiet...)
			busy := func(e *cache.Entry) { e.Tenant = "busy" }
			Put(t, first, Entry("filler", busy, Sized(int(limit*85/100))))
			var writers errgroup.Group
			for replica := range 3 {
				s := openWith(t, url, l, opts)
				for writer := range 2 {
					writers.Go(func() error {
						for i := range min(int(limit)/size/3+5, 50) {
							if err := TryPut(t, s, Entry(fmt.Sprint(replica, writer, i), busy, Sized(size))); err != nil && !errors.Is(err, cache.ErrTooLarge) {
								return err
							}
						}
						return nil
					})
				}
			}
			require.NoError(t, writers.Wait())
			require.Nil(t, Get(t, first, "filler"))
			require.LessOrEqual(t, Stats(t, first).Bytes, limit)
			requireHeld(t, first, quiet)
		}
	})
}

func TestScriptsTouchOnlyTheKeysThatTheyDeclare(t *testing.T) {
	t.Parallel()
	url, clock := testenv.Redis(t), new(Clock)
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "redis://"))
	require.NoError(t, err)
	defer conn.Close()
	_, err = conn.Write([]byte("MONITOR\r\n"))
	require.NoError(t, err)
	lines := bufio.NewScanner(conn)
	lines.Buffer(nil, 1<<24)
	require.True(t, lines.Scan())

	s := openWith(t, url, unsharded, cache.StoreOptions{MaxBytes: 3000, TenantShare: 0.5, Now: clock.Now})
	exercise(t, s)
	for i, e := range numbered(40) {
		e.Tenant = fmt.Sprint(i / 30)
		Put(t, s, e)
		Get(t, s, "0")
	}
	clock.Advance(3 * time.Hour)
	s.sweep(t.Context())
	mustDo(t, s, "ECHO", "the end")

	words, checked := regexp.MustCompile(`"(?:[^"\\]|\\.)*"`), 0
	var declared []string
	for lines.Scan() && !strings.Contains(lines.Text(), "the end") {
		args := words.FindAllString(lines.Text(), -1)
		if !strings.Contains(lines.Text(), " lua] ") {
			declared = args
			continue
		}
		for _, key := range slices.DeleteFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, `"{reprise`) }) {
			require.Contains(t, declared, key)
			checked++
		}
	}
	require.Greater(t, checked, 1000)
}
