package session

import (
	"cmp"
	"context"
	"time"

	"github.com/reprise-proxy/reprise/internal/breaker"
	"github.com/reprise-proxy/reprise/session/internal/sqldb"
)

// Counts says how much an operator's command has changed.
type Counts struct {
	Sessions  int `json:"sessions"`
	Responses int `json:"responses"`
}

// Erase deletes an end user's sessions, responses and summaries. An empty
// Tenant means every tenant. If other replicas have another database, it erases
// what this one holds, and returns ErrNotShared.
func (s *Store) Erase(ctx context.Context, owner Owner) (erased Counts, err error) {
	if owner.User == "" {
		return erased, &InputError{"no_user", "name the end user to erase"}
	}
	condition, args := owner.Condition()
	if erased.Sessions, err = s.db.DeleteRows(ctx, "chat_sessions", condition, args...); err != nil {
		return erased, err
	}
	erased.Responses, err = s.Purge(ctx, owner)
	return erased, cmp.Or(err, s.Shared())
}

// Purge deletes what the cache has left in the database for an owner: responses,
// which it counts, and the summaries of conversations without a session. An empty
// Tenant or User matches any.
func (s *Store) Purge(ctx context.Context, owner Owner) (int, error) {
	responses, err := s.Responses.Purge(ctx, owner)
	condition, args := owner.Condition()
	return responses, cmp.Or(err, s.deleteSummaries(ctx, condition, args...), s.db.Compact(ctx))
}

func (s *Store) deleteSummaries(ctx context.Context, condition string, args ...any) error {
	return s.db.Delete(ctx, func(tx sqldb.Tx) error { return tx.Exec("DELETE FROM chat_summaries WHERE "+condition, args...) })
}

// responseLifetime is how long responses, and summaries without a session, are kept.
func (s *Store) responseLifetime() time.Duration {
	const atProviders = 30 * 24 * time.Hour
	return min(atProviders, cmp.Or(s.options.Retention, atProviders))
}

func (s *Store) sweepRegularly() {
	for {
		if err := s.sweep(s.life); err != nil && s.life.Err() == nil {
			s.options.Logger.Warn("the session database cannot be used", "error", err)
		}
		if !breaker.Sleep(s.life, min(max(s.responseLifetime()/10, time.Second), 10*time.Minute)) {
			return
		}
	}
}

// sweep deletes what has expired.
func (s *Store) sweep(ctx context.Context) error {
	now := s.db.NowMilli()
	if s.options.Retention > 0 {
		if _, err := s.db.DeleteRows(ctx, "chat_sessions", "updated_at < ? AND lease_until < ?", now-s.options.Retention.Milliseconds(), now); err != nil {
			return err
		}
	}
	if err := s.deleteSummaries(ctx, "created_at < ?", now-s.responseLifetime().Milliseconds()); err != nil {
		return err
	}
	return s.Responses.Sweep(ctx)
}
