package storetest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache"
)

// Ten entries of this size fill a small store, and four a tenant's share.
var (
	large = Sized(10_000)
	small = cache.StoreOptions{MaxBytes: 105_000, TenantShare: 0.4}
)

// fill stores count large entries, named after the tenant and numbered.
func (r *rig) fill(tenant string, count int, changes ...func(*cache.Entry)) {
	for i := range count {
		Put(r, r, Entry(fmt.Sprint(tenant, i), append(changes, large, ownedBy(tenant))...))
	}
}

func (r *rig) heldBy(tenant string) int { return len(r.names(cache.Selector{Tenant: tenant})) }

var sizeTests = map[string]func(*rig){
	"EvictionSparesWhatWasUsed": func(r *rig) {
		r.reopen(small)
		for _, tenant := range []string{"a", "b", "c", "d", "e"} {
			r.fill(tenant, 2)
		}
		require.NotNil(r, Get(r, r, "a0"))
		r.fill("f", 2)
		require.Equal(r, []cache.Key{Key("a1"), Key("b0")}, r.removed(cache.Evicted))
		require.Nil(r, Get(r, r, "a1"))
		r.reopen(small)
		require.EqualValues(r, 10, Stats(r, r).Entries)
	},

	"ExpiredEntriesGoBeforeLiveOnes": func(r *rig) {
		r.reopen(small)
		r.fill("a", 9)
		r.fill("b", 1, func(e *cache.Entry) { e.Discard = Start.Add(time.Minute) })
		r.clock.Advance(time.Hour)
		r.fill("c", 1)
		require.Empty(r, r.removed(cache.Evicted))
		require.Equal(r, 9, r.heldBy("a"))
	},

	"ATenantMayUseFreeRoomButEvictsOnlyItsOwn": func(r *rig) {
		r.reopen(small)
		r.fill("quiet", 3)
		r.fill("busy", 30)
		require.Equal(r, 3, r.heldBy("quiet"))
		require.Equal(r, 7, r.heldBy("busy"))
		r.fill("new", 2)
		require.Equal(r, 3, r.heldBy("quiet"), "the tenant above its share pays first")
		require.Equal(r, 5, r.heldBy("busy"))
	},

	"ATenantAboveItsShareCannotEvictOthersWithPinsOrABatch": func(r *rig) {
		r.reopen(small)
		r.fill("a", 3)
		r.fill("b", 3)
		require.ErrorIs(r, TryPut(r, r, Entry("huge", Sized(50_000), ownedBy("busy"))), cache.ErrTooLarge)
		r.fill("busy", 4, Pinned)
		require.ErrorIs(r, TryPut(r, r, Entry("more", large, ownedBy("busy"))), cache.ErrTooLarge)
		require.Empty(r, r.removed(cache.Evicted))
	},

	"APutThatDoesNotFitChangesNothing": func(r *rig) {
		r.reopen(cache.StoreOptions{MaxBytes: small.MaxBytes})
		r.fill("pinned", 7, Pinned)
		r.fill("a", 3)
		before := Stats(r, r)
		require.ErrorIs(r, TryPut(r, r, Entry("a0", Sized(1)), Entry("b", Sized(40_000))), cache.ErrTooLarge)
		require.ErrorIs(r, TryPut(r, r, Entry("c", Sized(200_000))), cache.ErrTooLarge)
		require.Equal(r, before, Stats(r, r))
		require.Equal(r, 3, r.heldBy("a"))
		r.fill("d", 20)
		require.Equal(r, 7, r.heldBy("pinned"))
		require.Equal(r, 3, r.heldBy("d"))
	},

	"VectorsCountTowardsTheCap": func(r *rig) {
		r.reopen(small)
		r.fill("a", 10)
		require.NoError(r, r.PutPoint(r.Context(), cache.Point{Key: Key("a0"), Vector: cache.Vector{Values: make([]float32, 1536)}}))
		require.Equal(r, []cache.Key{Key("a1")}, r.removed(cache.Evicted))
	},

	"RandomUseKeepsTheCapAndTheCounts": func(r *rig) {
		r.reopen(small)
		random, latest := rand.New(rand.NewPCG(3, 4)), map[cache.Key]*cache.Entry{}
		for range 1000 {
			name := fmt.Sprint(random.IntN(60))
			switch choice := random.IntN(10); {
			case choice < 6:
				e := Entry(name, Sized(1+random.IntN(20_000)), ownedBy(fmt.Sprint(random.IntN(4))))
				e.Discard, e.Pinned = r.clock.Now().Add(time.Duration(10+random.IntN(100))*time.Hour), random.IntN(8) == 0
				if err := TryPut(r, r, e); !errors.Is(err, cache.ErrTooLarge) {
					require.NoError(r, err)
					latest[e.Key] = e
					require.Equal(r, e, Get(r, r, name))
				}
			case choice == 6:
				require.NoError(r, r.Delete(r.Context(), Key(name)))
				delete(latest, Key(name))
			case choice == 7:
				point := cache.Point{Key: Key(name), Vector: cache.Vector{Values: make([]float32, random.IntN(1000))}}
				if err := r.PutPoint(r.Context(), point); !errors.Is(err, cache.ErrTooLarge) {
					require.NoError(r, err)
				}
			default:
				r.clock.Advance(time.Hour)
				if e := Get(r, r, name); e != nil {
					require.Equal(r, latest[e.Key], e)
				}
			}
			require.LessOrEqual(r, Stats(r, r).Bytes, small.MaxBytes)
		}
		require.NotEmpty(r, r.removed(cache.Evicted))
		for key := range latest {
			require.NoError(r, r.Delete(r.Context(), key))
		}
		require.Zero(r, Stats(r, r))
	},
}
