package local

import (
	"context"
	"errors"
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
	if _, err := s.erase(ctx, records); err != nil || len(records) == 0 {
		return err
	}
	return s.deleteAllForgotten(ctx)
}

// Purge implements cache.Store. When it returns, the text has left the files and
// the disk has their room back. Even if that fails, the entries are not served.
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
	if err == nil {
		err = s.deleteAllForgotten(ctx)
	}
	for more := len(records) > 0; more && err == nil; {
		err = s.write(ctx, func() error {
			return s.free(func() (err error) { more, err = s.db.shrink(); return err })
		})
	}
	if err != nil {
		return n, err
	}
	// A file that was set aside may hold the same text.
	return n, s.write(ctx, func() error { return errors.Join(s.scrub(), s.removeFiles(damagedFile)) })
}

// erase stops serving the records' entries, and returns how many had not expired.
func (s *Store) erase(ctx context.Context, records []*record) (n int, err error) {
	for batch := range slices.Chunk(records, removalBatch) {
		err := s.write(ctx, func() error {
			n += s.eraseBatch(batch)
			return nil
		})
		if err != nil {
			return n, err
		}
	}
	return n, nil
}

func (s *Store) eraseBatch(batch []*record) int {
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
	s.forget(removed)
	s.needsScrub = true
	return s.report(removed, cache.Purged)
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

// forget stops serving records that have left the budget. It cannot fail: their
// rows are deleted afterwards, by the caller or else by a sweep.
func (s *Store) forget(records []*record) {
	s.publish(records, nil)
	s.undeleted = append(s.undeleted, records...)
}

// deleteForgotten deletes a batch of the rows that are no longer served.
func (s *Store) deleteForgotten() error {
	batch := s.undeleted[:min(len(s.undeleted), removalBatch)]
	if len(batch) == 0 {
		return nil
	}
	if err := s.free(func() error { return s.db.deleteRows(batch) }); err != nil {
		return fmt.Errorf("the entries are no longer served, but could not yet be deleted from %s: %w", databaseFile, err)
	}
	clear(batch)
	s.undeleted = s.undeleted[len(batch):]
	return nil
}

// deleteAllForgotten takes a turn as the writer for each batch.
func (s *Store) deleteAllForgotten(ctx context.Context) error {
	for more := true; more; {
		err := s.write(ctx, func() (err error) {
			if len(s.undeleted) > 0 && s.entries.Load() == 0 {
				// A new file is quicker, and needs no room on any file system.
				err = s.startAfresh(func() error { return s.removeFiles(databaseFile) })
			} else {
				err = s.deleteForgotten()
			}
			more = len(s.undeleted) > 0
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// free commits a change that only removes things. If the disk has no room to
// log it, the change is made in place, and the next sweep goes back to the log.
func (s *Store) free(change func() error) error {
	err := s.db.transact(change)
	if !isFull(err) || s.db.mode == inPlace {
		return err
	}
	if err := s.reopen(nil, inPlace, logged); err != nil {
		return err
	}
	return s.db.transact(change)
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
	err := s.write(background, func() error {
		if !s.needsReopen {
			return nil
		}
		return s.reopen(nil, logged, inPlace)
	})
	for more := true; more && err == nil; {
		err = s.write(background, func() error {
			victims := s.budget.surplus(s.now(), removalBatch)
			s.forget(victims)
			s.report(victims, cache.Evicted)
			more = len(s.undeleted) >= removalBatch
			return s.deleteForgotten()
		})
	}
	if err != nil {
		return err
	}
	return s.write(background, func() error {
		if err := s.sweepFlags(); err != nil || !s.needsScrub {
			return err
		}
		return s.scrub()
	})
}
