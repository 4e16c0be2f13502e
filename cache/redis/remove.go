package redis

import (
	"context"
	"maps"
	"slices"

	"github.com/reprise-proxy/reprise/cache"
)

// removals are the entries that left, each with its cause.
type removals map[cache.Key]cache.Removal

// Delete implements cache.Store.
func (s *Store) Delete(ctx context.Context, keys ...cache.Key) error {
	rows, _, err := s.read(ctx, s.layouts(), keys, heads)
	if err == nil {
		_, err = s.delete(ctx, s.allLayouts(), recordsOf(rows))
	}
	return err
}

// allLayouts is in the order in which entries move, so that none can move in
// behind a removal.
func (s *Store) allLayouts() []layout {
	return slices.CompactFunc([]layout{unsharded, s.buckets}, slices.Equal)
}

// delete returns how many of the entries had not expired.
func (s *Store) delete(ctx context.Context, layouts []layout, records []record) (n int, err error) {
	removed := removals{}
	for i := 0; i < len(layouts) && err == nil; i++ {
		var some removals
		some, err = s.drop(ctx, layouts[i], records, cache.Purged)
		maps.Copy(removed, some)
	}
	return len(s.report(removed)[cache.Purged]), err
}

// Purge implements cache.Store. A write that raced with it either came before
// its fence was deleted, and is found here, or is refused.
func (s *Store) Purge(ctx context.Context, sel cache.Selector) (total int, err error) {
	for layouts := s.allLayouts(); len(layouts) > 0; layouts = layouts[1:] {
		if err := s.deleteFences(ctx); err != nil {
			return total, err
		}
		for rows, err := range s.pages(ctx, layouts[:1], sel.Key, heads) {
			if err != nil {
				return total, err
			}
			rows = slices.DeleteFunc(rows, func(r row) bool { e := r.decodeHead(); return e == nil || !sel.Matches(e) })
			n, err := s.delete(ctx, layouts, recordsOf(rows))
			if total += n; err != nil {
				return total, err
			}
		}
	}
	return total, nil
}

// sweep removes expired entries. What fails is left for the next one.
func (s *Store) sweep(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, upkeepTimeout)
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

// recordsOf returns as much of each record as drop needs.
func recordsOf(rows []row) []record {
	records := make([]record, len(rows))
	for i, r := range rows {
		records[i].key = r.key
		if e := r.decodeHead(); e != nil {
			records[i].tenant = e.Tenant
		}
	}
	return records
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
