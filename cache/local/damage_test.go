package local

import (
	"bytes"
	"database/sql/driver"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"modernc.org/sqlite"

	"github.com/reprise-proxy/reprise/cache"
	. "github.com/reprise-proxy/reprise/cache/storetest" //nolint:staticcheck // the vocabulary of these tests
	"github.com/reprise-proxy/reprise/internal/seal"
)

// filledFolder returns the folder of a closed store with entries "0" to "199".
func filledFolder(t *testing.T) string {
	dir := t.TempDir()
	s := open(t, dir, cache.StoreOptions{})
	for i := range 200 {
		Put(t, s, Entry(fmt.Sprint(i), Sized(3000)))
	}
	require.NoError(t, s.Close())
	return dir
}

func rewrite(t *testing.T, dir string, change func([]byte) []byte) {
	path := filepath.Join(dir, databaseFile)
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, change(content), 0o600))
}

// overwrite fills the file with other bytes, from an offset on.
func overwrite(from int) func([]byte) []byte {
	return func(b []byte) []byte { return append(b[:from], bytes.Repeat([]byte{0xA5}, len(b)-from)...) }
}

// serve opens a store as a server does, and returns its log.
func serve(t *testing.T, dir string) (*Store, *strings.Builder) {
	log := new(strings.Builder)
	s, err := OpenOrReplaceStore(dir, cache.StoreOptions{Now: new(Clock).Now}, slog.New(slog.NewTextHandler(log, nil)))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s, log
}

func requireCachingResumes(t *testing.T, s *Store, log *strings.Builder) {
	t.Helper()
	Put(t, s, Entry("new"))
	require.Equal(t, Entry("new"), Get(t, s, "new"))
	require.EqualValues(t, 1, Stats(t, s).Entries)
	require.ErrorContains(t, s.Damage(), damagedFile)
	require.Equal(t, 1, strings.Count(log.String(), "set aside"))
}

func TestAnAlteredAnswerIsAMissUntilItIsStoredAgain(t *testing.T) {
	dir := t.TempDir()
	fare := Entry("fare", func(e *cache.Entry) { e.Body = []byte(`{"answer":"It costs 40 euros."}`) })
	s := open(t, dir, cache.StoreOptions{})
	Put(t, s, fare, Entry("other"))
	require.NoError(t, s.Close())
	rewrite(t, dir, func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("costs 40"), []byte("costs 90")) })

	s = open(t, dir, cache.StoreOptions{})
	require.Nil(t, Get(t, s, "fare"))
	require.NotNil(t, Get(t, s, "other"))
	Put(t, s, fare)
	require.Equal(t, fare, Get(t, s, "fare"))
}

func TestAFileThatIsDamagedAtStartIsSetAside(t *testing.T) {
	for name, damage := range map[string]func(t *testing.T, dir string){
		"header":        func(t *testing.T, dir string) { rewrite(t, dir, overwrite(0)) },
		"pages":         func(t *testing.T, dir string) { rewrite(t, dir, overwrite(20*pageSize)) },
		"cut short":     func(t *testing.T, dir string) { rewrite(t, dir, func(b []byte) []byte { return b[:len(b)/2] }) },
		"missing table": func(t *testing.T, dir string) { execute(t, dir, "DROP TABLE vectors") },
		"wrong type":    func(t *testing.T, dir string) { execute(t, dir, "INSERT INTO flags VALUES ('a', 'b')") },
	} {
		t.Run(name, func(t *testing.T) {
			dir := filledFolder(t)
			damage(t, dir)
			before := onDisk(t, dir)
			_, err := OpenStore(dir, cache.StoreOptions{})
			require.ErrorIs(t, err, errDamaged)

			s, log := serve(t, dir)
			requireCachingResumes(t, s, log)
			kept, err := os.ReadFile(filepath.Join(dir, damagedFile))
			require.NoError(t, err)
			require.True(t, before == string(kept), "the damaged file was changed")
		})
	}
}

func TestAFileThatIsDamagedWhileInUseIsSetAside(t *testing.T) {
	for name, discover := range map[string]func(t *testing.T, s *Store){
		"by a read": func(t *testing.T, s *Store) { require.Nil(t, Get(t, s, "150")) },
		"by a write": func(t *testing.T, s *Store) {
			Put(t, s, Entry("150"))
			require.NoError(t, s.Delete(t.Context(), Key("150")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filledFolder(t)
			s, log := serve(t, dir)
			require.NoError(t, s.SetFlag(t.Context(), "flag", time.Hour))
			require.NoError(t, s.Damage())
			rewrite(t, dir, overwrite(20*pageSize))
			discover(t, s)
			requireCachingResumes(t, s, log)

			require.NoError(t, s.Close())
			s = open(t, dir, cache.StoreOptions{})
			require.NotNil(t, Get(t, s, "new"))
			has, err := s.HasFlag(t.Context(), "flag")
			require.True(t, has && err == nil)
		})
	}
}

func TestFilesThatAreEmptiedWhileInUseAreSetAside(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not cut a mapped file short")
	}
	dir := filledFolder(t)
	s, log := serve(t, dir)
	Put(t, s, Entry("logged"))
	for _, suffix := range fileSuffixes {
		require.NoError(t, os.Truncate(filepath.Join(dir, databaseFile+suffix), 0))
	}
	require.Nil(t, Get(t, s, "150"))
	requireCachingResumes(t, s, log)
}

// SQLite calls panic_at(n) in the middle of a statement, with its locks held.
func init() {
	sqlite.MustRegisterScalarFunction("panic_at", 1, func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
		if args[0] == int64(3) {
			panic("SECRET")
		}
		return args[0], nil
	})
}

func TestAPanicInsideSQLiteCountsAsDamage(t *testing.T) {
	for name, statement := range map[string]func(db *database) error{
		"read": func(db *database) error {
			rows, err := db.pool.Query("SELECT panic_at(id) FROM entries")
			if err != nil {
				return err
			}
			return eachRow(rows, []any{new(int)}, func() {})
		},
		"write": func(db *database) error {
			return db.transact(func() error { return db.exec("DELETE FROM entries WHERE panic_at(id)") })
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, log := serve(t, filledFolder(t))
			require.ErrorIs(t, s.withFile(statement), errDamaged)
			requireCachingResumes(t, s, log)
			require.NotContains(t, log.String(), "SECRET")
		})
	}
}

func TestRandomDamageNeverServesAWrongEntryOrStopsCaching(t *testing.T) {
	sound := filledFolder(t)
	for seed := range uint64(20) {
		dir, random := t.TempDir(), rand.New(rand.NewPCG(seed, 5))
		require.NoError(t, os.CopyFS(dir, os.DirFS(sound)))
		rewrite(t, dir, func(b []byte) []byte {
			for range 1 << (seed % 10) { // near the start of pages, where their structure is
				b[pageSize*(1+random.IntN(len(b)/pageSize-1))+random.IntN(24)] = byte(random.Uint32())
			}
			return b
		})
		s, _ := serve(t, dir)
		for i := range 200 {
			if got := Get(t, s, fmt.Sprint(i)); got != nil {
				require.Equal(t, Entry(fmt.Sprint(i), Sized(3000)), got, "seed %d", seed)
			}
		}
		Put(t, s, Entry("new"))
		require.Equal(t, Entry("new"), Get(t, s, "new"), "seed %d", seed)
		require.NoError(t, s.Close())
	}
}

func TestApprovedEntriesOutliveADamagedFile(t *testing.T) {
	approved := func(i int) *cache.Entry { return Entry(fmt.Sprint("approved ", i), Sized(100+97*i), Pinned) }
	for name, damage := range map[string]func([]byte) []byte{
		"header and roots": func(b []byte) []byte { clear(b[:8*pageSize]); return b },
		"cut short":        func(b []byte) []byte { return b[:len(b)*3/4] },
	} {
		for _, key := range []*seal.Key{nil, SealKey(t, "1")} {
			dir, opts := t.TempDir(), cache.StoreOptions{Key: key}
			s := open(t, dir, opts)
			for i := range 200 {
				if Put(t, s, Entry(fmt.Sprint(i), Sized(3000))); i >= 20 && i < 60 {
					Put(t, s, approved(i))
				}
			}
			require.NoError(t, s.Delete(t.Context(), approved(20).Key))
			require.NoError(t, s.Close())
			rewrite(t, dir, damage)

			s, log := serve(t, dir) // without the key
			require.Contains(t, log.String(), "saved=39", name)
			require.NoError(t, s.Close())
			s = open(t, dir, opts)
			require.EqualValues(t, 39, Stats(t, s).Entries)
			for i := 21; i < 60; i++ {
				require.Equal(t, approved(i), Get(t, s, fmt.Sprint("approved ", i)), name)
			}
		}
	}
}

func TestOnlyIntactAndCurrentApprovedEntriesAreCarriedOverWhileInUse(t *testing.T) {
	saying := func(name, text string) *cache.Entry {
		return Entry(name, Pinned, func(e *cache.Entry) { e.Body = []byte(text) })
	}
	dir := filledFolder(t)
	s, log := serve(t, dir)
	Put(t, s, saying("altered", "costs 40"), saying("corrected", "old"), saying("purged", "SECRET"))
	require.NoError(t, s.write(t.Context(), s.scrub))
	Put(t, s, saying("corrected", "new")) // in the log alone
	_, err := s.erase(t.Context(), []*record{s.catalogue.find(Key("purged"))})
	require.NoError(t, err)
	rewrite(t, dir, func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("costs 40"), []byte("costs 90")) })
	files := t.TempDir()
	require.NoError(t, os.CopyFS(files, os.DirFS(dir)))
	require.Error(t, s.withFile(func(*database) error { return errDamaged }))

	_, err = s.Purge(t.Context(), cache.Selector{User: "anyone"})
	require.NoError(t, err)
	require.Contains(t, log.String(), "saved=1")
	require.EqualValues(t, 1, Stats(t, s).Entries)
	require.Equal(t, saying("corrected", "new"), Get(t, s, "corrected"))
	require.NotContains(t, onDisk(t, dir), "SECRET")

	// As after a crash, with the log not yet copied into the file.
	rewrite(t, files, func(b []byte) []byte { clear(b[2*pageSize : 8*pageSize]); return b })
	s, _ = serve(t, files)
	require.Error(t, s.Damage())
	require.Equal(t, saying("corrected", "new"), Get(t, s, "corrected"))
}

func TestAPurgeDeletesTheFileThatWasSetAside(t *testing.T) {
	dir := filledFolder(t)
	rewrite(t, dir, overwrite(20*pageSize))
	s, _ := serve(t, dir)
	require.Error(t, s.Damage())
	_, err := s.Purge(t.Context(), cache.Selector{User: "anyone"})
	require.NoError(t, err)
	require.NoFileExists(t, filepath.Join(dir, damagedFile))
	require.NoError(t, s.Damage())
}

func TestEntriesAreNotServedAfterAPurgeThatCouldNotWrite(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, cache.StoreOptions{})
	allowWrites := func(allow bool) {
		require.NoError(t, s.write(t.Context(), func() error { return s.db.exec(fmt.Sprint("PRAGMA query_only = ", !allow)) }))
	}
	Put(t, s, Entry("SECRET"), Entry("other"))
	allowWrites(false)
	_, err := s.Purge(t.Context(), cache.Selector{Key: Key("SECRET")})
	require.ErrorContains(t, err, "no longer served")
	require.Nil(t, Get(t, s, "SECRET"))

	allowWrites(true)
	require.NoError(t, s.sweep())
	require.NotContains(t, onDisk(t, dir), "SECRET")
	require.NotNil(t, Get(t, s, "other"))
}

func TestOfTwoRowsForOneKeyTheLaterIsKept(t *testing.T) {
	dir := filledFolder(t)
	execute(t, dir, "INSERT INTO entries SELECT id + 1000, head, spacer, payload, padding FROM entries WHERE id = 1")
	s := open(t, dir, cache.StoreOptions{})
	require.EqualValues(t, 200, Stats(t, s).Entries)
	require.NoError(t, s.Delete(t.Context(), Key("0")))
	require.NoError(t, s.Close())
	require.Nil(t, Get(t, open(t, dir, cache.StoreOptions{}), "0"))
}
