package local

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/reprise-proxy/reprise/cache/codec"
)

const flagSweepInterval = time.Minute

// flags is the truth while the process runs; the table is for the next start.
// So a flag is set or cleared even when the disk is full.
type flags struct {
	mu    sync.RWMutex
	until map[string]int64

	nextSweep int64 // the writer's
}

func (f *flags) get(name string) (until int64, ok bool) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	until, ok = f.until[name]
	return until, ok
}

// SetFlag implements cache.Flags.
func (s *Store) SetFlag(ctx context.Context, name string, ttl time.Duration) error {
	until := codec.Nanos(s.opts.Now().Add(ttl))
	s.flags.mu.Lock()
	s.flags.until[name] = until
	s.flags.mu.Unlock()
	return s.saveFlag(ctx, name)
}

// HasFlag implements cache.Flags.
func (s *Store) HasFlag(_ context.Context, name string) (bool, error) {
	until, ok := s.flags.get(name)
	return ok && until > s.now(), nil
}

// ClearFlag implements cache.Flags.
func (s *Store) ClearFlag(ctx context.Context, name string) error {
	s.flags.mu.Lock()
	delete(s.flags.until, name)
	s.flags.mu.Unlock()
	return s.saveFlag(ctx, name)
}

func (s *Store) saveFlag(ctx context.Context, name string) error {
	return s.write(ctx, func() error {
		if until, ok := s.flags.get(name); ok {
			return s.db.transact(func() error { return run(s.db.putFlag, name, until) })
		}
		return s.free(func() error { return run(s.db.deleteFlag, name) })
	})
}

// saveFlags writes all flags to a new file.
func (s *Store) saveFlags() error {
	s.flags.mu.RLock()
	all := maps.Clone(s.flags.until)
	s.flags.mu.RUnlock()
	return s.db.transact(func() error {
		for name, until := range all {
			if err := run(s.db.putFlag, name, until); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Store) loadFlags() error {
	rows, err := s.db.pool.Query("SELECT name, until FROM flags")
	if err != nil {
		return err
	}
	s.flags.until = map[string]int64{}
	var name string
	var until int64
	return eachRow(rows, []any{&name, &until}, func() { s.flags.until[name] = until })
}

func (s *Store) sweepFlags() error {
	now := s.now()
	if now < s.flags.nextSweep {
		return nil
	}
	s.flags.nextSweep = now + int64(flagSweepInterval)
	s.flags.mu.Lock()
	maps.DeleteFunc(s.flags.until, func(_ string, until int64) bool { return until <= now })
	s.flags.mu.Unlock()
	return s.db.transact(func() error { return s.db.exec("DELETE FROM flags WHERE until <= ?", now) })
}
