package session

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/reprise-proxy/reprise/session/internal/sqldb"
)

// ErrNotShared reports replicas of one cache that have different databases.
var ErrNotShared = errors.New("the replicas that share this Redis do not share one session database: " +
	"set REPRISE_SESSION_DB to the same MySQL or PostgreSQL database on each")

// registrationLifetime is how long a replica's row outlasts its start. One that
// is still running then registers again.
const registrationLifetime = 24 * time.Hour

// Register enters this process in the database, unless it is there, and returns
// its id. A replica that finds the id among its Replicas shares the database,
// whatever address it reaches it by.
func (s *Store) Register(ctx context.Context) (id string, err error) {
	ids, err := s.Replicas(ctx)
	if err != nil || slices.Contains(ids, s.process) {
		return s.process, err
	}
	return s.process, s.db.Transact(ctx, func(tx sqldb.Tx) error {
		now := s.db.NowMilli()
		if err := tx.Exec("DELETE FROM reprise_replicas WHERE created_at < ?", now-registrationLifetime.Milliseconds()); err != nil {
			return err
		}
		return tx.Exec("INSERT INTO reprise_replicas (id, created_at) VALUES (?, ?)", s.process, now)
	})
}

// Replicas returns the ids that Register has entered.
func (s *Store) Replicas(ctx context.Context) (ids []string, err error) {
	err = s.db.Read(ctx, func(tx sqldb.Tx) (err error) {
		ids, err = tx.Strings("SELECT id FROM reprise_replicas")
		return err
	})
	return ids, err
}

// SetShared says whether all replicas use this database. While they do not,
// calls whose result would depend on the replica fail with ErrNotShared.
func (s *Store) SetShared(shared bool) { s.notShared.Store(!shared) }

// Shared returns ErrNotShared or nil, as SetShared last said.
func (s *Store) Shared() error {
	if s.notShared.Load() {
		return ErrNotShared
	}
	return nil
}
