package cache

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/reprise-proxy/reprise/cache/match"
)

// putWorkers is how many of an operator's entries are indexed at once. They
// share forward passes, and overlap their waits for a remote embedder or index.
const putWorkers = 8

// scanBatch is how many entries an operator's call reads or deletes at once.
const scanBatch = 256

// Purge removes the selected entries, and returns how many there were. Once it
// has returned without an error, no replica serves them, and no miss that was
// in flight stores.
func (c *Cache) Purge(ctx context.Context, sel Selector) (int, error) {
	if sel.Text == "" {
		return c.store.Purge(ctx, sel)
	}
	// A Store cannot select by text. A purge of nothing keeps out the misses in flight.
	nothing := Selector{Key: Digest("no entry")}
	if _, err := c.store.Purge(ctx, nothing); err != nil {
		return 0, err
	}
	var keys []Key
	if err := c.Scan(ctx, sel, func(e *Entry) error { keys = append(keys, e.Key); return nil }); err != nil {
		return 0, err
	}
	if err := c.Remove(ctx, keys); err != nil {
		return 0, err
	}
	_, err := c.store.Purge(ctx, nothing) // has the store wipe what was deleted
	return len(keys), err
}

// Remove deletes entries, without the rest that a purge does.
func (c *Cache) Remove(ctx context.Context, keys []Key) error {
	for batch := range slices.Chunk(keys, scanBatch) {
		if err := c.store.Delete(ctx, batch...); err != nil {
			return err
		}
	}
	return nil
}

// Scan visits every selected entry.
func (c *Cache) Scan(ctx context.Context, sel Selector, visit func(*Entry) error) error {
	stored := sel
	stored.Text = ""
	for cursor := ""; ; {
		entries, next, err := c.store.Scan(ctx, stored, cursor, scanBatch)
		for _, e := range entries {
			if err == nil && sel.Matches(e) {
				err = visit(e)
			}
		}
		if cursor = next; err != nil || cursor == "" {
			return err
		}
	}
}

// Put stores an operator's entries, all or none, and then makes them
// searchable. It reports each one done to progress, which may be nil,
// and is never called twice at once.
func (c *Cache) Put(ctx context.Context, entries []*Entry, progress func(done int)) error {
	epoch, err := c.store.Epoch(ctx)
	if err != nil {
		return err
	}
	return c.putAt(ctx, epoch, entries, progress)
}

func (c *Cache) putAt(ctx context.Context, epoch uint64, entries []*Entry, progress func(done int)) error {
	if err := c.store.Put(ctx, epoch, entries...); err != nil {
		return err
	}
	c.faqs.version.Add(1) // for the misses that end before the announcement
	return errors.Join(c.makeSearchable(ctx, entries, progress), c.announce(ctx, entries))
}

func (c *Cache) makeSearchable(ctx context.Context, entries []*Entry, progress func(done int)) error {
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
				err := c.indexer.embedAndPlace(ctx, e)
				if err == nil && e.Pinned && e.Format != FAQFormat {
					err = c.removeOutranked(ctx, e)
				}
				if isFault(err) {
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
