package session

import (
	"context"
	"database/sql"
	"encoding/json/v2"
	"slices"

	"github.com/reprise-proxy/reprise/prompt/budget"
	"github.com/reprise-proxy/reprise/session/internal/sqldb"
)

// Summaries returns the place for summaries of the owner's conversations that
// have no session.
func (s *Store) Summaries(owner Owner) budget.Summaries { return summaries{s, owner} }

type summaries struct {
	store *Store
	owner Owner
}

// transact gives up quickly on a database that is down, since a request can do
// without a stored summary.
func (s summaries) transact(ctx context.Context, run func(sqldb.Tx) error) error {
	return s.store.summaryBreaker.Do(ctx, func(ctx context.Context) error { return s.store.db.Transact(ctx, run) })
}

func (s summaries) Latest(ctx context.Context, digests []string) (latest int, summary string, err error) {
	args := s.owner.Args()
	for _, digest := range digests {
		args = append(args, digest)
	}
	latest = -1
	var data []byte
	err = s.transact(ctx, func(tx sqldb.Tx) error {
		query := "SELECT digest, summary FROM chat_summaries WHERE tenant = ? AND end_user = ? AND digest IN (" + sqldb.List("?", len(digests)) + ")"
		return tx.Each(query, args, func(rows *sql.Rows) error {
			var digest string
			var stored []byte
			err := rows.Scan(&digest, &stored)
			if i := slices.Index(digests, digest); i > latest {
				latest, data = i, stored
			}
			return err
		})
	})
	if err != nil || latest < 0 {
		return -1, "", err
	}
	if data, err = s.store.db.Unseal(data, digests[latest]); err == nil {
		err = json.Unmarshal(data, &summary)
	}
	return latest, summary, err
}

func (s summaries) Save(ctx context.Context, digest, summary string) error {
	data, err := json.Marshal(summary, lenient)
	if err != nil {
		return err
	}
	return s.transact(ctx, func(tx sqldb.Tx) error {
		// Of two made at once the first stays, as later prompts may hold it already.
		return tx.Exec("INSERT INTO chat_summaries (tenant, end_user, digest, summary, created_at) VALUES (?, ?, ?, ?, ?)"+
			s.store.db.OrUpdate("tenant, end_user, digest", "created_at"), s.owner.Args(digest, s.store.db.Seal(s.store.db.Mask(data), digest), s.store.db.NowMilli())...)
	})
}
