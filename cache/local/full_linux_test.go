package local

import (
	"bytes"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache"
	. "github.com/reprise-proxy/reprise/cache/storetest" //nolint:staticcheck // the vocabulary of these tests
	"github.com/reprise-proxy/reprise/internal/testenv"
)

// limitFileSize lets no file of this process grow past size, as a quota would.
func limitFileSize(t *testing.T, size uint64) {
	var before syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before))
	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: before.Max}); err != nil {
		t.Skip("cannot limit the size of files:", err)
	}
	t.Cleanup(func() { require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before)) })
}

// owned returns the ith entry. Every fourth is of the user "kept".
func owned(i int) *cache.Entry {
	return Entry(fmt.Sprint(i), func(e *cache.Entry) {
		if e.User = "SECRET"; i%4 == 0 {
			e.User = "kept"
		}
		e.Body = bytes.Repeat([]byte(e.User+" text "), 2000)
	})
}

func putUntilFull(t *testing.T, s *Store) (n int) {
	for TryPut(t, s, owned(n)) == nil {
		n++
	}
	require.Greater(t, n, 8)
	return n
}

func requirePurgeFreesRoom(t *testing.T, s *Store, stored int, sel cache.Selector) {
	before := len(onDisk(t, s.dir))
	_, err := s.Purge(t.Context(), sel)
	require.NoError(t, err)
	require.Less(t, len(onDisk(t, s.dir)), before/2)
	require.False(t, strings.Contains(onDisk(t, s.dir), "SECRET text"))
	require.NoError(t, s.sweep())
	require.Equal(t, logged, s.db.mode)
	Put(t, s, Entry("new", Sized(20_000)))

	check := func(s *Store) {
		for i := range stored {
			require.Equal(t, !sel.Matches(owned(i)), Get(t, s, fmt.Sprint(i)) != nil, "entry %d", i)
		}
	}
	check(s)
	require.NoError(t, s.Close())
	check(open(t, s.dir, cache.StoreOptions{}))
}

func TestAPurgeWorksAndFreesRoomOnAFullDisk(t *testing.T) {
	for name, sel := range map[string]cache.Selector{"all": {}, "user": {User: "SECRET"}} {
		for _, size := range []int{1 << 20, 12 << 20} {
			t.Run(fmt.Sprint(name, "/filled by the cache/", size), func(t *testing.T) {
				s := open(t, testenv.SmallDisk(t, size), cache.StoreOptions{})
				stored := putUntilFull(t, s)
				testenv.FillDisk(t, s.dir)
				requirePurgeFreesRoom(t, s, stored, sel)
			})
		}
		t.Run(name+"/full at start", func(t *testing.T) {
			s := open(t, testenv.SmallDisk(t, 4<<20), cache.StoreOptions{})
			stored := putUntilFull(t, s)
			require.NoError(t, s.Close())
			testenv.FillDisk(t, s.dir)
			s = open(t, s.dir, cache.StoreOptions{})
			require.NoError(t, s.sweep())
			require.NotNil(t, Get(t, s, "1"))
			requirePurgeFreesRoom(t, s, stored, sel)
		})
		t.Run(name+"/limit on file size", func(t *testing.T) {
			s := open(t, t.TempDir(), cache.StoreOptions{})
			limitFileSize(t, 2<<20)
			requirePurgeFreesRoom(t, s, putUntilFull(t, s), sel)
		})
	}
}
