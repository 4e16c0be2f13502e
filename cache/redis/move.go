package redis

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/internal/breaker"
)

const (
	moveBatch = 2048
	moveBytes = 16 << 20
	// overlap is how long a moved entry is in both layouts. A lookup asks two
	// shards at once, and one of them may answer this much later.
	overlap = 100 * time.Millisecond
)

// moveAll moves a Cluster's unsharded entries to their buckets. Replicas may do
// so at the same time, and one that is stopped loses nothing. It keeps being
// called, since older replicas store such entries until they are upgraded.
func (s *Store) moveAll(ctx context.Context) {
	for moved := false; ; moved = true {
		left, err := s.do(ctx, "ZCARD", unsharded[0].key("age")).Int64()
		if err != nil {
			return
		}
		if s.moving.Store(left > 0); left == 0 {
			if moved {
				_ = s.makeRoom(ctx, newNeed()) // the cap counts entries once they have moved
			}
			return
		}
		if s.moveSome(ctx) != nil || ctx.Err() != nil {
			return
		}
	}
}

// moveSome copies entries as they are stored, so it needs no encryption key.
func (s *Store) moveSome(ctx context.Context) error {
	lists, err := s.oldest(ctx, unsharded, "expiry", math.MaxInt64, moveBatch)
	if err != nil {
		return err
	}
	var keys []cache.Key
	for size := int64(0); len(keys) < len(lists[0]) && size < moveBytes; {
		r := lists[0][len(keys)]
		keys, size = append(keys, r.key), size+r.size
	}
	records := lists[0][:len(keys)]
	values, err := s.readFences(ctx, moveFence, s.buckets)
	if err != nil {
		return err
	}
	rows, _, err := s.read(ctx, []layout{unsharded}, keys, whole)
	if err != nil {
		return err
	}
	rows = slices.DeleteFunc(rows, func(r row) bool { return r.decodeHead() == nil })
	if _, err := s.write(ctx, values, rows, move); err != nil {
		return err
	}
	breaker.Sleep(ctx, overlap)
	_, err = s.drop(ctx, unsharded, records, "")
	return err
}
