// Package local is the embedded back end: a Store in one SQLite file, and an
// Index in memory.
package local

import (
	"context"
	"database/sql"
	"encoding/json/v2"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/codec"
	"github.com/reprise-proxy/reprise/internal/bounded"
)

const (
	// hotBytes bounds the decoded entries that are kept in memory.
	hotBytes = 32 << 20
	// entryOverhead is about what a decoded entry takes beyond its stored bytes.
	entryOverhead = 400
	// readBatch is how many entries one query reads.
	readBatch = 256
)

var errClosed = errors.New("the store is closed")

// Store is a cache.Store in a folder that one process uses at a time.
type Store struct {
	opts   cache.StoreOptions
	logger *slog.Logger
	dir    string
	lock   *flock.Flock

	// Only the writer replaces db, and it holds reopening while it does.
	reopening  sync.RWMutex
	db         *database
	lastDamage atomic.Pointer[error] // of the file that was set aside

	catalogue      catalogue
	hot            bounded.Table[*record, *cache.Entry]
	flags          flags
	epoch          atomic.Uint64
	entries, bytes atomic.Int64

	// turn is the writer's lock, as a channel so that a wait can be cancelled. It
	// guards the fields down to needsReopen.
	turn        chan struct{}
	budget      *budget
	lastID      int64
	undeleted   []*record // no longer served, but still in the file
	needsScrub  bool
	needsReopen bool // db is closed, or writes in place

	closing chan struct{}
	sweeper sync.WaitGroup
	close   func() error
}

var _ cache.Store = (*Store)(nil)

// OpenStore opens or creates the store in dir. It refuses a file that it finds
// damaged, and leaves it as it is.
func OpenStore(dir string, opts cache.StoreOptions) (*Store, error) {
	return openStore(dir, opts, slog.Default(), false)
}

// OpenOrReplaceStore is OpenStore for a server: it sets a damaged file aside,
// says so in the log, and starts with the approved entries that it could save.
func OpenOrReplaceStore(dir string, opts cache.StoreOptions, logger *slog.Logger) (*Store, error) {
	return openStore(dir, opts, logger, true)
}

func openStore(dir string, opts cache.StoreOptions, logger *slog.Logger, replace bool) (*Store, error) {
	opts = codec.WithDefaults(opts)
	lock, err := lockFolder(dir)
	if err != nil {
		return nil, fmt.Errorf("open the cache in %s: %w", dir, err)
	}
	s := &Store{
		opts: opts, logger: logger, dir: dir, lock: lock,
		turn:    make(chan struct{}, 1),
		budget:  newBudget(opts.MaxBytes, codec.ShareBytes(opts)),
		closing: make(chan struct{}),
	}
	if err = s.load(); replace && errors.Is(err, errDamaged) {
		if _, err = s.setAside(err, func(*record) bool { return true }); err == nil {
			err = s.load()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open the cache in %s: %w", dir, errors.Join(err, lock.Unlock()))
	}
	s.hot = bounded.NewWeighted[*record](hotBytes, func(e *cache.Entry) int {
		return entryOverhead + len(e.Body) + 2*(len(e.Question)+len(e.Text))
	})
	s.epoch.Store(1)
	s.close = sync.OnceValue(s.shutDown)
	s.sweeper.Go(s.sweepUntilClosed)
	return s, nil
}

func (s *Store) count(entries int) {
	s.entries.Store(int64(entries))
	s.bytes.Store(s.budget.total)
}

func (s *Store) now() int64 { return s.opts.Now().UnixNano() }

// write runs change as the only writer. If the file turns out to be damaged,
// change runs again on a new one.
func (s *Store) write(ctx context.Context, change func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		if err := s.replaceIfDamaged(); err != nil {
			return err
		}
		if err := change(); !errors.Is(err, errDamaged) {
			return err
		}
		if err := s.replaceIfDamaged(); err != nil {
			return err
		}
		return change()
	case <-ctx.Done():
		return ctx.Err()
	case <-s.closing:
		return errClosed
	}
}

// Get implements cache.Store.
func (s *Store) Get(ctx context.Context, keys ...cache.Key) ([]*cache.Entry, error) {
	entries := make([]*cache.Entry, len(keys))
	var (
		now   int64
		cold  []*record
		slots []int // of the cold records, in entries
	)
	for i, key := range keys {
		r := s.catalogue.find(key)
		if r == nil {
			continue
		}
		if now == 0 {
			now = s.now()
		}
		if r.discard <= now {
			continue
		}
		if !r.used.Load() { // a store on every hit would make cores contend
			r.used.Store(true)
		}
		var hot bool
		if entries[i], hot = s.hot.Get(r); !hot {
			cold, slots = append(cold, r), append(slots, i)
		}
	}
	loaded, err := s.read(ctx, cold)
	if err != nil {
		return nil, err
	}
	for i, e := range loaded {
		if entries[slots[i]] = e; e != nil {
			s.hot.Set(cold[i], e)
		}
	}
	return entries, nil
}

// read returns each record's entry from the file, or nil where it has just
// been removed, is damaged or does not open with our key.
func (s *Store) read(ctx context.Context, records []*record) ([]*cache.Entry, error) {
	entries := make([]*cache.Entry, len(records))
	for start := 0; start < len(records); start += readBatch {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		err := s.withFile(func(db *database) error {
			return s.readInto(db, entries[start:], records[start:min(start+readBatch, len(records))])
		})
		if err != nil && !errors.Is(err, errDamaged) { // the next write replaces a damaged file
			return nil, fmt.Errorf("read from the cache: %w", err)
		}
	}
	return entries, nil
}

func (s *Store) readInto(db *database, entries []*cache.Entry, records []*record) error {
	ids := make([]int64, len(records))
	for i, r := range records {
		ids[i] = r.id
	}
	list, err := json.Marshal(ids)
	if err != nil {
		return err
	}
	rows, err := db.readEntries.Query(string(list))
	if err != nil {
		return err
	}
	var (
		i       int64
		head    sql.RawBytes
		payload []byte
	)
	return eachRow(rows, []any{&i, &head, &payload}, func() {
		if e, err := codec.Decode(head, payload, s.opts.Key); err == nil && e.Key == records[i].key {
			entries[i] = e
		}
	})
}

// Epoch implements cache.Store.
func (s *Store) Epoch(context.Context) (uint64, error) { return s.epoch.Load(), nil }

// Stats implements cache.Store.
func (s *Store) Stats(context.Context) (cache.StoreStats, error) {
	return cache.StoreStats{Entries: s.entries.Load(), Bytes: s.bytes.Load()}, nil
}

// Close waits for the write in progress, and frees the folder.
func (s *Store) Close() error { return s.close() }

func (s *Store) shutDown() error {
	close(s.closing)
	s.sweeper.Wait()
	s.turn <- struct{}{}
	return errors.Join(s.db.close(), s.lock.Unlock())
}
