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
	slices.Reverse(records) // the file is read forwards, which lets the system read ahead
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
	var purged, expired []cache.Key
	now := s.now()
	for _, chosen := range batch {
		// A replacement goes too: it may be a copy of what was chosen, pinned.
		r := s.catalogue.find(chosen.key)
		if r == nil || r.id != chosen.id || slices.Contains(removed, r) {
			continue
		}
		s.budget.remove(r)
		removed = append(removed, r)
		if r.discard > now {
			purged = append(purged, r.key)
		} else {
			expired = append(expired, r.key)
		}
	}
	if err := s.drop(removed); err != nil {
		return 0, err
	}
	s.needsScrub = true
	s.report(cache.Purged, purged)
	s.report(cache.Expired, expired)
	return len(purged), nil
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
			s.reportVictims(victims)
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
