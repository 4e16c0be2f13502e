package cache

import (
	"context"
	"errors"
)

// ErrReplaced reports a Restore that left a newer entry in its place.
var ErrReplaced = errors.New("another entry has taken its place")

// Restore puts back an entry that was removed, unless check fails. A purge that
// starts after check has been called either removes the entry again or makes
// Restore return ErrPurged.
func (c *Cache) Restore(ctx context.Context, e *Entry, check func() error) error {
	epoch, err := c.store.Epoch(ctx)
	if err != nil {
		return err
	}
	if err := check(); err != nil {
		return err
	}
	if _, err := c.Find(ctx, "", e.Key); err == nil {
		return ErrReplaced
	} else if !errors.Is(err, ErrNotFound) {
		return err
	}
	if err := c.store.Put(ctx, epoch, e); err != nil {
		return err
	}
	if !e.ExactOnly && c.opts.Embedder != nil {
		c.indexer.await(ctx, c.indexer.enqueue(e), c.opts.EmbedderTimeout)
	}
	return nil
}
