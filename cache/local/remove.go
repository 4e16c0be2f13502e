package local

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/reprise-proxy/reprise/cache"
)

const (
	// removalBatch is how many entries go in one turn as the writer, so that a
	// large purge or sweep does not hold up a Put.
	removalBatch  = 256
	sweepInterval = time.Second
)

// Delete implements cache.Store. The text leaves the log at the next sweep.
func (s *Store) Delete(ctx context.Context, keys ...cache.Key) error {
	var records []*record
	for _, key := range keys {
		if r := s.catalogue.find(key); r != nil {
			records = append(records, r)
		}
	}
	_, err := s.erase(ctx, records)
	return err
}

// Purge implements cache.Store. When it returns, the text has left the files.
func (s *Store) Purge(ctx context.Context, sel cache.Selector) (int, error) {
	var records []*record
	err := s.write(ctx, func() error {
		s.epoch.Add(1)
		// Expired entries too: their text is there until they are swept.
		records = s.catalogue.newest(sel, endOfTime, math.MinInt64, math.MaxInt)
		return nil
	})
	if err != nil {
		return 0, err
	}
	slices.Reverse(records) // oldest first, so that the system can read ahead in the file
	n, err := s.erase(ctx, records)
	if err != nil {
		return n, err
	}
	return n, s.write(ctx, s.scrub)
}

// erase removes the records' rows, and returns how many had not expired.
func (s *Store) erase(ctx context.Context, records []*record) (n int, err error) {
	for batch := range slices.Chunk(records, removalBatch) {
		err := s.write(ctx, func() error {
			purged, err := s.eraseBatch(batch)
			n += purged
			return err
		})
		if err != nil {
			return n, err
		}
	}
	return n, nil
}

func (s *Store) eraseBatch(batch []*record) (int, error) {
	var removed []*record
	for _, chosen := range batch {
		// A replacement goes too: it may be a copy of what was chosen, pinned.
		r := s.catalogue.find(chosen.key)
		if r == nil || r.id != chosen.id || slices.Contains(removed, r) {
			continue
		}
		s.budget.remove(r)
		removed = append(removed, r)
	}
	if err := s.drop(removed); err != nil {
		return 0, err
	}
	s.needsScrub = true
	return s.report(removed, cache.Purged), nil
}

// report tells OnRemove of records that left for cause, unless they had
// expired, and returns how many had not.
func (s *Store) report(removed []*record, cause cache.Removal) int {
	var expired, live []cache.Key
	now := s.now()
	for _, r := range removed {
		if r.discard <= now {
			expired = append(expired, r.key)
		} else {
			live = append(live, r.key)
		}
	}
	if len(expired) > 0 {
		s.opts.OnRemove(cache.Expired, expired)
	}
	if len(live) > 0 {
		s.opts.OnRemove(cause, live)
	}
	return len(live)
}

// drop deletes records that have left the budget, or puts them back.
func (s *Store) drop(records []*record) error {
	if len(records) == 0 {
		return nil
	}
	if err := s.db.transact(func() error { return s.db.deleteRows(records) }); err != nil {
		s.budget.restore(records)
		return fmt.Errorf("delete from the cache: %w", err)
	}
	s.publish(records, nil)
	return nil
}

func (s *Store) scrub() error {
	err := s.db.scrub()
	s.needsScrub = err != nil
	return err
}

func (s *Store) sweepUntilClosed() {
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			// What fails is tried again, and Put reports the same trouble.
			_ = s.sweep()
		case <-s.closing:
			return
		}
	}
}

// sweep removes expired entries and flags, and entries past a lowered cap.
func (s *Store) sweep() error {
	for more := true; more; {
		err := s.write(background, func() error {
			victims := s.budget.surplus(s.now(), removalBatch)
			more = len(victims) == removalBatch
			if err := s.drop(victims); err != nil {
				return err
			}
			s.report(victims, cache.Evicted)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return s.write(background, func() error {
		if err := s.sweepFlags(); err != nil || !s.needsScrub {
			return err
		}
		return s.scrub()
	})
}
