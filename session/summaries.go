package session

import (
	"context"
	"database/sql"
	"encoding/json/v2"
	"slices"

	"github.com/reprise-proxy/reprise/prompt/budget"
)

// Summaries returns the place for summaries of the owner's conversations that
// have no session.
func (s *Store) Summaries(owner Owner) budget.Summaries { return summaries{s, owner} }

type summaries struct {
	store *Store
	owner Owner
}

func (s summaries) Latest(ctx context.Context, digests []string) (latest int, summary string, err error) {
	args := s.owner.args()
	for _, digest := range digests {
		args = append(args, digest)
	}
	latest = -1
	var data []byte
	err = s.store.optional(ctx, optionalTimeout, func(tx tx) error {
		query := "SELECT digest, summary FROM chat_summaries WHERE tenant = ? AND end_user = ? AND digest IN (" + list("?", len(digests)) + ")"
		return tx.each(query, args, func(rows *sql.Rows) error {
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
	if data, err = s.store.unseal(data, digests[latest]); err == nil {
		err = json.Unmarshal(data, &summary)
	}
	return latest, summary, err
}

func (s summaries) Save(ctx context.Context, digest, summary string) error {
	data, err := json.Marshal(summary, lenient)
	if err != nil {
		return err
	}
	return s.store.optional(ctx, optionalTimeout, func(tx tx) error {
		// Of two made at once the first stays, as later prompts may hold it already.
		return tx.exec("INSERT INTO chat_summaries (tenant, end_user, digest, summary, created_at) VALUES (?, ?, ?, ?, ?)"+
			tx.db.dialect.orUpdate("tenant, end_user, digest", "created_at"), s.owner.args(digest, tx.seal(tx.mask(data), digest), tx.now())...)
	})
}
