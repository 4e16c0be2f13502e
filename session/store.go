// Package session is conversation memory: it saves each turn and restores the
// history for the next. It knows no HTTP.
package session

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"
	"uuid"

	"github.com/reprise-proxy/reprise/internal/breaker"
	"github.com/reprise-proxy/reprise/internal/seal"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/session/internal/sqldb"
	"github.com/reprise-proxy/reprise/session/responsestore"
)

// Memory is the address of a database that ends with the process.
const Memory = sqldb.Memory

// Errors that are the caller's to handle. Beside these and *InputError, an
// error means that the database could not be used.
var (
	ErrBusy = errors.New("another turn is running in this session")
	ErrLost = errors.New("the session was cleared, or a retry took over this turn")
)

// ErrDamaged reports a SQLite file that is not a whole database.
var ErrDamaged = sqldb.ErrDamaged

// InputError reports a request that was refused and has changed nothing.
type InputError struct {
	Code    string // a short fixed word
	Message string
}

func (e *InputError) Error() string { return e.Message }

// lenient reads what providers accept.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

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
	// HitTimeout, MaxBytes and TenantShare go to responsestore.Options.
	HitTimeout  time.Duration
	MaxBytes    int64
	TenantShare float64
	// Now and Logger default to the real clock and slog's default.
	Now    func() time.Time
	Logger *slog.Logger
}

// Store keeps sessions in a SQL database. It is safe for concurrent use, also
// by several processes.
type Store struct {
	// Responses holds the ids of Responses hits, in the same database.
	Responses *responsestore.Store

	options Options
	db      *sqldb.DB
	formats map[string]llm.Format
	// process is this Store's id among replicas. Its lease tokens start with it.
	process string
	// running maps each Ref to the Turn that holds it in this process.
	running sync.Map
	// summaryBreaker guards the calls that a request can do without.
	summaryBreaker *breaker.Breaker
	notShared      atomic.Bool

	life       context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
}

// Open returns at once, and fails only for a malformed URL. The database is
// reached and migrated in the background, and again on use until that works.
func Open(options Options) (*Store, error) {
	if options.Now == nil {
		options.Now = time.Now
	}
	options.Logger = cmp.Or(options.Logger, slog.Default())
	db, err := sqldb.Open(sqldb.Options{URL: options.URL, Key: options.Key, Masked: options.Mask, Now: options.Now})
	if err != nil {
		return nil, err
	}
	s := &Store{options: options, db: db, formats: map[string]llm.Format{}, process: uuid.New().String()}
	for _, format := range options.Formats {
		s.formats[format.Name()] = format
	}
	s.Responses, err = responsestore.Open(db, responsestore.Options{
		MaxBytes: options.MaxBytes, TenantShare: options.TenantShare, Lifetime: s.responseLifetime(),
		Timeout: options.HitTimeout, Shared: s.Shared, Logger: options.Logger,
	})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s.summaryBreaker = breaker.New(breaker.Options{
		Name: "summaries", Timeout: time.Second, Probe: db.Health, Logger: options.Logger,
		IsFault: func(error) bool { return true }, OnFault: func(string) {},
	})
	s.life, s.stop = context.WithCancel(context.Background())
	s.background.Go(func() { s.summaryBreaker.Watch(s.life) })
	s.background.Go(s.sweepRegularly)
	return s, nil
}

// Close ends background work and closes the database.
func (s *Store) Close() error {
	s.stop()
	s.background.Wait()
	return errors.Join(s.Responses.Close(), s.db.Close())
}

// Health reports why the database cannot be used now, or nil.
func (s *Store) Health(ctx context.Context) error {
	if err := s.db.Health(ctx); err != nil {
		return err
	}
	return s.Responses.Health(ctx)
}

// CheckURL reports whether Open would accept address.
func CheckURL(address string) error {
	db, err := sqldb.Open(sqldb.Options{URL: address})
	if err != nil {
		return err
	}
	return db.Close()
}

// Check opens and migrates a database as a Store would, and reports its trouble.
// It does not create the SQLite file of the responses, which might get the wrong owner.
func Check(ctx context.Context, address string) error {
	db, err := sqldb.Open(sqldb.Options{URL: address})
	if err != nil {
		return err
	}
	defer db.Close()
	path := db.SplitPath(responsestore.Name)
	if err := db.Health(ctx); err != nil || !exists(path) {
		return err
	}
	return Check(ctx, "sqlite:"+path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// tx is a transaction of a Store.
type tx struct {
	*Store
	sqldb.Tx
}

// call runs the first transaction of a request.
func (s *Store) call(ctx context.Context, run func(tx) error) error {
	if err := s.Shared(); err != nil {
		return err
	}
	return s.callInTurn(ctx, run)
}

// callInTurn runs a later transaction of a turn, which may end where it began
// even if replicas have stopped sharing the database.
func (s *Store) callInTurn(ctx context.Context, run func(tx) error) error {
	return s.db.Call(ctx, func(t sqldb.Tx) error { return run(tx{s, t}) })
}
