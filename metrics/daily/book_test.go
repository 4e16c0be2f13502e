package daily

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/testenv"
)

var newYear = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

func day(n int) time.Time { return newYear.AddDate(0, 0, n) }

type clock struct{ day atomic.Int64 }

func (c *clock) now() time.Time { return day(int(c.day.Load())).Add(23 * time.Hour) }

// stores start a store, and return a way to open it.
var stores = map[string]func(testing.TB) func() Store{
	"file": func(t testing.TB) func() Store {
		path := filepath.Join(t.TempDir(), "new folder", "ledger.db")
		return func() Store {
			store, err := OpenFile(path)
			require.NoError(t, err)
			return store
		}
	},
	"redis": func(t testing.TB) func() Store {
		opts, err := goredis.ParseURL(testenv.Redis(t))
		require.NoError(t, err)
		return func() Store { return OnRedis(goredis.NewClient(new(*opts))) }
	},
}

func mustReport(t testing.TB, b *Book, q Query) *Report {
	report, err := b.Report(t.Context(), q)
	require.NoError(t, err)
	return report
}

var hit = Totals{Requests: 1, Hits: 1, TokensSaved: 1_234_567_891, DollarsSaved: 0.25, DollarsProviderCache: -0.5}

func TestAnySpanAndGroupingAddsUpAfterARestart(t *testing.T) {
	for name, start := range stores {
		t.Run(name, func(t *testing.T) {
			open, c, random := start(t), new(clock), rand.New(rand.NewPCG(1, 2))
			pick := func(names ...string) string { return names[random.IntN(len(names))] }
			book, entered := Open(open(), "", c.now), map[int][]Entry{}
			for n := range 100 {
				c.day.Store(int64(n))
				for range random.IntN(6) {
					e := Entry{Tenant: pick("shop", "a|b/c", "tenants"), Model: pick("m", "x|y"), Cause: pick("exact", "approved"), Totals: hit}
					entered[n] = append(entered[n], e)
					book.Add(e)
				}
				if n%7 == 0 {
					require.NoError(t, book.flush(t.Context()))
				}
			}
			require.NoError(t, book.Close())

			book = Open(open(), "", c.now)
			defer book.Close()
			for range 100 {
				first := random.IntN(100)
				last := first + random.IntN(100)
				q := Query{day(first), day(last), Grouping(pick("tenant", "model", "day", "cause")), pick("", "", "a|b/c")}
				want, got, total := map[string]Totals{}, map[string]Totals{}, Totals{}
				for n := first; n <= last; n++ {
					for _, e := range entered[n] {
						if q.Tenant == "" || q.Tenant == e.Tenant {
							name := map[Grouping]string{ByTenant: e.Tenant, ByModel: e.Model, ByCause: e.Cause, ByDay: day(n).Format(time.DateOnly)}[q.By]
							want[name], total = want[name].Plus(e.Totals), total.Plus(e.Totals)
						}
					}
				}
				report := mustReport(t, book, q)
				for _, row := range report.Rows {
					got[row.Name] = row.Totals
				}
				require.Equal(t, want, got, q)
				require.Equal(t, total, report.Total.Totals, q)
			}

			c.day.Store(365 + 31 + 29) // 1 March, so January of the year before goes
			book.Add(Entry{Tenant: "shop", Model: "m", Cause: "exact", Totals: hit})
			assert.Empty(t, mustReport(t, book, Query{From: day(0), To: day(30), By: ByTenant}).Rows)
			assert.NotEmpty(t, mustReport(t, book, Query{From: day(31), To: day(58), By: ByTenant}).Rows)
		})
	}
}

// faulty fails while it is told to. With lostReply it does so after the write.
type faulty struct {
	Store
	down, lostReply atomic.Bool
}

func (f *faulty) add(ctx context.Context, b *batch) error {
	if f.down.Load() {
		return errors.New("down")
	}
	if err := f.Store.add(ctx, b); err != nil || !f.lostReply.Load() {
		return err
	}
	return errors.New("the reply was lost")
}

func TestAnOutageOfRedisLosesAndDoublesNothing(t *testing.T) {
	open, c, spool := stores["redis"](t), new(clock), filepath.Join(t.TempDir(), "unsent.json")
	const tenants = 3*rowsPerCall + 1
	enter := func(b *Book) {
		for i := range tenants {
			b.Add(Entry{Tenant: fmt.Sprint(i), Model: "m", Cause: "exact", Totals: hit})
		}
	}
	check := func(b *Book, each float64) {
		t.Helper()
		report := mustReport(t, b, Query{From: day(0), To: day(30), By: ByTenant})
		require.Len(t, report.Rows, tenants)
		for _, row := range report.Rows {
			require.InDelta(t, each, row.Requests, 0)
		}
		require.InDelta(t, each*tenants, report.Total.Requests, 0)
	}
	store := &faulty{Store: open()}
	book := Open(store, spool, c.now)
	store.lostReply.Store(true)
	for range 3 {
		enter(book)
		require.Error(t, book.flush(t.Context()))
	}
	require.ErrorContains(t, book.Health(), "reply was lost")
	store.lostReply.Store(false)
	check(book, 3)
	require.NoError(t, book.Health())
	require.NoFileExists(t, spool)

	// A stop during the outage leaves the rest to the next start.
	store.down.Store(true)
	for range 2 {
		enter(book)
		require.Error(t, book.flush(t.Context()))
	}
	neighbour := Open(open(), spool, c.now)
	check(neighbour, 3)
	require.NoError(t, neighbour.Close())
	enter(book)
	require.NoError(t, book.Close())
	left, err := os.ReadFile(spool)
	require.NoError(t, err)

	// The second round is a crash between sending the spool and removing it.
	for range 2 {
		require.NoError(t, os.WriteFile(spool, left, 0o600))
		book = Open(open(), spool, c.now)
		check(book, 6)
		require.NoError(t, book.Close())
	}
}

func TestEntriesReachTheStoreWithoutAReportOrAStop(t *testing.T) {
	open, c := stores["file"](t), new(clock)
	writer, reader := Open(open(), "", c.now), Open(open(), "", c.now)
	defer writer.Close()
	defer reader.Close()
	writer.Add(Entry{Tenant: "shop", Model: "m", Cause: "exact", Totals: hit})
	require.Eventually(t, func() bool {
		report, err := reader.Report(t.Context(), Query{From: day(0), To: day(0), By: ByDay})
		return err == nil && report.Total.Totals == hit
	}, time.Minute, 100*time.Millisecond)
}

func TestMadeUpKeysAndNamesCrowdOutNoRealTenant(t *testing.T) {
	book := Open(stores["file"](t)(), "", new(clock).now)
	defer book.Close()
	for i := range maxUnansweredLines + 500 {
		book.Add(Entry{Tenant: fmt.Sprint("key-", i), Model: "m", Cause: "failed", Totals: Totals{Requests: 1}})
	}
	book.Add(Entry{Tenant: "named", Named: true, Model: "m", Cause: "failed", Totals: Totals{Requests: 1}})
	book.Add(Entry{Tenant: "real", Model: "bad\xff\x00name", Cause: "exact", Totals: hit})

	report := mustReport(t, book, Query{From: day(0), To: day(0), By: ByTenant})
	require.Len(t, report.Rows, maxUnansweredLines+3)
	assert.Equal(t, ReportRow{Name: Other, Totals: Totals{Requests: 500}}, report.Rows[0])
	assert.Equal(t, []ReportRow{{Name: "named", Totals: Totals{Requests: 1}}, {Name: "real", Totals: hit}}, report.Rows[maxUnansweredLines+1:])
}

func TestADamagedFileIsReportedAndLeftAlone(t *testing.T) {
	path, junk := filepath.Join(t.TempDir(), "ledger.db"), []byte("this is no database, and has never been one")
	require.NoError(t, os.WriteFile(path, junk, 0o600))
	store, err := OpenFile(path)
	require.NoError(t, err)
	book := Open(store, "", new(clock).now)
	defer book.Close()
	book.Add(Entry{Tenant: "shop", Model: "m", Cause: "exact", Totals: hit})
	today := Query{From: day(0), To: day(0), By: ByDay}
	_, err = book.Report(t.Context(), today)
	require.ErrorContains(t, err, path)
	require.ErrorContains(t, book.Health(), path)
	left, _ := os.ReadFile(path)
	require.Equal(t, junk, left)

	require.NoError(t, os.Rename(path, path+".damaged"))
	assert.Equal(t, hit, mustReport(t, book, today).Total.Totals)
}

// BenchmarkAYearsReport has 1,000 tenants with hits and misses on every day. Its
// span starts and ends inside a month, so that it reads the most sheets.
func BenchmarkAYearsReport(b *testing.B) {
	for name, start := range stores {
		b.Run(name, func(b *testing.B) {
			c, random := new(clock), rand.New(rand.NewPCG(1, 2))
			book := Open(start(b)(), "", c.now)
			defer book.Close()
			for n := range 365 {
				lines := map[line]*Totals{}
				for i := range 1000 {
					tenant, model := fmt.Sprintf("%032x", i), fmt.Sprint("model-", i%10)
					lines[line{day(n), tenant, model, "exact"}] = &Totals{Requests: 400, Hits: 400, TokensSaved: 123_456, DollarsSaved: random.Float64()}
					lines[line{day(n), tenant, model, "miss"}] = &Totals{Requests: 600, TokensSpent: 234_567, DollarsSpent: random.Float64()}
				}
				require.NoError(b, book.store.add(b.Context(), newBatch("bench", int64(n+1), lines)))
			}
			for _, by := range []Grouping{ByTenant, ByModel, ByDay} {
				b.Run(string(by), func(b *testing.B) {
					for b.Loop() {
						require.InDelta(b, 363*1e6, mustReport(b, book, Query{From: day(1), To: day(363), By: by}).Total.Requests, 0)
					}
					assert.Less(b, b.Elapsed()/time.Duration(b.N), time.Second)
				})
			}
		})
	}
}
