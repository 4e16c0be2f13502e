package responsestore

import (
	"context"

	"github.com/reprise-proxy/reprise/session/internal/sqldb"
)

const unusedContent = "NOT EXISTS (SELECT 1 FROM responses WHERE content_id = response_contents.id)"

// Delete deletes a response of the tenant's, or returns ErrNotFound.
func (s *Store) Delete(ctx context.Context, tenant, id string) error {
	if err := s.options.Shared(); err != nil {
		return err
	}
	var r row
	var rows, contents int
	err := s.db.Call(ctx, func(tx sqldb.Tx) (err error) {
		// This locks the row, so that the second of two equal deletions finds nothing.
		if err := tx.Exec("UPDATE responses SET ids = ids - 1 WHERE tenant = ? AND id = ?", sqldb.Name(tenant), sqldb.Name(seriesOf(id))); err != nil {
			return err
		}
		if r, err = s.find(tx, tenant, id); err != nil {
			return err
		}
		if rows, err = tx.Count("DELETE FROM responses WHERE id = ? AND ids = 0", r.id); err != nil || rows > 0 {
			return err
		}
		return tx.Exec("INSERT INTO deleted_responses (id, series_id) VALUES (?, ?)", sqldb.Name(id), r.id)
	})
	if err != nil || rows == 0 {
		return err
	}
	// Within the transaction above, two deletions of a content's last rows would
	// each see the other's row. The sweep takes what a failure leaves.
	_ = s.db.Call(ctx, func(tx sqldb.Tx) (err error) {
		contents, err = tx.Count("DELETE FROM response_contents WHERE id = ? AND "+unusedContent, r.contentID)
		return err
	})
	s.release(tenant, Size{IDs: 1, Bytes: r.size + int64(contents)*r.contentSize})
	return nil
}

// Count returns the number of responses that Purge would delete.
func (s *Store) Count(ctx context.Context, owner sqldb.Owner) (n int, err error) {
	condition, args := owner.Condition()
	err = s.db.Read(ctx, func(tx sqldb.Tx) error {
		return tx.Row("SELECT COUNT(*) FROM responses WHERE "+condition, args...).Scan(&n)
	})
	return n, err
}

// Purge deletes the owner's responses and counts them. An empty Tenant or User
// matches any. Responses that are kept while it runs may stay.
func (s *Store) Purge(ctx context.Context, owner sqldb.Owner) (int, error) {
	condition, args := owner.Condition()
	deleted, err := s.remove(ctx, condition, args...)
	if err != nil {
		return deleted, err
	}
	return deleted, s.db.Compact(ctx)
}

// Sweep deletes the responses that have expired.
func (s *Store) Sweep(ctx context.Context) error {
	_, err := s.remove(ctx, "created_at < ?", s.oldest())
	return err
}

func (s *Store) remove(ctx context.Context, condition string, args ...any) (int, error) {
	deleted, err := s.db.DeleteRows(ctx, "responses", condition, args...)
	if err != nil {
		return deleted, err
	}
	// On a server this fails if a hit takes up a content just as it is deleted.
	for range 3 {
		if _, err = s.db.DeleteRows(ctx, "response_contents", unusedContent); err == nil {
			return deleted, s.measure(ctx)
		}
	}
	return deleted, err
}

// Move gives one tenant's responses to another, and counts them.
func (s *Store) Move(ctx context.Context, from, to string) (moved int, err error) {
	err = s.db.Transact(ctx, func(tx sqldb.Tx) (err error) {
		moved, err = tx.Count("UPDATE responses SET tenant = ? WHERE tenant = ?", sqldb.Name(to), sqldb.Name(from))
		return err
	})
	if err != nil {
		return 0, err
	}
	return moved, s.measure(ctx)
}
