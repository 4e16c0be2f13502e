package cache

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/reprise-proxy/reprise/cache/match"
)

// putWorkers is how many of an operator's entries are indexed at once. They
// share forward passes, and overlap their waits for a remote embedder or index.
const putWorkers = 8

// Purge removes the selected entries, and returns how many there were. Once it
// has returned without an error, no replica serves them, and no miss that was
// in flight stores.
func (c *Cache) Purge(ctx context.Context, sel Selector) (int, error) {
	return c.store.Purge(ctx, sel)
}

// Put stores an operator's entries, all or none, and then makes them
// searchable. It reports each one done to progress, which may be nil,
// and is never called twice at once.
func (c *Cache) Put(ctx context.Context, entries []*Entry, progress func(done int)) error {
	epoch, err := c.store.Epoch(ctx)
	if err != nil {
		return err
	}
	if err := c.store.Put(ctx, epoch, entries...); err != nil {
		return err
	}
	var mu sync.Mutex
	done := 0
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(putWorkers)
	for _, e := range entries {
		searchable := !e.ExactOnly && c.opts.Embedder != nil
		if searchable {
			if words, ok := wordsKey(e.Partition, match.NewQuestion(e.Question)); ok {
				c.byWords.Set(words, e.Key)
			}
		}
		group.Go(func() error {
			if searchable {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := c.indexer.embedAndPlace(ctx, e); isFault(err) {
					return err
				}
			}
			mu.Lock()
			defer mu.Unlock()
			if done++; progress != nil {
				progress(done)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("all entries are stored, but %d of them match only exactly until a restart: %w", len(entries)-done, err)
	}
	return nil
}
