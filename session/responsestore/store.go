// Package responsestore keeps the hits of the Responses API. A hit gets an id
// that the provider has never heard of, and its client may fetch or continue it.
package responsestore

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/reprise-proxy/reprise/internal/breaker"
	"github.com/reprise-proxy/reprise/session/internal/sqldb"
)

// Name is the name of the store's part of the database, as sqldb.DB.Split takes it.
const Name = "responses"

// Errors that are the caller's to handle.
var (
	ErrNotFound = errors.New("no such response")
	ErrFull     = errors.New("the stored responses have reached REPRISE_MAX_SIZE")
)

// Options configure a Store.
type Options struct {
	// MaxBytes caps the size of all responses. Zero is no cap.
	MaxBytes int64
	// TenantShare is the fraction of MaxBytes above which a tenant is denied the
	// last tenth of it.
	TenantShare float64
	// Lifetime is how long an id is kept.
	Lifetime time.Duration
	// Timeout bounds Keep's wait for a database server. Zero is a second.
	Timeout time.Duration
	// Shared returns an error while other replicas use another database.
	Shared func() error
	Logger *slog.Logger
}

// Store is safe for concurrent use, also by several processes.
type Store struct {
	options Options
	db      *sqldb.DB
	breaker *breaker.Breaker
	usage   usage

	life       context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
}

// Open returns at once. The store has connections of its own beside those of
// sessions, so that a large turn there keeps no hit waiting.
func Open(sessions *sqldb.DB, options Options) (*Store, error) {
	db, err := sessions.Split(Name, options.MaxBytes, "response_contents", "responses", "deleted_responses")
	if err != nil {
		return nil, err
	}
	timeout := cmp.Or(options.Timeout, time.Second)
	if db.Embedded() {
		timeout = max(timeout, time.Second) // a local file that makes a hit wait is busy, not down
	}
	s := &Store{options: options, db: db}
	s.breaker = breaker.New(breaker.Options{
		Name: Name, Timeout: timeout, Probe: db.Health, Logger: options.Logger,
		IsFault: func(err error) bool { return !errors.Is(err, ErrFull) }, OnFault: func(string) {},
	})
	s.life, s.stop = context.WithCancel(context.Background())
	s.background.Go(func() { s.breaker.Watch(s.life) })
	return s, nil
}

// Close ends background work and closes the store's connections.
func (s *Store) Close() error {
	s.stop()
	s.background.Wait()
	return s.db.Close()
}

// Health reports why the store cannot be used now, or nil.
func (s *Store) Health(ctx context.Context) error {
	return cmp.Or(s.db.Health(ctx), s.options.Shared())
}

// oldest returns the time of the oldest id that has not expired.
func (s *Store) oldest() int64 { return s.db.NowMilli() - s.options.Lifetime.Milliseconds() }
