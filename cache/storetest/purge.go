package storetest

import (
	"errors"
	"fmt"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/reprise-proxy/reprise/cache"
)

var purgeTests = map[string]func(*rig){
	"PurgeRemovesWhatIsSelected": func(r *rig) {
		chosen := Entry("chosen", Pinned, func(e *cache.Entry) {
			e.Tenant, e.User, e.Model, e.Tags = "t*", "u%", "acme/m-1.5", []string{"b", "a b"}
			e.Created = Start.Add(-1)
		})
		for _, sel := range []cache.Selector{
			{Key: chosen.Key}, {Tenant: "t*"}, {User: "u%"}, {Model: "acme/m-1.5"}, {Tag: "a b"}, {Before: Start}, {Tag: "b", User: "u%"},
		} {
			Put(r, r, chosen, Entry("other"))
			require.NotNil(r, Get(r, r, "chosen"))
			require.Equal(r, 1, r.purge(sel), "%+v", sel)
			require.Nil(r, Get(r, r, "chosen"))
			require.NotNil(r, Get(r, r, "other"))
		}
		require.Zero(r, r.purge(cache.Selector{Key: Key("other"), Tenant: "t*"}))
		require.Len(r, r.removed(cache.Purged), 7)
		r.reopen(cache.StoreOptions{})
		require.Equal(r, []string{"other"}, r.names(cache.Selector{}))
	},

	"PurgeCrossesPages": func(r *rig) {
		var entries []*cache.Entry
		for i := range 1024 {
			entries = append(entries, Entry(fmt.Sprint(i), ownedBy(fmt.Sprint(i%2))))
		}
		Put(r, r, entries...)
		require.Equal(r, 512, r.purge(cache.Selector{Tenant: "1"}))
		require.Equal(r, 512, r.purge(cache.Selector{}))
		require.Zero(r, Stats(r, r))
	},

	"APurgeEndsTheEpochAndADeleteDoesNot": func(r *rig) {
		epoch, err := r.Epoch(r.Context())
		require.NoError(r, err)
		Put(r, r, Entry("a"))
		require.NoError(r, r.Delete(r.Context(), Key("a"), Key("a"), Key("absent")))
		require.Equal(r, []cache.Key{Key("a")}, r.removed(cache.Purged))
		require.NoError(r, r.Put(r.Context(), epoch, Entry("b")))

		require.Zero(r, r.purge(cache.Selector{Tenant: "nobody"}))
		require.ErrorIs(r, r.Put(r.Context(), epoch, Entry("c")), cache.ErrPurged)
		Put(r, r, Entry("d"))
		require.ErrorIs(r, r.Put(r.Context(), epoch, Entry("c")), cache.ErrPurged)
		require.ElementsMatch(r, []string{"b", "d"}, r.names(cache.Selector{}))
	},

	"NothingFromBeforeAPurgeOutlivesIt": func(r *rig) {
		for range 10 {
			epoch, err := r.Epoch(r.Context())
			require.NoError(r, err)
			var racers errgroup.Group
			for racer := range 4 {
				racers.Go(func() (err error) {
					for i := 0; err == nil; i++ {
						e := Entry(fmt.Sprint(racer, i%20))
						if err = r.Put(r.Context(), epoch, e); err == nil {
							_, err = r.Get(r.Context(), e.Key)
						}
					}
					if errors.Is(err, cache.ErrPurged) {
						return nil
					}
					return err
				})
			}
			require.Eventually(r, func() bool { return Stats(r, r).Entries > 0 }, Patience, time.Millisecond)
			r.purge(cache.Selector{})
			require.Empty(r, r.names(cache.Selector{}))
			require.NoError(r, racers.Wait())
			require.Nil(r, Get(r, r, "0 0"))
			require.Zero(r, Stats(r, r))
		}
	},
}
