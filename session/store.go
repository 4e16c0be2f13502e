// Package session is conversation memory: it saves each turn and restores the
// history for the next. It also keeps the hits of the Responses API, which get
// ids of Reprise's own. It knows no HTTP.
package session

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
	"uuid"

	"github.com/maypok86/otter/v2"
	"github.com/sony/gobreaker/v2"
	"golang.org/x/sync/singleflight"

	"github.com/reprise-proxy/reprise/internal/seal"
	"github.com/reprise-proxy/reprise/llm"
)

const (
	// callTimeout bounds a request's wait for the database.
	callTimeout = 8 * time.Second
	// optionalTimeout does so where the request can go on without it.
	optionalTimeout  = time.Second
	migrationTimeout = 2 * time.Minute
)

// Errors that are the caller's to handle. Beside these and *InputError, an
// error means that the database could not be used.
var (
	ErrBusy     = errors.New("another turn is running in this session")
	ErrLost     = errors.New("the session was cleared, or a retry took over this turn")
	ErrNotFound = errors.New("not found")
)

// InputError reports a request that was refused and has changed nothing.
type InputError struct {
	Code    string // a short fixed word
	Message string
}

func (e *InputError) Error() string { return e.Message }

// Options configure a Store.
type Options struct {
	// URL is Memory, sqlite:PATH, mysql://… or postgres://….
	URL string
	// Formats are those in which messages may have been stored.
	Formats []llm.Format
	// Key encrypts what is saved. Nil saves it in the clear.
	Key *seal.Key
	// Mask replaces secrets and card numbers in what is saved.
	Mask bool
	// Retention is how long an idle session is kept. Zero is for ever.
	Retention time.Duration
	// HitTimeout bounds a wait in KeepHit. Zero is a second.
	HitTimeout time.Duration
	// Now and Logger default to the real clock and slog's default.
	Now    func() time.Time
	Logger *slog.Logger
}

// Store keeps sessions in a SQL database. It is safe for concurrent use, also
// by several processes.
type Store struct {
	options Options
	db      database
	keeper  *sql.Conn
	formats map[string]llm.Format
	// process starts the lease tokens of this Store; running maps them to turns.
	process string
	running sync.Map

	// These serve KeepHit.
	salt          string
	knownContents *otter.Cache[content, struct{}]
	series        openSeries

	ready     atomic.Bool
	preparing singleflight.Group
	breaker   *gobreaker.CircuitBreaker[struct{}]

	life       context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
}

// Open returns at once, and fails only for a malformed URL. The database is
// reached and migrated in the background, and again on use until that works.
func Open(options Options) (*Store, error) {
	db, err := openDatabase(options.URL)
	if err != nil {
		return nil, err
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.Logger == nil {
		options.Logger = slog.Default()
	}
	s := &Store{options: options, db: db, formats: map[string]llm.Format{}, process: uuid.New().String()}
	for _, format := range options.Formats {
		s.formats[format.Name()] = format
	}
	s.breaker = gobreaker.NewCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout:     2 * time.Second,
		ReadyToTrip: func(counts gobreaker.Counts) bool { return counts.ConsecutiveFailures >= 3 },
	})
	s.salt = rand.Text()
	s.knownContents = otter.Must(&otter.Options[content, struct{}]{MaximumSize: maxKnownContents})
	s.life, s.stop = context.WithCancel(context.Background())
	s.background.Go(s.sweepRegularly)
	s.background.Go(s.endSeriesRegularly)
	return s, nil
}

// Close ends background work and closes the database.
func (s *Store) Close() error {
	s.stop()
	s.background.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), optionalTimeout)
	defer cancel()
	_ = s.endSeries(ctx, anySeries) // nothing is lost if this fails
	<-s.preparing.DoChan("", func() (any, error) { return nil, s.life.Err() })
	if s.keeper != nil {
		s.keeper.Close()
	}
	return s.db.Close()
}

// Health reports why the database cannot be used now, or nil.
func (s *Store) Health(ctx context.Context) error {
	if err := s.await(ctx); err != nil {
		return err
	}
	return s.db.PingContext(ctx)
}

// await waits for the schema. Callers share one attempt, which outlives them.
func (s *Store) await(ctx context.Context) error {
	if s.ready.Load() {
		return nil
	}
	attempt := s.preparing.DoChan("", func() (any, error) {
		if s.ready.Load() {
			return nil, nil
		}
		ctx, cancel := context.WithTimeout(s.life, migrationTimeout)
		defer cancel()
		err := s.prepare(ctx)
		s.ready.Store(err == nil)
		return nil, err
	})
	select {
	case result := <-attempt:
		return result.Err
	case <-ctx.Done():
		return fmt.Errorf("open the session database: %w", ctx.Err())
	}
}

func (s *Store) now() int64 { return s.options.Now().UnixMilli() }

// sealedMark starts encrypted data. What is stored in the clear is JSON, which
// cannot start with it, so a key can be introduced on an existing database.
const sealedMark = 1

func (s *Store) seal(data []byte, label string) []byte {
	if s.options.Key == nil {
		return data
	}
	return s.options.Key.Seal([]byte{sealedMark}, data, []byte(label))
}

func (s *Store) unseal(data []byte, label string) ([]byte, error) {
	if len(data) == 0 || data[0] != sealedMark {
		return data, nil
	}
	return s.options.Key.Open(data[1:], []byte(label))
}
