package session

import (
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// hit is a response as its client got it.
type hit struct{ id, body string }

func cachedAnswer(text string) []byte {
	return []byte(`{"id":"resp_first","created_at":1,"completed_at":2,"output":[` + assistant(text) + `,{"type":"function_call","call_id":"call_first"}]}`)
}

func (r rig) tryHit(question, answer string) (hit, error) {
	body, err := r.KeepHit(r.t.Context(), r.ref.Owner, r.request(user(question)), cachedAnswer(answer))
	return hit{gjson.GetBytes(body, "id").Str, string(body)}, err
}

// hits returns one and the same answer so many times.
func (r rig) hits(times int) (hits []hit) {
	require.NoError(r.t, r.Health(r.t.Context()))
	for range times {
		h, err := r.tryHit("question", "answer")
		require.NoError(r.t, err)
		hits = append(hits, h)
	}
	return hits
}

func (r rig) assertFinds(hits ...hit) {
	for _, h := range hits {
		if found, err := r.Response(r.t.Context(), r.ref.Owner, h.id); assert.NoError(r.t, err) {
			assert.Equal(r.t, h.body, string(found.Body))
		}
	}
}

func (r rig) assertLacks(id string) {
	_, err := r.Response(r.t.Context(), r.ref.Owner, id)
	assert.ErrorIs(r.t, err, ErrNotFound, id)
	assert.ErrorIs(r.t, r.DeleteResponse(r.t.Context(), r.ref.Tenant, id), ErrNotFound, id)
}

// patient keeps a slow machine from timing a hit out.
func patient(o *Options) { o.HitTimeout = time.Minute }

func TestHitsShareOneCopyAndEveryReplicaFindsEachAtOnce(t *testing.T) {
	onAll(t, func(t *testing.T, other rig) {
		r := other.replica(patient)
		r.hits(2)
		var group sync.WaitGroup
		var ids sync.Map
		for range 8 {
			group.Go(func() {
				for _, h := range r.hits(5) {
					other.assertFinds(h)
					for _, path := range []string{"id", "output.0.id", "output.1.call_id"} {
						_, repeated := ids.LoadOrStore(gjson.Get(h.body, path).Str, true)
						assert.False(t, repeated, path)
					}
				}
			})
		}
		group.Wait()
		assert.Len(t, r.query("SELECT id FROM response_contents"), 1)
		assert.Len(t, r.query("SELECT id FROM responses"), 2, "the first hit, and a series for the rest")
	})
}

func TestOnlyIDsThatWereGivenOutAreFound(t *testing.T) {
	r := newRig(t, Options{URL: Memory, HitTimeout: time.Minute})
	id := r.hits(3)[2].id
	seriesID, tail, _ := strings.Cut(id, repeatMark)
	for i := range tail {
		other := map[bool]string{true: "1", false: "0"}[tail[i] == '0']
		r.assertLacks(seriesID + repeatMark + tail[:i] + other + tail[i+1:])
	}
	for _, id := range []string{seriesID + repeatMark, id + "0", id + repeatMark, id[:len(id)-2], id + "\x00"} {
		r.assertLacks(id)
	}
}

// Hits, deletions and time follow each other at random, on two replicas.
func TestEachHitIsFoundUntilItIsDeletedAndNothingOutlastsTheLast(t *testing.T) {
	onAll(t, func(t *testing.T, r rig) {
		replicas, random := []rig{r.replica(patient), r.replica(patient)}, rand.New(rand.NewPCG(1, 2))
		var live []hit
		deleteOne := func(on rig) {
			i := random.IntN(len(live))
			on.assertFinds(live[i])
			require.NoError(t, on.DeleteResponse(t.Context(), "tenant", live[i].id))
			on.assertLacks(live[i].id)
			live = append(live[:i], live[i+1:]...)
		}
		for range 80 {
			switch on := replicas[random.IntN(2)]; {
			case random.IntN(4) == 0:
				r.pass(time.Duration(random.IntN(40_000)) * time.Millisecond)
				require.NoError(t, on.endDueSeries(t.Context()))
			case len(live) > 0 && random.IntN(3) == 0:
				deleteOne(on)
			default:
				live = append(live, on.hits(1)...)
			}
		}
		for len(live) > 0 {
			deleteOne(r)
		}
		r.pass(time.Minute)
		for _, replica := range replicas {
			require.NoError(t, replica.endDueSeries(t.Context()))
		}
		assert.Eventually(t, func() bool { return r.everything() == "" }, time.Minute, 10*time.Millisecond)
	})
}

func TestResponsesThatShareACopyCanBeDeletedAtOnce(t *testing.T) {
	onAll(t, func(t *testing.T, r rig) {
		r = r.replica(patient)
		for range 5 {
			var hits []hit
			for range 8 {
				hits = append(hits, r.hits(1)...)
				require.NoError(t, r.endSeries(t.Context(), anySeries))
			}
			var group sync.WaitGroup
			for _, h := range hits {
				group.Go(func() { assert.NoError(t, r.DeleteResponse(t.Context(), r.ref.Tenant, h.id)) })
			}
			group.Wait()
			require.Empty(t, r.everything())
		}
	})
}

func TestHitsAreSavedAnewAfterAnotherReplicaErasedOrMovedTheirSeries(t *testing.T) {
	onAll(t, func(t *testing.T, other rig) {
		r, ctx := other.replica(patient), t.Context()
		for _, remove := range []func() (Counts, error){
			func() (Counts, error) { return other.Erase(ctx, r.ref.Owner) },
			func() (Counts, error) { return other.Move(ctx, "tenant", "new") },
		} {
			before, start := r.hits(3), time.Now()
			_, err := remove()
			require.NoError(t, err)
			if r.db.dialect != sqliteDialect {
				assert.GreaterOrEqual(t, time.Since(start), removalNotice)
			}
			r.pass(removalNotice)
			other.assertFinds(r.hits(3)...)
			r.assertLacks(before[2].id)
		}
	})
}

func TestClosingGivesBackTheIDsThatASeriesDidNotUse(t *testing.T) {
	onAll(t, func(t *testing.T, other rig) {
		r := other.replica(patient)
		r.hits(4)
		require.NoError(t, r.Close())
		assert.ElementsMatch(t, []string{"1", "3"}, other.query("SELECT ids FROM responses"))
	})
}

func TestHitsThatDifferShareNothing(t *testing.T) {
	r := newRig(t, Options{URL: Memory, HitTimeout: time.Minute})
	r.hits(3)
	for _, texts := range [][2]string{{"other", "answer"}, {"question", "other"}} {
		h, err := r.tryHit(texts[0], texts[1])
		require.NoError(t, err)
		r.assertFinds(h)
	}
	r.assertLacks(r.as("other", "ann", "").hits(1)[0].id)
	r.as("tenant", "bob", "").hits(1)
	assert.Len(t, r.query("SELECT id FROM response_contents"), 5)
}

func TestResponsesAreTheirOwnersForThirtyDays(t *testing.T) {
	onAll(t, func(t *testing.T, r rig) {
		patient(&r.options)
		hits := r.hits(3)
		for _, h := range hits {
			r.as("other", "ann", "").assertLacks(h.id)
			r.assertLacks(strings.ToLower(h.id))
			_, err := r.Response(t.Context(), Owner{"tenant", "bob"}, h.id)
			assert.ErrorIs(t, err, ErrNotFound)
		}
		r.pass(30 * 24 * time.Hour)
		r.as("tenant", "", "").assertFinds(hits...)
		r.pass(time.Second)
		for _, h := range hits {
			r.assertLacks(h.id)
		}
		require.NoError(t, r.sweep(t.Context()))
		assert.Empty(t, r.everything())
	})
}
