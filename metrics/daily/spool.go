package daily

import (
	"encoding/json/v2"
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// spool is a file of the batches that Redis has not taken. Sending one again is
// harmless. Its lock keeps a process from sending those of another that still runs.
type spool struct {
	path string
	lock *flock.Flock
	// exists says that the file is this process's, and saved that its last write worked.
	exists, saved bool
}

func (s *spool) take() error {
	if s.lock == nil {
		s.lock = flock.New(s.path + ".lock")
	}
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return err
	}
	locked, err := s.lock.TryLock()
	if err == nil && !locked {
		return errors.New("another process uses " + s.path + "; give each replica a REPRISE_DATA_DIR of its own")
	}
	return err
}

// load returns what an earlier process left. A file that cannot be read holds nothing.
func (s *spool) load() (batches []*batch) {
	if _, err := os.Stat(s.path); err != nil || s.take() != nil {
		return nil
	}
	s.exists = true
	text, err := os.ReadFile(s.path)
	if err != nil || json.Unmarshal(text, &batches) != nil {
		return nil
	}
	return batches
}

func (s *spool) save(batches []*batch) error {
	s.saved = false
	text, err := json.Marshal(batches)
	if err != nil {
		return err
	}
	if err := s.take(); err != nil {
		return err
	}
	if err := os.WriteFile(s.path+".new", text, 0o600); err != nil {
		return err
	}
	if err := os.Rename(s.path+".new", s.path); err != nil {
		return err
	}
	s.exists, s.saved = true, true
	return nil
}

func (s *spool) clear() error {
	if !s.exists {
		return nil
	}
	if err := os.Remove(s.path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	s.exists, s.saved = false, false
	return s.close()
}

func (s *spool) close() error {
	if s.lock == nil {
		return nil
	}
	return s.lock.Unlock()
}
