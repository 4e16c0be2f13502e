package session

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reprise-proxy/reprise/internal/breaker"
	"github.com/reprise-proxy/reprise/session/internal/sqldb"
)

// turnWait is how long a move waits for a turn in a session that it must merge.
const turnWait = 20 * time.Second

// Move gives one tenant's sessions and responses to another. Where both have a
// session with the same end user and id, the two become one. After an error it
// can be run again, and moves the rest.
func (s *Store) Move(ctx context.Context, from, to string) (moved Counts, err error) {
	if from == "" || to == "" || from == to {
		return moved, &InputError{"invalid_tenant", "name two different tenants"}
	}
	if err := s.Shared(); err != nil {
		return moved, err
	}
	if moved.Sessions, err = s.mergeAll(ctx, from, to); err != nil {
		return moved, err
	}
	err = s.db.Transact(ctx, func(tx sqldb.Tx) error {
		sessions, err := tx.Count("UPDATE chat_sessions SET tenant = ? WHERE tenant = ?", sqldb.Name(to), sqldb.Name(from))
		if moved.Sessions += sessions; err != nil {
			return err
		}
		// Summaries can be made again, and left behind they would escape an erasure.
		return tx.Exec("DELETE FROM chat_summaries WHERE tenant = ?", sqldb.Name(from))
	})
	if err == nil {
		moved.Responses, err = s.Responses.Move(ctx, from, to)
	}
	return moved, err
}

// sessionPair is two rows of chat_sessions for one conversation.
type sessionPair struct{ name, earlier, later string }

// mergeAll merges the sessions that both tenants have, and gives them to the second.
func (s *Store) mergeAll(ctx context.Context, from, to string) (merged int, err error) {
	var pairs []sessionPair
	err = s.db.Read(ctx, func(tx sqldb.Tx) error {
		return tx.Each(`SELECT a.name, a.id, b.id, a.created_at > b.created_at FROM chat_sessions a
			JOIN chat_sessions b ON a.end_user = b.end_user AND a.name = b.name WHERE a.tenant = ? AND b.tenant = ?`,
			[]any{sqldb.Name(from), sqldb.Name(to)}, func(rows *sql.Rows) error {
				var p sessionPair
				var reversed bool
				err := rows.Scan(&p.name, &p.earlier, &p.later, &reversed)
				if reversed {
					p.earlier, p.later = p.later, p.earlier
				}
				pairs = append(pairs, p)
				return err
			})
	})
	if err != nil {
		return 0, err
	}
	for i, p := range pairs {
		merge := func() error { return s.db.Transact(ctx, func(t sqldb.Tx) error { return tx{s, t}.merge(p, to) }) }
		err := merge()
		for deadline := time.Now().Add(turnWait); errors.Is(err, ErrBusy) && time.Now().Before(deadline) && breaker.Sleep(ctx, 100*time.Millisecond); {
			err = merge()
		}
		if err != nil {
			return i, fmt.Errorf("merge the session %q (run the move again for the rest): %w", p.name, err)
		}
	}
	return len(pairs), nil
}

// merge appends the later session to the earlier one, and gives that to a tenant.
func (t tx) merge(p sessionPair, tenant string) error {
	for _, id := range []string{p.earlier, p.later} {
		if err := t.lockIdle(id); err != nil {
			return err
		}
	}
	earlier, err := t.load(p.earlier, "seq > 0")
	if err != nil {
		return err
	}
	later, err := t.load(p.later, "seq > 0")
	if err != nil {
		return err
	}
	if later, err = t.dropRepeatedOpening(p.earlier, inPrompt(earlier), later); err != nil {
		return err
	}
	var last int64
	if len(earlier) > 0 {
		last = earlier[len(earlier)-1].seq
	}
	for _, r := range later {
		if err := t.moveRow(p, r, last); err != nil {
			return err
		}
	}
	system, err := t.load(p.later, "seq < 0")
	if err == nil && len(system) > 0 {
		err = t.Exec("DELETE FROM chat_messages WHERE session_id = ? AND seq < 0", p.earlier)
	}
	if err != nil {
		return err
	}
	for _, r := range system {
		if err := t.moveRow(p, r, 0); err != nil {
			return err
		}
	}
	if err := t.Exec("DELETE FROM chat_sessions WHERE id = ?", p.later); err != nil {
		return err
	}
	next, err := t.nextSeq(header{id: p.earlier})
	if err != nil {
		return err
	}
	// The next turn cuts the history anew. No reasoning was signed with all of it.
	return t.Exec(`UPDATE chat_sessions SET tenant = ?, cut_policy = '', cut_seq = 0, cut_state = NULL, reasoning_from = ?, updated_at = ?
		WHERE id = ?`, sqldb.Name(tenant), next, t.db.NowMilli(), p.earlier)
}

// lockIdle holds a session until the transaction ends, or returns ErrBusy.
func (t tx) lockIdle(id string) error {
	if err := t.Exec("UPDATE chat_sessions SET updated_at = updated_at WHERE id = ?", id); err != nil {
		return err
	}
	h := header{id: id}
	if err := t.Row("SELECT lease_holder, lease_until FROM chat_sessions WHERE id = ?", id).Scan(&h.leaseHolder, &h.leaseUntil); err != nil {
		return err
	}
	if h.leaseUntil > t.db.NowMilli() {
		return ErrBusy
	}
	return t.takeLease(h, "")
}

// dropRepeatedOpening returns later without the part of history that the client
// resent in its first turn. That turn is read as if it had come to session.
func (t tx) dropRepeatedOpening(session string, history, later []row) ([]row, error) {
	opening := inPrompt(later)
	if end := slices.IndexFunc(opening, func(r row) bool { return r.turn != opening[0].turn }); end >= 0 {
		opening = opening[:end]
	}
	for len(opening) > 0 && isAnswer(opening[len(opening)-1]) {
		opening = opening[:len(opening)-1]
	}
	kept, resent := align(history, opening)
	if resent > 0 {
		later = slices.DeleteFunc(later, func(r row) bool { return r.seq <= opening[resent-1].seq })
	}
	if kept == len(history) {
		return later, nil
	}
	return later, t.replaceRange(session, history[kept].seq, history[len(history)-1].seq)
}

// moveRow moves a row of the later session to the earlier one, shift places on.
func (t tx) moveRow(p sessionPair, r row, shift int64) error {
	var reply []byte
	if err := t.Row("SELECT reply FROM chat_messages WHERE session_id = ? AND seq = ?", p.later, r.seq).Scan(&reply); err != nil {
		return err
	}
	// What is encrypted opens only in the session that it was encrypted for.
	reply, err := t.db.Unseal(reply, p.later)
	if err != nil {
		return err
	}
	return t.Exec("UPDATE chat_messages SET session_id = ?, seq = ?, turn = ?, native = ?, reply = ? WHERE session_id = ? AND seq = ?",
		p.earlier, r.seq+shift, r.turn+shift, t.db.Seal(native(r.Message), p.earlier), t.db.Seal(reply, p.earlier), p.later, r.seq)
}
