package cache

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/internal/breaker"
)

func (x *indexer) requestRebuild() {
	select {
	case x.rebuilds <- struct{}{}:
	default:
	}
}

// rebuildOnRequest refills the index from the store whenever it is found
// empty, and keeps trying while either of them is down. Between rebuilds it
// adds what an outage kept out.
func (x *indexer) rebuildOnRequest() {
	ready := sync.OnceFunc(func() { close(x.ready) })
	defer ready()
	_ = x.indexBreaker.Do(x.ctx, x.indexBreaker.Probe) // Health shows the result
	if x.opts.SharedIndex || len(x.rebuilds) == 0 || x.reachStore() != nil {
		ready()
	}
	for {
		select {
		case <-x.ctx.Done():
			return
		case <-time.After(breaker.ProbeInterval):
			x.embedStored(x.takeMissed())
			continue
		case <-x.rebuilds:
		}
		unembedded, err := x.addStoredPoints()
		ready()
		if err == nil {
			x.embedStored(unembedded)
		} else if breaker.Sleep(x.ctx, 2*breaker.ProbeInterval) {
			x.requestRebuild()
		}
	}
}

// addStoredPoints returns the keys of entries that have no vector from the
// current embedder. It reads each batch while the index takes the one before.
func (x *indexer) addStoredPoints() (unembedded []Key, err error) {
	if x.storeBreaker.Open() || x.indexBreaker.Open() {
		return nil, breaker.ErrOpen
	}
	adding, ctx := errgroup.WithContext(x.ctx)
	adding.SetLimit(1)
	add := func(points []Point) {
		adding.Go(func() error {
			return x.upkeep(x.indexBreaker, func(ctx context.Context) error { return x.index.Add(ctx, points...) })
		})
	}
	var batch []Point
	for point, err := range x.store.Points(ctx) {
		switch {
		case err != nil:
			return nil, cmp.Or(adding.Wait(), err)
		case !point.Expires.After(x.opts.Now()):
		case !slices.Contains(x.opts.Models, point.Vector.Model):
			unembedded = append(unembedded, point.Key)
		default:
			if batch = append(batch, point); len(batch) == rebuildBatch {
				add(batch)
				batch = make([]Point, 0, rebuildBatch)
			}
		}
	}
	if len(batch) > 0 {
		add(batch)
	}
	return unembedded, adding.Wait()
}

// embedStored embeds entries that an outage, an overload or another embedder
// left without a usable vector. It waits out a new outage. An entry gets two
// tries, since a text that the embedder fails on must not hold up the rest.
func (x *indexer) embedStored(keys []Key) {
	for _, key := range keys {
		for range 2 {
			for !x.healthy() && breaker.Sleep(x.ctx, breaker.ProbeInterval) {
			}
			if x.ctx.Err() != nil {
				return
			}
			err := x.embedEntry(key)
			if errors.Is(err, ErrBusy) { // the entry is among the missed ones again
				breaker.Sleep(x.ctx, breaker.ProbeInterval)
			}
			if !isFault(err) {
				break
			}
		}
	}
}

// healthy reports whether everything that indexing needs works.
func (x *indexer) healthy() bool {
	return cmp.Or(x.storeBreaker.Health(), x.writeBreaker.Health(), x.indexBreaker.Health(), x.embedderBreaker.Health()) == nil
}

func (x *indexer) embedEntry(key Key) error {
	var entries []*Entry
	err := x.upkeep(x.storeBreaker, func(ctx context.Context) (err error) {
		entries, err = x.store.Get(ctx, key)
		return err
	})
	if err != nil || entries[0] == nil || entries[0].ExactOnly {
		return err
	}
	e := entries[0]
	if words, ok := wordsKey(e.Partition, match.NewQuestion(e.Question)); ok {
		x.byWords.SetIfAbsent(words, e.Key)
	}
	return x.embedAndPlace(x.ctx, e)
}
