package redis

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/codec"
)

// largestTenants is how many tenants of each bucket count towards shares. What
// that leaves out of a tenant's total is under a 32nd of the cap.
const largestTenants = 32

// record is what the ledger knows of an entry, with its score in a sorted set.
type record struct {
	key    cache.Key
	tenant string
	size   int64
	score  float64
}

// evict makes room for one need at a time, so that writers do not each evict
// the same surplus.
func (s *Store) evict(ctx context.Context, n *need) error {
	select {
	case s.room.evicting <- struct{}{}:
		defer func() { <-s.room.evicting }()
	case <-ctx.Done():
		return ctx.Err()
	}
	p, err := s.newPlan(ctx, n)
	if err != nil {
		return err
	}
	var victims []record
	for p.total > s.limit() {
		r := p.victim(ctx)
		if p.err != nil || r == nil {
			return cmp.Or(p.err, cache.ErrTooLarge)
		}
		p.taken[r.key] = true
		p.total -= r.size
		p.held[r.tenant] -= r.size
		victims = append(victims, *r)
	}
	removed, err := s.drop(ctx, s.buckets, victims, cache.Evicted)
	s.report(removed)
	return err
}

// plan is the store as it would be after a write and the evictions so far.
type plan struct {
	store   *Store
	buckets layout // those that are not empty
	need    *need
	total   int64
	held    map[string]int64 // bytes by tenant
	large   []string         // the tenants that began above their share
	taken   map[cache.Key]bool
	heads   map[string]*setHead
	err     error
}

// setHead is the start of a sorted set, merged from all buckets.
type setHead struct {
	records  []record
	depth    int // how far each bucket was read
	complete bool
}

func (s *Store) newPlan(ctx context.Context, n *need) (*plan, error) {
	var calls []call
	for _, b := range s.buckets {
		calls = append(calls, bytesIn(b), command("ZREVRANGE", b.key("tenants"), 0, largestTenants-1, "WITHSCORES"))
	}
	replies, err := s.send(ctx, calls...)
	if err != nil {
		return nil, err
	}
	p := &plan{store: s, need: n, total: n.bytes(), held: map[string]int64{}, taken: map[cache.Key]bool{}, heads: map[string]*setHead{}}
	for i, b := range s.buckets {
		if bytes := number(replies[2*i]); bytes > 0 {
			p.total, p.buckets = p.total+bytes, append(p.buckets, b)
		}
		tenants, err := replies[2*i+1].StringSlice()
		if err != nil {
			return nil, err
		}
		for tenant := range slices.Chunk(tenants, 2) {
			p.held[tenant[0]] += int64(parseScore(tenant[1]))
		}
	}
	for tenant, bytes := range n.growth {
		p.held[tenant] += bytes
	}
	for tenant, bytes := range p.held {
		if bytes > codec.ShareBytes(s.opts) {
			p.large = append(p.large, tenant)
		}
	}
	for _, key := range n.keys {
		p.taken[key] = true
	}
	return p, nil
}

// victim returns an expired entry, else the least used of the tenant furthest
// above its share, else the least used of all. A writer above its share never
// gets the last kind.
func (p *plan) victim(ctx context.Context) *record {
	if r := p.first(ctx, "expiry", p.store.opts.Now().UnixMilli()); r != nil {
		return r
	}
	slices.SortFunc(p.large, func(a, b string) int { return cmp.Compare(p.held[b], p.held[a]) })
	writerIsLarge := false
	for _, tenant := range p.large {
		if p.held[tenant] <= codec.ShareBytes(p.store.opts) {
			break
		}
		if r := p.first(ctx, tenantQueue(tenant), math.MaxInt64); r != nil {
			return r
		}
		_, writes := p.need.growth[tenant]
		writerIsLarge = writerIsLarge || writes
	}
	if writerIsLarge {
		return nil
	}
	return p.first(ctx, "queue", math.MaxInt64)
}

// first returns the first record of a set that is not taken.
func (p *plan) first(ctx context.Context, set string, maxScore int64) *record {
	if p.heads[set] == nil {
		p.heads[set] = new(setHead)
	}
	for h := p.heads[set]; p.err == nil; {
		for ; len(h.records) > 0; h.records = h.records[1:] {
			if !p.taken[h.records[0].key] {
				return &h.records[0]
			}
		}
		if h.complete {
			break
		}
		h.depth = max(4*h.depth, 4, 64/len(p.store.buckets))
		var lists [][]record
		lists, p.err = p.store.oldest(ctx, p.buckets, set, maxScore, h.depth)
		h.records, h.complete = merge(lists, h.depth, func(a, b record) int { return cmp.Compare(a.score, b.score) })
	}
	return nil
}

// oldest returns the first count records of a sorted set in each bucket.
func (s *Store) oldest(ctx context.Context, l layout, set string, maxScore int64, count int) ([][]record, error) {
	lists, err := s.lists(ctx, l, func(_ int, b bucket) call {
		return call{script: oldestScript, keys: b.ledger(b.key(set)), args: []any{maxScore, count}, optional: true, large: count > pageSize}
	})
	records := make([][]record, len(lists))
	for i, list := range lists {
		for f := range slices.Chunk(list, 4) {
			records[i] = append(records[i], record{key: keyAtEnd(f[0]), score: parseScore(f[1]), tenant: f[2], size: int64(parseScore(f[3]))})
		}
	}
	return records, err
}

// merge sorts the first depth items of several sorted lists into one. It ends
// where an item that was not read could come next, unless all were read.
func merge[T any](lists [][]T, depth int, compare func(a, b T) int) (merged []T, complete bool) {
	merged = slices.Concat(lists...)
	slices.SortStableFunc(merged, compare)
	complete = true
	for _, list := range lists {
		if len(list) >= depth {
			complete = false
			for compare(merged[len(merged)-1], list[len(list)-1]) > 0 {
				merged = merged[:len(merged)-1]
			}
		}
	}
	return merged, complete
}

// parseScore reads a number that Redis wrote.
func parseScore(text string) float64 {
	score, _ := strconv.ParseFloat(text, 64)
	return score
}

func keyAtEnd(text string) (key cache.Key) {
	copy(key[:], text[max(len(text)-len(key), 0):])
	return key
}
