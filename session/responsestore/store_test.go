package responsestore

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/internal/testenv"
	"github.com/reprise-proxy/reprise/llm/responses"
	"github.com/reprise-proxy/reprise/session/internal/sqldb"
)

const month = 30 * 24 * time.Hour

// rig is a Store with a clock that the test moves, and one of its callers.
type rig struct {
	*Store
	t     *testing.T
	url   string
	clock *atomic.Int64
	owner sqldb.Owner
}

// onAll runs a test on an empty database of each kind.
func onAll(t *testing.T, maxBytes int64, test func(*testing.T, rig)) {
	t.Parallel()
	for kind, address := range map[string]func(testing.TB) string{
		"sqlite": func(t testing.TB) string { return "sqlite:" + filepath.Join(t.TempDir(), "sessions.db") },
		"mysql":  testenv.MySQL, "postgres": testenv.Postgres, "pgbouncer": testenv.PgBouncer,
	} {
		t.Run(kind, func(t *testing.T) {
			r := rig{t: t, url: address(t), clock: new(atomic.Int64), owner: sqldb.Owner{Tenant: "tenant", User: "ann"}}
			r.clock.Store(time.Now().Unix())
			test(t, r.open(maxBytes))
		})
	}
}

// open opens the rig's database, as another process would.
func (r rig) open(maxBytes int64) rig {
	db, err := sqldb.Open(sqldb.Options{URL: r.url, Now: func() time.Time { return time.Unix(r.clock.Load(), 0) }})
	require.NoError(r.t, err)
	r.Store, err = Open(db, Options{
		MaxBytes: maxBytes, TenantShare: 0.25, Lifetime: month, Timeout: time.Minute,
		Shared: func() error { return nil }, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(r.t, err)
	r.t.Cleanup(func() { r.Close(); db.Close() })
	require.NoError(r.t, r.Health(r.t.Context()))
	return r
}

func (r rig) as(tenant, user string) rig {
	r.owner = sqldb.Owner{Tenant: tenant, User: user}
	return r
}

func (r rig) pass(d time.Duration) { r.clock.Add(int64(d.Seconds())) }

// hit is a response as its client got it.
type hit struct{ id, body string }

// try keeps a hit whose request has metadata of its own.
func (r rig) try(question, answer string) (hit, error) {
	req, err := responses.Format{}.Parse(fmt.Appendf(nil, `{"model":"m","input":%q,"user":%q,"metadata":{"n":"%08x"}}`, question, r.owner.User, rand.Uint32()))
	require.NoError(r.t, err)
	body, err := req.Format.Renew(fmt.Appendf(nil, `{"id":"resp_first","created_at":1,"completed_at":2,"metadata":{},"user":null,`+
		`"output":[{"role":"assistant","content":%q},{"type":"function_call","call_id":"call_first"}]}`, answer), req, r.db.Now())
	require.NoError(r.t, err)
	return hit{gjson.GetBytes(body, "id").Str, string(body)}, r.Keep(r.t.Context(), r.owner, req, body)
}

func (r rig) keep(question, answer string) hit {
	h, err := r.try(question, answer)
	require.NoError(r.t, err)
	return h
}

func (r rig) hit() hit { return r.keep("question", "answer") }

func (r rig) assertFinds(hits ...hit) {
	for _, h := range hits {
		if found, err := r.Get(r.t.Context(), r.owner, h.id); assert.NoError(r.t, err) {
			assert.Equal(r.t, h.body, string(found.Body))
		}
	}
}

func (r rig) assertLacks(id string) {
	_, err := r.Get(r.t.Context(), r.owner, id)
	assert.ErrorIs(r.t, err, ErrNotFound, id)
	assert.ErrorIs(r.t, r.Delete(r.t.Context(), r.owner.Tenant, id), ErrNotFound, id)
}

func (r rig) contents() (n int) {
	require.NoError(r.t, r.db.Read(r.t.Context(), func(tx sqldb.Tx) error { return tx.Row("SELECT COUNT(*) FROM response_contents").Scan(&n) }))
	return n
}

func TestHitsShareOneCopyAndEveryReplicaFindsEachAtOnce(t *testing.T) {
	onAll(t, 0, func(t *testing.T, r rig) {
		replicas, long := []rig{r, r.open(0)}, strings.Repeat("long ", 20_000)
		var group sync.WaitGroup
		for i := range 4 {
			group.Go(func() {
				for range 5 {
					user := fmt.Sprint("user", i)
					replicas[1-i%2].as("tenant", user).assertFinds(replicas[i%2].as("tenant", user).keep(long, "answer"))
				}
			})
		}
		group.Wait()
		assert.Equal(t, 1, r.contents())
		usage := r.open(0).Size(t.Context())
		assert.EqualValues(t, 20, usage.IDs)
		assert.InDelta(t, len(long)+20*rowBytes, usage.Bytes, 2000)
	})
}

func TestHitsThatDifferShareNothing(t *testing.T) {
	onAll(t, 0, func(t *testing.T, r rig) {
		r.assertFinds(r.hit(), r.keep("other", "answer"), r.keep("question", "other"))
		r.assertLacks(r.as("other", "ann").hit().id)
		assert.Equal(t, 4, r.contents())
	})
}

// Hits, deletions and time follow each other at random, on two replicas.
func TestEachHitIsFoundUntilItIsDeletedAndNothingOutlastsTheLast(t *testing.T) {
	onAll(t, 0, func(t *testing.T, r rig) {
		replicas, random := []rig{r, r.open(0)}, rand.New(rand.NewPCG(1, 2))
		var live []hit
		deleteOne := func(on rig) {
			i := random.IntN(len(live))
			on.assertFinds(live[i])
			require.NoError(t, on.Delete(t.Context(), "tenant", live[i].id))
			on.assertLacks(live[i].id)
			live = append(live[:i], live[i+1:]...)
		}
		for range 40 {
			r.pass(time.Duration(random.IntN(40)) * time.Second)
			if on := replicas[random.IntN(2)]; len(live) > 0 && random.IntN(3) == 0 {
				deleteOne(on)
			} else {
				live = append(live, on.keep(fmt.Sprint(random.IntN(3)), "answer"))
			}
		}
		for len(live) > 0 {
			deleteOne(r)
		}
		assert.Zero(t, r.contents())
		assert.Zero(t, r.open(0).Size(t.Context()))
	})
}

func TestResponsesThatShareACopyCanBeDeletedAtOnce(t *testing.T) {
	onAll(t, 0, func(t *testing.T, r rig) {
		for range 5 {
			var group sync.WaitGroup
			for _, h := range []hit{r.hit(), r.hit(), r.hit(), r.hit(), r.hit(), r.hit()} {
				group.Go(func() { assert.NoError(t, r.Delete(t.Context(), "tenant", h.id)) })
			}
			group.Wait()
			require.Zero(t, r.contents())
		}
	})
}

// fill keeps hits of 10 KB until one is refused.
func (r rig) fill() (hits []hit) {
	for {
		require.NoError(r.t, r.measure(r.t.Context())) // so that none runs during the write, and counts it twice
		h, err := r.try(fmt.Sprint(rand.Uint64(), strings.Repeat("x", 10_000)), "answer")
		if err != nil {
			require.ErrorIs(r.t, err, ErrFull)
			return hits
		}
		hits = append(hits, h)
	}
}

func TestFullStoreRefusesHitsAndDropsNoID(t *testing.T) {
	const maxBytes = 300_000
	onAll(t, maxBytes, func(t *testing.T, r rig) {
		hits := r.fill()
		assert.InDelta(t, 0.9*maxBytes-6000, r.Size(t.Context()).Bytes, 6000)
		_, err := r.open(maxBytes).try(strings.Repeat("y", 12_000), "answer")
		assert.ErrorIs(t, err, ErrFull, "on another replica, or after a restart")

		small := r.as("small", "")
		smallHits := small.fill()
		assert.NotEmpty(t, smallHits, "a large tenant leaves room for the others")
		assert.InDelta(t, maxBytes-6000, r.Size(t.Context()).Bytes, 6000)
		r.assertFinds(hits...)

		purged, err := r.Purge(t.Context(), sqldb.Owner{Tenant: "tenant"})
		assert.Equal(t, []any{len(hits), nil}, []any{purged, err})
		assert.Equal(t, len(smallHits), r.contents())
		small.assertFinds(smallHits...)
		r.assertFinds(r.keep(strings.Repeat("y", 100_000), "answer"))
	})
}

func TestPurgeTakesEverythingATenantOrAnEndUser(t *testing.T) {
	onAll(t, 0, func(t *testing.T, r rig) {
		for owner, left := range map[sqldb.Owner]string{
			{}: "", {Tenant: "t"}: "x/ann ", {User: "ann"}: "t/bob t/ ", {Tenant: "t", User: "ann"}: "t/bob t/ x/ann ",
		} {
			callers, found := []rig{r.as("t", "ann"), r.as("t", "bob"), r.as("t", ""), r.as("x", "ann")}, ""
			var hits []hit
			for _, caller := range callers {
				hits = append(hits, caller.hit())
			}
			counted, err := r.Count(t.Context(), owner)
			require.NoError(t, err)
			purged, err := r.Purge(t.Context(), owner)
			assert.Equal(t, []any{counted, nil}, []any{purged, err})
			for i, caller := range callers {
				if _, err := r.Get(t.Context(), caller.owner, hits[i].id); err == nil {
					found += caller.owner.Tenant + "/" + caller.owner.User + " "
				}
			}
			assert.Equal(t, left, found)
		}
	})
}

func TestResponsesAreTheirOwnersForThirtyDays(t *testing.T) {
	onAll(t, 0, func(t *testing.T, r rig) {
		h := r.hit()
		r.as("other", "ann").assertLacks(h.id)
		for _, id := range []string{strings.ToLower(h.id), h.id + seriesMark, h.id + "\x00"} {
			r.assertLacks(id)
		}
		_, err := r.Get(t.Context(), sqldb.Owner{Tenant: "tenant", User: "bob"}, h.id)
		assert.ErrorIs(t, err, ErrNotFound)

		r.pass(month)
		r.as("tenant", "").assertFinds(h)
		r.pass(time.Second)
		r.assertLacks(h.id)
		require.NoError(t, r.Sweep(t.Context()))
		assert.Zero(t, r.contents())
	})
}

func TestLargeHitsThatFailDoNotStopOthers(t *testing.T) {
	onAll(t, 0, func(t *testing.T, r rig) {
		r.hit()
		r.breaker.Timeout = time.Nanosecond
		for range 4 {
			_, err := r.try(strings.Repeat("x", 1<<20), "answer")
			require.ErrorIs(t, err, context.DeadlineExceeded)
		}
		r.breaker.Timeout = time.Minute
		r.assertFinds(r.as("tenant", "").hit())
	})
}

func TestTheLogStaysSmallBesideASmallCap(t *testing.T) {
	const maxBytes = 1 << 20
	dir := t.TempDir()
	r := rig{t: t, url: "sqlite:" + filepath.Join(dir, "sessions.db"), clock: new(atomic.Int64)}.open(maxBytes)
	for range 200 {
		r.hit()
	}
	log, err := os.Stat(filepath.Join(dir, "sessions.responses.db-wal"))
	require.NoError(t, err)
	assert.Less(t, log.Size(), int64(maxBytes/2))
}
