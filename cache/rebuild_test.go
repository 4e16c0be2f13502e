package cache_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/local"
	"github.com/reprise-proxy/reprise/cache/storetest"
)

var anyVector = storetest.Point("", "", 1, 0).Vector

// outage fails a dependency's second call, and those that follow for a moment.
type outage struct {
	calls atomic.Int64
	until atomic.Pointer[time.Time]
}

func (o *outage) strike() error {
	if o.calls.Add(1) == 2 {
		o.until.Store(new(time.Now().Add(300 * time.Millisecond)))
		return errors.New("down")
	}
	if until := o.until.Load(); until != nil && time.Now().Before(*until) {
		return errors.New("still down")
	}
	return nil
}

type flakyIndex struct {
	cache.Index
	*outage
}

func (x flakyIndex) Add(ctx context.Context, points ...cache.Point) error {
	if err := x.strike(); err != nil {
		return err
	}
	return x.Index.Add(ctx, points...)
}

type embedderFunc func() error

func (f embedderFunc) Embed(context.Context, string) (cache.Vector, error) { return anyVector, f() }

func TestAnOutageDuringARebuildLeavesNoEntryOut(t *testing.T) {
	for name, c := range map[string]struct {
		entries                int
		vectors, embedderFails bool
	}{
		"of the index, with vectors":    {entries: 600, vectors: true},
		"of the index, without vectors": {entries: 10},
		"of the embedder":               {entries: 10, embedderFails: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			now := new(storetest.Clock).Now
			store, err := local.OpenStore(t.TempDir(), cache.StoreOptions{Now: now})
			require.NoError(t, err)
			for i := range c.entries {
				e := storetest.Entry(fmt.Sprint(i))
				storetest.Put(t, store, e)
				if c.vectors {
					require.NoError(t, store.PutPoint(t.Context(), cache.Point{Key: e.Key, Vector: anyVector}))
				}
			}
			index := local.NewIndex(cache.IndexOptions{Now: now})
			used, embedder := cache.Index(flakyIndex{index, new(outage)}), embedderFunc(func() error { return nil })
			if c.embedderFails {
				used, embedder = index, new(outage).strike
			}
			opened, err := cache.Open(cache.Options{
				OpenStore: func(func(cache.Removal, []cache.Key)) (cache.Store, error) { return store, nil },
				OpenIndex: func(onEmpty func()) (cache.Index, error) { onEmpty(); return used, nil },
				Embedder:  embedder, Models: []string{anyVector.Model},
				StoreTimeout: storetest.Patience, EmbedderTimeout: storetest.Patience,
				Observer: unobserved{}, Logger: slog.New(slog.DiscardHandler), Now: now,
			})
			require.NoError(t, err)
			defer opened.Close()
			require.Eventually(t, func() bool {
				found, err := index.Search(t.Context(), storetest.Key("partition"), anyVector, c.entries)
				return err == nil && len(found) == c.entries
			}, storetest.Patience, 50*time.Millisecond)
		})
	}
}

type unobserved struct{}

func (unobserved) Removed(cache.Removal, int) {}
func (unobserved) DependencyFailed(string)    {}
func (unobserved) Embedded(time.Duration)     {}
func (unobserved) Audited(cache.Verdict)      {}
