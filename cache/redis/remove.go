package redis

import (
	"context"
	"slices"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/codec"
)

const (
	sweepInterval = time.Second
	sweepTimeout  = 5 * time.Second
)

// Delete implements cache.Store.
func (s *Store) Delete(ctx context.Context, keys ...cache.Key) error {
	_, err := s.delete(ctx, keys)
	return err
}

func (s *Store) delete(ctx context.Context, keys []cache.Key) (n int, err error) {
	for batch := range slices.Chunk(keys, pageSize) {
		args := appendKeys([]any{s.opts.Now().UnixMilli()}, batch)
		counts, err := s.removed(s.run(ctx, deleteScript, prefix, args...), cache.Purged)
		if err != nil {
			return n, err
		}
		n += counts[cache.Purged]
	}
	return n, nil
}

// Purge implements cache.Store. A Put that raced with it either came before
// the epoch ended, and is found here, or is refused.
func (s *Store) Purge(ctx context.Context, sel cache.Selector) (int, error) {
	// Unlike a write, a deletion works on a server that is out of memory.
	if err := s.do(ctx, "DEL", prefix+"epoch").Err(); err != nil {
		return 0, err
	}
	total := 0
	for rows, err := range s.pages(ctx, sel.Key, noField) {
		if err != nil {
			return total, err
		}
		var keys []cache.Key
		for _, row := range rows {
			if e, err := codec.DecodeHead([]byte(row.head)); err == nil && sel.Matches(e) {
				keys = append(keys, e.Key)
			}
		}
		n, err := s.delete(ctx, keys)
		if total += n; err != nil {
			return total, err
		}
	}
	return total, nil
}

func (s *Store) sweepUntil(ctx context.Context) {
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			s.sweep(ctx)
		case <-ctx.Done():
			return
		}
	}
}

// sweep removes expired entries. What fails is left for the next one.
func (s *Store) sweep(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	for {
		counts, err := s.removed(s.run(ctx, sweepScript, prefix, s.opts.Now().UnixMilli(), pageSize), cache.Expired)
		if err != nil || counts[cache.Expired] < pageSize {
			return
		}
	}
}
