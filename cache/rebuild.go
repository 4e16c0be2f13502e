package cache

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/reprise-proxy/reprise/cache/match"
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
	_ = x.indexBreaker.do(x.ctx, x.indexBreaker.probe) // Health shows the result
	if x.opts.SharedIndex || len(x.rebuilds) == 0 || x.storeBreaker.do(x.ctx, x.storeBreaker.probe) != nil {
		ready()
	}
	for {
		select {
		case <-x.ctx.Done():
			return
		case <-time.After(probeInterval):
			_ = x.embedStored(x.takeMissed()) // this was their second try
			continue
		case <-x.rebuilds:
		}
		unembedded, err := x.addStoredPoints()
		ready()
		if err == nil {
			err = x.embedStored(unembedded)
		}
		if err != nil && sleep(x.ctx, 2*probeInterval) {
			x.requestRebuild()
		}
	}
}

// addStoredPoints returns the keys of entries that have no vector from the
// current embedder.
func (x *indexer) addStoredPoints() (unembedded []Key, err error) {
	if x.storeBreaker.open.Load() || x.indexBreaker.open.Load() {
		return nil, ErrUnavailable
	}
	var batch []Point
	flush := func() error {
		points := batch
		batch = nil
		return x.upkeep(x.indexBreaker, func(ctx context.Context) error { return x.index.Add(ctx, points...) })
	}
	for point, err := range x.store.Points(x.ctx) {
		switch {
		case err != nil:
			return nil, err
		case !point.Expires.After(x.opts.Now()):
		case !slices.Contains(x.opts.Models, point.Vector.Model):
			unembedded = append(unembedded, point.Key)
		default:
			if batch = append(batch, point); len(batch) == rebuildBatch {
				if err := flush(); err != nil {
					return nil, err
				}
			}
		}
	}
	if len(batch) > 0 {
		err = flush()
	}
	return unembedded, err
}

// embedStored embeds entries that an outage, an overload or another embedder
// left without a usable vector.
func (x *indexer) embedStored(keys []Key) error {
	for len(keys) > 0 {
		if x.embedderBreaker.open.Load() {
			if !sleep(x.ctx, probeInterval) {
				return x.ctx.Err()
			}
			continue
		}
		entries, err := x.store.Get(x.ctx, keys[0])
		if err != nil {
			return err
		}
		keys = keys[1:]
		if e := entries[0]; e != nil && !e.ExactOnly {
			if words, ok := wordsKey(e.Partition, match.NewQuestion(e.Question)); ok {
				x.byWords.SetIfAbsent(words, e.Key)
			}
			// A text that the embedder refuses must not hold up the rest.
			_ = x.embedAndPlace(x.ctx, e)
		}
	}
	return nil
}
