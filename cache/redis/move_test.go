package redis

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/reprise-proxy/reprise/cache"
	. "github.com/reprise-proxy/reprise/cache/storetest" //nolint:staticcheck // the vocabulary of these tests
	"github.com/reprise-proxy/reprise/internal/testenv"
)

// loadReleased restores testdata/v1.json.gz, the DUMP of every key that the first
// release wrote for these entries, a vector for each and a flag. Every third
// entry is encrypted.
func loadReleased(t *testing.T, s *Store) (entries []*cache.Entry) {
	file, err := os.Open("testdata/v1.json.gz")
	require.NoError(t, err)
	defer file.Close()
	text, err := gzip.NewReader(file)
	require.NoError(t, err)
	var keys []struct{ Name, Dump []byte }
	require.NoError(t, json.NewDecoder(text).Decode(&keys))
	for _, key := range keys {
		mustDo(t, s, "RESTORE", string(key.Name), 0, key.Dump)
	}
	for i, e := range numbered(60) {
		e.Tenant, e.Created = fmt.Sprint("tenant", i%2), Start.Add(-time.Duration(i)*time.Second)
		if i%10 == 0 {
			Pinned(e)
		}
		entries = append(entries, e)
	}
	return entries
}

func testReleasedData(t *testing.T, url string) {
	loader := open(t, url)
	loader.end() // it must move nothing
	want := loadReleased(t, loader)
	s, err := Open(url, cache.StoreOptions{Now: new(Clock).Now, Key: SealKey(t, "1")})
	require.NoError(t, err)
	defer s.Close()
	requireWhole := func() {
		requireHeld(t, s, want)
		listed, _, err := s.Scan(t.Context(), cache.Selector{}, "", 100)
		require.NoError(t, err)
		require.Equal(t, want, listed)
		var vectors []float32
		for point, err := range s.Points(t.Context()) {
			require.NoError(t, err)
			require.Equal(t, []float32{float32(len(vectors)), 1}, point.Vector.Values)
			vectors = append(vectors, point.Vector.Values[0])
		}
		require.Len(t, vectors, len(want))
		has, err := s.HasFlag(t.Context(), "flag")
		require.True(t, has && err == nil)
	}
	requireWhole()
	require.Eventually(t, func() bool { return !s.moving.Load() }, Patience, 10*time.Millisecond)
	requireWhole()
	require.Equal(t, cache.StoreStats{Entries: 60, Bytes: 10882}, Stats(t, s))
	n, err := s.Purge(t.Context(), cache.Selector{Tenant: "tenant1"})
	require.NoError(t, err)
	require.Equal(t, 30, n)
}

func TestASingleServerServesReleasedDataWhereItIs(t *testing.T) {
	testReleasedData(t, testenv.Redis(t))
}

func TestAMoveNeitherReplacesANewerEntryNorBringsBackARemovedOne(t *testing.T) {
	t.Parallel()
	url := testenv.Redis(t)
	old, s := open(t, url), openWith(t, url, sharded(), cache.StoreOptions{})
	for round := range 6 {
		entries := numbered(200)
		Put(t, old, entries...)
		s.moving.Store(true)
		newer := Entry("0", Sized(3))
		Put(t, s, newer)
		var movers errgroup.Group
		for range 2 {
			movers.Go(func() error { _ = s.moveSome(t.Context()); return nil }) // a removal may refuse it
		}
		time.Sleep(time.Duration(2*round) * time.Millisecond)
		require.NoError(t, s.Delete(t.Context(), Key("1")))
		require.Equal(t, newer, Get(t, s, "0"))
		if round%2 == 0 {
			require.NoError(t, movers.Wait())
			s.moveAll(t.Context())
			require.Nil(t, Get(t, s, "1"))
			requireHeld(t, s, append(entries[2:], newer))
		}
		_, err := s.Purge(t.Context(), cache.Selector{})
		require.NoError(t, err)
		require.NoError(t, movers.Wait())
		require.Zero(t, Stats(t, s))
		require.Zero(t, Stats(t, old))
	}
}
