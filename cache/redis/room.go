package redis

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/reprise-proxy/reprise/cache"
)

// The size cap holds for all buckets together, and no step can see them all at
// once. So a replica adds up their sizes and evicts until a reserve under the
// cap is free. It may then write a small allowance from that reserve without
// measuring again. A write that exceeds the allowance measures before and after.
const (
	reserveFraction = 100 // of the cap
	maxReserve      = 64 << 20
	// A replica may write two allowances between two measurements, so the reserve
	// covers half this many replicas.
	allowancesInReserve = 16
)

// room is what a replica knows from its last measurement.
type room struct {
	allowance atomic.Int64
	// full says that writes evict. What is pinned then never comes out of the
	// allowance, since it could not be evicted to restore its tenant's share.
	full atomic.Bool
	// A send on low asks for a new allowance. evicting lets one eviction run at a time.
	low, evicting chan struct{}
}

// need is what a write adds.
type need struct {
	keys   []cache.Key      // these are not evicted for it
	growth map[string]int64 // bytes by tenant
}

func newNeed() *need { return &need{growth: map[string]int64{}} }

func (n *need) add(key cache.Key, tenant string, bytes int64) {
	n.keys = append(n.keys, key)
	n.growth[tenant] += bytes
}

func (n *need) bytes() (sum int64) {
	for _, bytes := range n.growth {
		sum += bytes
	}
	return sum
}

func (s *Store) reserve() int64 { return min(s.opts.MaxBytes/reserveFraction, maxReserve) }

func (s *Store) allowance() int64 { return s.reserve() / allowancesInReserve }

// limit is the size above which entries are evicted.
func (s *Store) limit() int64 { return s.opts.MaxBytes - s.reserve() }

// spend takes bytes from the allowance, if it has them.
func (s *Store) spend(bytes int64) bool {
	for {
		left := s.room.allowance.Load()
		if left < bytes {
			return false
		}
		if !s.room.allowance.CompareAndSwap(left, left-bytes) {
			continue
		}
		if half := s.allowance() / 2; left >= half && left-bytes < half {
			select {
			case s.room.low <- struct{}{}:
			default:
			}
		}
		return true
	}
}

// renewAllowance makes room before a write has to. If it fails, the next write
// that exceeds the allowance tries again and reports why.
func (s *Store) renewAllowance() {
	for {
		select {
		case <-s.room.low:
			ctx, cancel := context.WithTimeout(s.life, upkeepTimeout)
			_ = s.makeRoom(ctx, newNeed())
			cancel()
		case <-s.life.Done():
			return
		}
	}
}

// makeRoom evicts until the need fits, or returns cache.ErrTooLarge and evicts
// nothing.
func (s *Store) makeRoom(ctx context.Context, n *need) error {
	fits, err := s.fits(ctx, n.bytes())
	if err == nil && !fits {
		err = s.evict(ctx, n)
	}
	if err == nil {
		s.room.allowance.Store(s.allowance())
	}
	return err
}

// offerAllowance grants an allowance at the start, if there is room, so that a
// replica's first write need not measure.
func (s *Store) offerAllowance(ctx context.Context) {
	if s.room.allowance.Load() > 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, upkeepTimeout)
	defer cancel()
	if fits, err := s.fits(ctx, 0); fits && err == nil {
		s.room.allowance.Store(s.allowance())
	}
}

func (s *Store) fits(ctx context.Context, bytes int64) (bool, error) {
	replies, err := s.sendEach(ctx, s.buckets, func(_ int, b bucket) call { return bytesIn(b) })
	if err != nil {
		return false, err
	}
	for _, reply := range replies {
		bytes += number(reply)
	}
	s.room.full.Store(bytes > s.limit()-s.reserve())
	return bytes <= s.limit(), nil
}

// confirmRoom follows the write, for others may have counted on the same room.
// Its only error is cache.ErrTooLarge: after any other, the next write measures.
func (s *Store) confirmRoom(ctx context.Context, n *need) error {
	for tenant := range n.growth {
		n.growth[tenant] = 0
	}
	err := s.makeRoom(ctx, n)
	if err != nil {
		s.room.allowance.Store(0)
	}
	if errors.Is(err, cache.ErrTooLarge) {
		return err
	}
	return nil
}
