package session

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"time"
)

// Counts says how much an operator's command has changed.
type Counts struct {
	Sessions  int `json:"sessions"`
	Responses int `json:"responses"`
}

const deleteUnusedContents = "DELETE FROM response_contents WHERE NOT EXISTS (SELECT 1 FROM responses WHERE content_id = response_contents.id)"

// Erase deletes an end user's sessions, responses and summaries. An empty
// Tenant means every tenant.
func (s *Store) Erase(ctx context.Context, owner Owner) (erased Counts, err error) {
	if owner.User == "" {
		return erased, &InputError{"no_user", "name the end user to erase"}
	}
	where, args := " WHERE tenant = ? AND end_user = ?", owner.args()
	if owner.Tenant == "" {
		where, args = " WHERE end_user = ?", args[1:]
	}
	err = s.transact(ctx, func(tx tx) (err error) {
		if erased.Sessions, err = tx.count("DELETE FROM chat_sessions"+where, args...); err != nil {
			return err
		}
		if erased.Responses, err = tx.count("DELETE FROM responses"+where, args...); err != nil {
			return err
		}
		if err := tx.countRemoval(); err != nil {
			return err
		}
		return tx.exec("DELETE FROM chat_summaries"+where, args...)
	})
	if err == nil { // apart for the reason that dropContent is
		err = s.transact(ctx, func(tx tx) error { return tx.exec(deleteUnusedContents) })
	}
	if err == nil {
		err = s.afterRemoval(ctx, erased.Responses)
	}
	if err == nil && s.db.file != "" {
		// The log still holds the pages as they were.
		_, err = s.db.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)")
	}
	return erased, err
}

// Move gives one tenant's sessions and responses to another. It moves nothing
// if both have a session with the same end user and id.
func (s *Store) Move(ctx context.Context, from, to string) (moved Counts, err error) {
	if from == "" || to == "" || from == to {
		return moved, &InputError{"invalid_tenant", "name two different tenants"}
	}
	from, to = name(from), name(to)
	err = s.transact(ctx, func(tx tx) (err error) {
		var clashes int
		var example sql.NullString
		err = tx.row(`SELECT COUNT(*), MIN(a.name) FROM chat_sessions a JOIN chat_sessions b ON a.end_user = b.end_user AND a.name = b.name
			WHERE a.tenant = ? AND b.tenant = ?`, from, to).Scan(&clashes, &example)
		if err != nil {
			return err
		}
		if clashes > 0 {
			return &InputError{"session_exists",
				fmt.Sprintf("both tenants have the session %q (%d in all): clear one of each pair first", example.String, clashes)}
		}
		if moved.Sessions, err = tx.count("UPDATE chat_sessions SET tenant = ? WHERE tenant = ?", to, from); err != nil {
			return err
		}
		if moved.Responses, err = tx.count("UPDATE responses SET tenant = ? WHERE tenant = ?", to, from); err != nil {
			return err
		}
		if err := tx.countRemoval(); err != nil {
			return err
		}
		// They can be made again, and left behind they would escape an erasure.
		return tx.exec("DELETE FROM chat_summaries WHERE tenant = ?", from)
	})
	if err == nil {
		err = s.afterRemoval(ctx, moved.Responses)
	}
	return moved, err
}

// responseTime is how long responses, and summaries without a session, are kept.
func (s *Store) responseTime() time.Duration {
	const providers = 30 * 24 * time.Hour
	return min(providers, cmp.Or(s.options.Retention, providers))
}

func (s *Store) sweepRegularly() {
	ticker := time.NewTicker(min(max(s.responseTime()/10, time.Second), 10*time.Minute))
	defer ticker.Stop()
	for {
		if err := s.sweep(s.life); err != nil && s.life.Err() == nil {
			s.options.Logger.Warn("the session database cannot be used", "error", err)
		}
		select {
		case <-ticker.C:
		case <-s.life.Done():
			return
		}
	}
}

// sweep deletes what is past its time.
func (s *Store) sweep(ctx context.Context) error {
	now := s.now()
	if s.options.Retention > 0 {
		err := s.deleteInSteps(ctx, "chat_sessions", "updated_at < ? AND lease_until < ?", now-s.options.Retention.Milliseconds(), now)
		if err != nil {
			return err
		}
	}
	oldest := now - s.responseTime().Milliseconds()
	if err := s.deleteInSteps(ctx, "responses", "created_at < ?", oldest); err != nil {
		return err
	}
	return s.transact(ctx, func(tx tx) error {
		if err := tx.exec("DELETE FROM chat_summaries WHERE created_at < ?", oldest); err != nil {
			return err
		}
		return tx.exec(deleteUnusedContents)
	})
}

// deleteInSteps lets requests in between, which one long DELETE would not.
func (s *Store) deleteInSteps(ctx context.Context, table, condition string, args ...any) error {
	const step = 100
	// MySQL needs the inner SELECT wrapped to accept its LIMIT.
	query := fmt.Sprintf("DELETE FROM %s WHERE %s AND id IN (SELECT id FROM (SELECT id FROM %[1]s WHERE %[2]s LIMIT %[3]d) due)", table, condition, step)
	for deleted := step; deleted == step; {
		err := s.transact(ctx, func(tx tx) (err error) {
			deleted, err = tx.count(query, append(args, args...)...)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
