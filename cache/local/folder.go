package local

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/reprise-proxy/reprise/cache"
)

const (
	lockFile    = "cache.lock"
	damagedFile = "cache.db.damaged"
)

// fileSuffixes name a database's files: its log, the log's index and itself.
var fileSuffixes = []string{"-wal", "-shm", ""}

// lockFolder creates the folder if need be, and takes it for this process.
func lockFolder(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// A folder that is shared on purpose, or that is another user's, such as
	// a mounted volume, stays as it is. The files in it are private anyway.
	if info, err := os.Stat(dir); err == nil && info.Mode()&fs.ModeSticky == 0 {
		_ = os.Chmod(dir, 0o700)
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = ErrLocked
	}
	return lock, err
}

func (s *Store) path(name string) string { return filepath.Join(s.dir, name) }

// withFile runs a reader's calls to SQLite. The file is not reopened meanwhile.
func (s *Store) withFile(read func(*database) error) error {
	s.reopening.RLock()
	defer s.reopening.RUnlock()
	return s.db.guard(func() error { return read(s.db) })
}

// reopen closes the file, calls meanwhile unless it is nil, and opens the file
// in the first mode that works. After an error the next sweep tries again.
func (s *Store) reopen(meanwhile func() error, modes ...journalMode) error {
	s.reopening.Lock()
	defer s.reopening.Unlock()
	_ = s.db.close() // what could not be copied from the log stays in it
	s.needsReopen = true
	if meanwhile != nil {
		if err := meanwhile(); err != nil {
			return err
		}
	}
	db, err := openDatabase(s.path(databaseFile), s.opts.MaxBytes, modes...)
	if errors.Is(err, errDamaged) {
		s.db.damage.CompareAndSwap(nil, &err)
	}
	if err != nil {
		return err
	}
	s.db, s.needsReopen = db, db.mode != logged
	return nil
}

// evictAllBut stops serving the entries that are not to be kept.
func (s *Store) evictAllBut(keep func(*record) bool) {
	records := slices.DeleteFunc(s.catalogue.newest(cache.Selector{}, endOfTime, math.MinInt64, math.MaxInt), keep)
	for _, r := range records {
		s.budget.remove(r)
	}
	s.forget(records)
	s.report(records, cache.Evicted)
}

// startAfresh goes on in a new file once dispose has moved or deleted the old one.
func (s *Store) startAfresh(dispose func() error) error {
	if err := s.reopen(dispose, logged, inPlace); err != nil {
		return err
	}
	s.undeleted = nil
	_ = s.saveFlags() // they hold while the process runs
	return nil
}

// replaceIfDamaged sets the file aside once it has been found damaged.
func (s *Store) replaceIfDamaged() error {
	damage := s.db.damage.Load()
	if damage == nil {
		return nil
	}
	s.evictAllBut(func(r *record) bool { return r.pinned }) // so that readers do not wait for the file
	return s.startAfresh(func() error {
		// The file may still hold an entry that has been purged or corrected.
		saved, err := s.setAside(*damage, func(found *record) bool {
			r := s.catalogue.find(found.key)
			return r != nil && r.position == found.position && r.entrySize == found.entrySize
		})
		s.evictAllBut(func(r *record) bool { return saved[r.key] })
		return err
	})
}

// setAside renames the database's files, in place of any that were set aside
// before. It returns the keys of the approved entries that a new file has.
func (s *Store) setAside(damage error, wanted func(*record) bool) (map[cache.Key]bool, error) {
	if !exists(s.path(databaseFile)) {
		return nil, s.removeFiles(databaseFile) // a log that was left must not join the new file
	}
	if err := s.removeFiles(damagedFile); err != nil {
		return nil, err
	}
	for _, suffix := range fileSuffixes {
		if err := os.Rename(s.path(databaseFile+suffix), s.path(damagedFile+suffix)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	saved, err := s.salvage(wanted)
	s.logger.Error("the cache file is damaged, so it was set aside and only approved answers were carried over",
		"file", s.path(damagedFile), "saved", len(saved), "error", errors.Join(damage, err))
	s.lastDamage.Store(&damage)
	return saved, nil
}

func (s *Store) removeFiles(name string) error {
	var errs []error
	for _, suffix := range fileSuffixes {
		errs = append(errs, os.Remove(s.path(name+suffix)))
	}
	return errors.Join(slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, fs.ErrNotExist) })...)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Damage says that this process set a damaged file aside, for as long as that
// file is there. The store works all the same.
func (s *Store) Damage() error {
	damage := s.lastDamage.Load()
	if damage == nil || !exists(s.path(damagedFile)) {
		return nil
	}
	return fmt.Errorf("caching resumed in a new file; delete %s to clear this note: %w", s.path(damagedFile), *damage)
}
