package cache

import (
	"context"
	"fmt"

	"github.com/reprise-proxy/reprise/cache/match"
)

// Purge removes the selected entries, and returns how many there were. Once it
// has returned without an error, no replica serves them, and no miss that was
// in flight stores.
func (c *Cache) Purge(ctx context.Context, sel Selector) (int, error) {
	return c.store.Purge(ctx, sel)
}

// Put stores an operator's entries, all or none, and then makes them
// searchable. It reports each one done to progress, which may be nil.
func (c *Cache) Put(ctx context.Context, entries []*Entry, progress func(done int)) error {
	epoch, err := c.store.Epoch(ctx)
	if err != nil {
		return err
	}
	if err := c.store.Put(ctx, epoch, entries...); err != nil {
		return err
	}
	for i, e := range entries {
		if !e.ExactOnly && c.opts.Embedder != nil {
			if words, ok := wordsKey(e.Partition, match.NewQuestion(e.Question)); ok {
				c.byWords.Set(words, e.Key)
			}
			if err := c.indexer.embedAndPlace(ctx, e); isFault(err) {
				return fmt.Errorf("all entries are stored, but %d of them match only exactly until a restart: %w", len(entries)-i, err)
			}
		}
		if progress != nil {
			progress(i + 1)
		}
	}
	return nil
}
