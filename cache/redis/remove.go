package redis

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/reprise-proxy/reprise/cache"
)

const sweepTimeout = 5 * time.Second

// removals are the entries that left, each with its cause.
type removals map[cache.Key]cache.Removal

// Delete implements cache.Store.
func (s *Store) Delete(ctx context.Context, keys ...cache.Key) error {
	_, err := s.delete(ctx, keys)
	return err
}

// delete returns how many of the entries had not expired. In a Cluster the
// unsharded copy goes first, so that it cannot be moved in behind the deletion.
func (s *Store) delete(ctx context.Context, keys []cache.Key) (int, error) {
	removed := removals{}
	var err error
	for _, l := range slices.CompactFunc([]layout{unsharded, s.buckets}, slices.Equal) {
		var some removals
		some, err = s.dropKeys(ctx, l, keys, cache.Purged)
		if maps.Copy(removed, some); err != nil {
			break
		}
	}
	return len(s.report(removed)[cache.Purged]), err
}

// Purge implements cache.Store. A write that raced with it either came before
// its fence was deleted, and is found here, or is refused.
func (s *Store) Purge(ctx context.Context, sel cache.Selector) (total int, err error) {
	for _, l := range slices.CompactFunc([]layout{unsharded, s.buckets}, slices.Equal) {
		if err := s.deleteFences(ctx); err != nil {
			return total, err
		}
		for rows, err := range s.pages(ctx, []layout{l}, sel.Key, heads) {
			if err != nil {
				return total, err
			}
			var keys []cache.Key
			for _, r := range rows {
				if e := r.decodeHead(); e != nil && sel.Matches(e) {
					keys = append(keys, r.key)
				}
			}
			n, err := s.delete(ctx, keys)
			if total += n; err != nil {
				return total, err
			}
		}
	}
	return total, nil
}

// sweep removes expired entries. What fails is left for the next one.
func (s *Store) sweep(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	for {
		lists, err := s.oldest(ctx, s.buckets, "expiry", s.opts.Now().UnixMilli(), s.buckets.pageDepth())
		if err != nil {
			return
		}
		removed, err := s.drop(ctx, s.buckets, slices.Concat(lists...), cache.Expired)
		if s.report(removed); err != nil || len(removed) < s.buckets.pageDepth() {
			return
		}
	}
}

// dropKeys is drop for entries whose tenants are not known yet.
func (s *Store) dropKeys(ctx context.Context, l layout, keys []cache.Key, cause cache.Removal) (removals, error) {
	rows, _, err := s.read(ctx, []layout{l}, keys, heads)
	if err != nil {
		return nil, err
	}
	records := make([]record, len(rows))
	for i, r := range rows {
		records[i].key = r.key
		if e := r.decodeHead(); e != nil {
			records[i].tenant = e.Tenant
		}
	}
	return s.drop(ctx, l, records, cause)
}

// drop removes the entries to which the cause still applies, or without a cause
// all of them.
func (s *Store) drop(ctx context.Context, l layout, records []record, cause cache.Removal) (removals, error) {
	removed := removals{}
	for page := range slices.Chunk(records, len(l)*l.pageDepth()) {
		buckets, groups := group(l, page, func(r record) cache.Key { return r.key })
		lists, err := s.lists(ctx, buckets, func(i int, b bucket) call {
			c := call{script: dropScript, keys: b.ledger(b.key(moveFence)), args: []any{string(cause), s.opts.Now().UnixMilli()}}
			for _, r := range groups[i] {
				c.keys = append(c.keys, b.entry(r.key), b.key(tenantQueue(r.tenant)))
				c.args = append(c.args, r.key[:])
			}
			return c
		})
		for pair := range slices.Chunk(slices.Concat(lists...), 2) {
			removed[keyAtEnd(pair[0])] = cache.Removal(pair[1])
		}
		if err != nil {
			return removed, err
		}
	}
	return removed, nil
}

// report tells OnRemove, and returns the keys by cause.
func (s *Store) report(removed removals) map[cache.Removal][]cache.Key {
	byCause := map[cache.Removal][]cache.Key{}
	for key, cause := range removed {
		byCause[cause] = append(byCause[cause], key)
	}
	for cause, keys := range byCause {
		s.opts.OnRemove(cause, keys)
	}
	return byCause
}
