package storetest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/prompt/passages"
)

var entryTests = map[string]func(*rig){
	"EveryByteSurvivesARestart": func(r *rig) {
		want := Entry("a", func(e *cache.Entry) {
			e.Tenant, e.Tags = "\xff{t}\x00", []string{"", "a,b", "\xfe"}
			e.Question, e.Text, e.Body = "日本語\x00\xff", "\xc3", []byte{0xff, 0, '\r', '\n'}
			e.Basis = cache.Basis{Asker: "asker", Private: true, WholeKey: Key("whole"), Passages: &passages.Grounds{
				Passages: []passages.Given{{Digest: "0a", Number: 2, Source: true}, {Digest: "0b", Sketch: []byte{0, 0xff}, Terms: 9}},
				Cites:    true, Seen: []byte{1, 2, 3, 4, 5, 6},
			}}
		})
		Put(r, r, want, Entry("pinned", Pinned))
		r.reopen(cache.StoreOptions{})
		got, err := r.Get(r.Context(), Key("a"), Key("absent"), Key("pinned"), Key("a"))
		require.NoError(r, err)
		require.Equal(r, []*cache.Entry{want, nil, Entry("pinned", Pinned), want}, got)
	},

	"CallsWithoutKeysDoNothing": func(r *rig) {
		Put(r, r)
		require.NoError(r, r.Delete(r.Context()))
		got, err := r.Get(r.Context())
		require.NoError(r, err)
		require.Empty(r, got)
		require.Empty(r, r.scan(cache.Selector{}, 10))
		require.Empty(r, r.points())
		require.Zero(r, Stats(r, r))
	},

	"TheLastPutOfAKeyWins": func(r *rig) {
		Put(r, r, Entry("a"))
		require.NotNil(r, Get(r, r, "a"))
		before := Stats(r, r)
		Put(r, r, Entry("a", Sized(1000)), Entry("a", Sized(len("body a")+10)))
		require.Len(r, Get(r, r, "a").Body, len("body a")+10)
		require.Equal(r, cache.StoreStats{Entries: 1, Bytes: before.Bytes + 10}, Stats(r, r))
		require.Equal(r, []string{"a"}, r.names(cache.Selector{}))
		require.Empty(r, r.removed(cache.Evicted))
	},

	"ABatchOfEmbeddingsGoesInOneCall": func(r *rig) {
		var entries []*cache.Entry
		var keys []cache.Key
		for i := range 2048 {
			entries = append(entries, Entry(fmt.Sprint(i), Sized(6144)))
			keys = append(keys, entries[i].Key)
		}
		Put(r, r, entries...)
		got, err := r.Get(r.Context(), keys...)
		require.NoError(r, err)
		require.Equal(r, entries, got)
	},

	"AHitDoesNotPutOffTheDiscardTime": func(r *rig) {
		Put(r, r, Entry("a"), Entry("pinned", Pinned))
		r.clock.Advance(2*time.Hour - 1)
		require.NotNil(r, Get(r, r, "a"), "a stale entry is kept")
		r.clock.Advance(1)
		require.Nil(r, Get(r, r, "a"))
		require.Equal(r, []string{"pinned"}, r.names(cache.Selector{}))
		require.Len(r, r.points(), 1)
	},

	"ExpiredEntriesAreSwept": func(r *rig) {
		for i := range 300 {
			Put(r, r, Entry(fmt.Sprint(i)))
		}
		Put(r, r, Entry("pinned", Pinned))
		r.clock.Advance(3 * time.Hour)
		require.Eventually(r, func() bool { return len(r.removed(cache.Expired)) == 300 }, Patience, 10*time.Millisecond)
		require.EqualValues(r, 1, Stats(r, r).Entries)
	},

	"ScanPagesNewestFirst": func(r *rig) {
		var entries []*cache.Entry
		for i := range 600 {
			entries = append(entries, Entry(fmt.Sprint(i), func(e *cache.Entry) {
				e.Created = Start.Add(time.Duration(i*37%200) * time.Second) // out of order, with ties
				e.User = fmt.Sprint("user", i%50)
			}))
		}
		Put(r, r, entries...)
		for _, sel := range []cache.Selector{{}, {User: "user7"}, {Key: Key("5")}, {Key: Key("absent")}, {Key: Key("5"), User: "user7"}} {
			want := slices.DeleteFunc(slices.Clone(entries), func(e *cache.Entry) bool { return !sel.Matches(e) })
			for _, limit := range []int{1, 7, 1000} {
				got, seen := r.scan(sel, limit), map[cache.Key]bool{}
				for _, e := range got {
					require.True(r, sel.Matches(e))
					seen[e.Key] = true
				}
				require.Len(r, got, len(want))
				require.Len(r, seen, len(want))
				require.True(r, slices.IsSortedFunc(got, func(a, b *cache.Entry) int { return b.Created.Compare(a.Created) }))
			}
		}
	},

	"ACursorOutlivesItsEntry": func(r *rig) {
		Put(r, r, Entry("a"), Entry("b"), Entry("c"))
		first, cursor, err := r.Scan(r.Context(), cache.Selector{}, "", 1)
		require.NoError(r, err)
		require.NoError(r, r.Delete(r.Context(), first[0].Key))
		rest, _, err := r.Scan(r.Context(), cache.Selector{}, cursor, 10)
		require.NoError(r, err)
		require.Len(r, rest, 2)
		_, _, err = r.Scan(r.Context(), cache.Selector{}, "nonsense", 10)
		require.ErrorContains(r, err, "cursor")
	},

	"AVectorLivesAsLongAsItsEntry": func(r *rig) {
		vector := cache.Vector{Model: "m", Values: []float32{0.6, -0.8}}
		Put(r, r, Entry("a"), Entry("bare"), Entry("exact", func(e *cache.Entry) { e.ExactOnly = true }))
		require.NoError(r, r.PutPoint(r.Context(), cache.Point{Key: Key("a"), Vector: cache.Vector{Model: "old", Values: []float32{1}}}))
		require.NoError(r, r.PutPoint(r.Context(), cache.Point{Key: Key("a"), Vector: vector}))
		require.NoError(r, r.PutPoint(r.Context(), cache.Point{Key: Key("absent"), Vector: vector}))
		Put(r, r, Entry("a", Pinned))
		before := Stats(r, r)
		r.reopen(cache.StoreOptions{})
		require.Equal(r, before, Stats(r, r))
		require.Equal(r, map[cache.Key]cache.Point{
			Key("a"):    {Key: Key("a"), Partition: Key("partition"), Vector: vector, Expires: Forever},
			Key("bare"): {Key: Key("bare"), Partition: Key("partition"), Expires: Start.Add(time.Hour)},
		}, r.points())

		require.NoError(r, r.Delete(r.Context(), Key("a"), Key("bare"), Key("exact")))
		require.Zero(r, Stats(r, r))
		r.reopen(cache.StoreOptions{})
		Put(r, r, Entry("a"), Entry("absent"))
		for _, point := range r.points() {
			require.Zero(r, point.Vector)
		}
	},

	"AnEntryThatOnlyVotesKeepsItsPoint": func(r *rig) {
		vector := cache.Vector{Model: "m", Values: []float32{0.6, -0.8}}
		Put(r, r, Entry("call", func(e *cache.Entry) { e.ExactOnly = true }))
		require.NoError(r, r.PutPoint(r.Context(), cache.Point{Key: Key("call"), Vector: vector}))
		r.reopen(cache.StoreOptions{})
		require.Equal(r, vector, r.points()[Key("call")].Vector)
	},

	"PointsCrossesPagesAndStopsWhenAsked": func(r *rig) {
		var entries []*cache.Entry
		for i := range 900 {
			entries = append(entries, Entry(fmt.Sprint(i), func(e *cache.Entry) { e.ExactOnly = i < 600 }))
		}
		Put(r, r, entries...)
		require.Len(r, r.points(), 300)
		for _, err := range r.Points(r.Context()) {
			require.NoError(r, err)
			Put(r, r, Entry("between points"))
			break
		}
	},

	"AnEntryOpensOnlyWithItsKey": func(r *rig) {
		Put(r, r, Entry("clear"))
		r.reopen(cache.StoreOptions{Key: SealKey(r, "1")})
		Put(r, r, Entry("sealed"))
		require.Equal(r, Entry("clear"), Get(r, r, "clear"))
		require.Equal(r, Entry("sealed"), Get(r, r, "sealed"))
		for _, opts := range []cache.StoreOptions{{}, {Key: SealKey(r, "2")}} {
			r.reopen(opts)
			require.Nil(r, Get(r, r, "sealed"))
			require.Equal(r, []string{"clear"}, r.names(cache.Selector{}))
		}
		require.Equal(r, 2, r.purge(cache.Selector{User: "user"}), "a purge needs no key")
	},

	"FlagsLapseAndOutlastARestart": func(r *rig) {
		has := func(name string) bool {
			found, err := r.HasFlag(r.Context(), name)
			require.NoError(r, err)
			return found
		}
		for _, name := range []string{"kept\xff", "cleared"} {
			require.NoError(r, r.SetFlag(r.Context(), name, time.Hour))
		}
		require.NoError(r, r.ClearFlag(r.Context(), "cleared"))
		require.False(r, has("cleared"))
		r.purge(cache.Selector{})
		r.reopen(cache.StoreOptions{})
		require.True(r, has("kept\xff"))
		require.False(r, has("cleared") || has("never set"))
		r.clock.Advance(time.Hour)
		require.False(r, has("kept\xff"))
	},

	"AnEndedContextIsAnError": func(r *rig) {
		ctx, cancel := context.WithCancel(r.Context())
		cancel()
		require.ErrorIs(r, r.Put(ctx, 0, Entry("a")), context.Canceled)
		_, err := r.Purge(ctx, cache.Selector{})
		require.ErrorIs(r, err, context.Canceled)
	},
}
