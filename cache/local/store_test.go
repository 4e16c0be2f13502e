package local

import (
	"bufio"
	"context"
	"database/sql"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/reprise-proxy/reprise/cache"
	. "github.com/reprise-proxy/reprise/cache/storetest" //nolint:staticcheck // the vocabulary of these tests
)

const childDirVariable = "STORE_TEST_CHILD_DIR"

func TestMain(m *testing.M) {
	if dir := os.Getenv(childDirVariable); dir != "" {
		putUntilKilled(dir)
	}
	goleak.VerifyTestMain(m)
}

func open(t testing.TB, dir string, opts cache.StoreOptions) *Store {
	t.Helper()
	opts.Now = new(Clock).Now
	s, err := OpenStore(dir, opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func execute(t *testing.T, dir, statement string) {
	db, err := sql.Open("sqlite", filepath.Join(dir, databaseFile))
	require.NoError(t, err)
	defer db.Close()
	_, err = db.Exec(statement)
	require.NoError(t, err)
}

// onDisk returns the contents of the database and its log.
func onDisk(t *testing.T, dir string) string {
	database, err := os.ReadFile(filepath.Join(dir, databaseFile))
	require.NoError(t, err)
	log, _ := os.ReadFile(filepath.Join(dir, databaseFile+"-wal"))
	return string(database) + string(log)
}

func TestStoreConforms(t *testing.T) {
	RunStore(t, func(t *testing.T) Opener {
		dir := filepath.Join(t.TempDir(), "my 100% #1 データ")
		return func(opts cache.StoreOptions) (cache.Store, error) { return OpenStore(dir, opts) }
	})
}

func TestTheFolderAndItsFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	dir := t.TempDir()
	require.NoError(t, os.Chmod(dir, 0o755))
	Put(t, open(t, dir, cache.StoreOptions{}), Entry("a"))
	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		require.NoError(t, err)
		require.Zero(t, info.Mode()&0o077, path)
		return nil
	}))
}

func TestHotAndAbsentKeysNeedNoFile(t *testing.T) {
	s := open(t, t.TempDir(), cache.StoreOptions{})
	Put(t, s, Entry("hot"), Entry("cold"))
	require.NoError(t, s.SetFlag(t.Context(), "flag", time.Hour))
	require.NotNil(t, Get(t, s, "hot"))
	require.NoError(t, s.db.pool.Close())

	require.NotNil(t, Get(t, s, "hot"))
	require.Nil(t, Get(t, s, "absent"))
	has, err := s.HasFlag(t.Context(), "flag")
	require.True(t, has && err == nil)
	require.EqualValues(t, 2, Stats(t, s).Entries)
	_, err = s.Get(t.Context(), Key("cold"))
	require.Error(t, err)
}

func pairOf(i int) []*cache.Entry {
	return []*cache.Entry{Entry(fmt.Sprint("left", i), Sized(5000)), Entry(fmt.Sprint("right", i))}
}

func putUntilKilled(dir string) {
	s, err := OpenStore(dir, cache.StoreOptions{Now: new(Clock).Now})
	for i := 0; err == nil; i++ {
		if err = s.Put(context.Background(), s.epoch.Load(), pairOf(i)...); err == nil {
			_, err = fmt.Println(i)
		}
	}
	panic(err)
}

func TestAKilledProcessLosesNoPutAndFreesTheFolder(t *testing.T) {
	dir := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env = append(os.Environ(), childDirVariable+"="+dir)
	out, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	acknowledged := 0
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if acknowledged++; acknowledged == 500 {
			_, err := OpenStore(dir, cache.StoreOptions{})
			require.ErrorIs(t, err, ErrLocked)
			require.ErrorContains(t, err, dir)
			require.NoError(t, child.Process.Kill())
		}
	}
	require.Error(t, child.Wait())
	require.GreaterOrEqual(t, acknowledged, 500)

	s := open(t, dir, cache.StoreOptions{})
	for i := range acknowledged {
		require.Equal(t, pairOf(i), []*cache.Entry{Get(t, s, fmt.Sprint("left", i)), Get(t, s, fmt.Sprint("right", i))})
	}
	require.Zero(t, Stats(t, s).Entries%2, "half of a Put was kept")
}

func TestAFullDiskIsAnErrorThatChangesNothing(t *testing.T) {
	dir, opts := t.TempDir(), cache.StoreOptions{MaxBytes: 500_000}
	s := open(t, dir, opts)
	limitPages := func(pages int) {
		require.NoError(t, s.write(t.Context(), func() error {
			_, err := s.db.writer.ExecContext(t.Context(), fmt.Sprint("PRAGMA max_page_count = ", pages))
			return err
		}))
	}
	Put(t, s, Entry("victim", Sized(100_000)), Entry("replaced"))
	before := Stats(t, s)
	limitPages(240)
	require.ErrorContains(t, TryPut(t, s, Entry("replaced", Sized(1)), Entry("new", Sized(450_000))), "full")
	require.Equal(t, before, Stats(t, s))
	require.Equal(t, Entry("replaced"), Get(t, s, "replaced"))
	require.NotNil(t, Get(t, s, "victim"))
	require.Nil(t, Get(t, s, "new"))

	limitPages(10_000)
	Put(t, s, Entry("new", Sized(450_000)))
	after := Stats(t, s)
	require.NoError(t, s.Close())
	require.Equal(t, after, Stats(t, open(t, dir, opts)))
}

func TestAPutThatWaitsForTheWriterHeedsItsDeadline(t *testing.T) {
	s := open(t, t.TempDir(), cache.StoreOptions{})
	require.NoError(t, s.write(t.Context(), func() error {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		require.ErrorIs(t, s.Put(ctx, s.epoch.Load(), Entry("a")), context.DeadlineExceeded)
		return nil
	}))
}

func TestPurgedTextLeavesTheFiles(t *testing.T) {
	for _, longest := range []int{50, 200, 700} {
		dir := t.TempDir()
		s := open(t, dir, cache.StoreOptions{})
		random := rand.New(rand.NewPCG(1, 2))
		// Replacements and deletions make SQLite move rows between pages.
		for range 3000 {
			owner := random.IntN(2)
			text := strings.Repeat([]string{"SECRET", "public"}[owner], 1+random.IntN(longest))
			e := &cache.Entry{
				Key: Key(fmt.Sprint(owner, random.IntN(750))), User: fmt.Sprint(owner), Question: text, Discard: Forever,
				Model: strings.Repeat("m", random.IntN(1<<random.IntN(12))),
			}
			if random.IntN(4) == 0 {
				require.NoError(t, s.Delete(t.Context(), e.Key))
				continue
			}
			Put(t, s, e)
			require.NoError(t, s.PutPoint(t.Context(), cache.Point{Key: e.Key, Vector: cache.Vector{Model: text}}))
		}
		require.True(t, strings.Contains(onDisk(t, dir), "SECRET"))
		_, err := s.Purge(t.Context(), cache.Selector{User: "0"})
		require.NoError(t, err)
		require.Zero(t, strings.Count(onDisk(t, dir), "SECRET"))
	}
}

func TestDeletedTextLeavesTheFilesAtTheNextSweep(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, cache.StoreOptions{})
	Put(t, s, Entry("SECRET"))
	require.NoError(t, s.Delete(t.Context(), Key("SECRET")))
	require.NoError(t, s.sweep())
	require.Zero(t, strings.Count(onDisk(t, dir), "SECRET"))
}

func TestAKeyKeepsTextOutOfTheFiles(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, cache.StoreOptions{Key: SealKey(t, "1")})
	Put(t, s, Entry("SECRET"))
	require.NoError(t, s.PutPoint(t.Context(), cache.Point{Key: Key("SECRET"), Vector: cache.Vector{Model: "SECRET"}}))
	require.Zero(t, strings.Count(onDisk(t, dir), "SECRET"))
}

func TestALoweredCapIsMetByTheNextSweep(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, cache.StoreOptions{})
	for i := range 300 {
		Put(t, s, Entry(fmt.Sprint(i), Sized(1000)))
	}
	require.NoError(t, s.Close())
	s = open(t, dir, cache.StoreOptions{MaxBytes: 10_000})
	require.NoError(t, s.sweep())
	require.InDelta(t, 9000, Stats(t, s).Bytes, 1000)
	require.NotNil(t, Get(t, s, "299"))
}

func TestScansBetweenPutsAndDeletesStayNewestFirst(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(3, 4))
	s, want := open(t, dir, cache.StoreOptions{}), map[cache.Key]*cache.Entry{}
	for i, age := range random.Perm(600) {
		e := Entry(fmt.Sprint(random.IntN(60)))
		e.Created = Start.Add(time.Duration(age))
		Put(t, s, e)
		if want[e.Key] = e; random.IntN(4) == 0 {
			require.NoError(t, s.Delete(t.Context(), e.Key))
			delete(want, e.Key)
		}
		if i%100 == 1 { // with ever wider gaps between the ids
			require.NoError(t, s.Close())
			s = open(t, dir, cache.StoreOptions{})
		}
		if random.IntN(3) == 0 && len(want) > 0 {
			got, _, err := s.Scan(t.Context(), cache.Selector{}, "", 100)
			require.NoError(t, err)
			require.Equal(t, slices.SortedFunc(maps.Values(want), func(a, b *cache.Entry) int { return b.Created.Compare(a.Created) }), got)
		}
	}
}

func TestDamagedRowsReadAsAbsent(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, cache.StoreOptions{})
	Put(t, s, Entry("head"), Entry("payload"), Entry("sound"))
	require.NoError(t, s.Close())
	execute(t, dir, "UPDATE entries SET head = x'00' WHERE id = 1; UPDATE entries SET payload = x'007e' WHERE id = 2")
	s = open(t, dir, cache.StoreOptions{})
	require.Nil(t, Get(t, s, "head"))
	require.Nil(t, Get(t, s, "payload"))
	require.NotNil(t, Get(t, s, "sound"))
}

func TestFilesThatAreNotOursAreNeverOverwritten(t *testing.T) {
	newer, foreign := t.TempDir(), t.TempDir()
	execute(t, newer, "CREATE TABLE future (x); PRAGMA user_version = 2")
	require.NoError(t, os.WriteFile(filepath.Join(foreign, databaseFile), []byte(strings.Repeat("notes ", 100)), 0o600))
	for dir, want := range map[string]string{newer: ErrNewerFormat.Error(), foreign: "not a database"} {
		before := onDisk(t, dir)
		for range 2 { // a refusal frees the lock
			_, err := OpenStore(dir, cache.StoreOptions{})
			require.ErrorContains(t, err, want)
		}
		require.Equal(t, before, onDisk(t, dir))
	}
	_, err := OpenStore(newer, cache.StoreOptions{})
	require.ErrorIs(t, err, ErrNewerFormat)
}

// The fixture is as version 1 wrote it. Never write it again: add another.
func TestFormatVersion1StillOpens(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/v1")))
	s := open(t, dir, cache.StoreOptions{Key: SealKey(t, "1")})
	require.Equal(t, Entry("clear"), Get(t, s, "clear"))
	require.Equal(t, Entry("sealed", Pinned), Get(t, s, "sealed"))
	has, err := s.HasFlag(t.Context(), "flag")
	require.True(t, has && err == nil)
	var vectors []cache.Vector
	for point, err := range s.Points(t.Context()) {
		require.NoError(t, err)
		vectors = append(vectors, point.Vector)
	}
	require.Equal(t, []cache.Vector{{Model: "m", Values: []float32{0.6, 0.8}}, {Model: "m", Values: []float32{1, 0}}}, vectors)
}

func TestTheLogStaysSmallBesideASmallCap(t *testing.T) {
	const maxBytes = 1 << 20
	dir := t.TempDir()
	s := open(t, dir, cache.StoreOptions{MaxBytes: maxBytes})
	for i := range 300 {
		Put(t, s, Entry(fmt.Sprint(i), Sized(10_000)))
	}
	require.Less(t, len(onDisk(t, dir)), maxBytes*3/2)
}
