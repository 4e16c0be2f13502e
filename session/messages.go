package session

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/session/internal/sqldb"
)

// Add appends messages to a session without asking a model, and returns how
// many were new. Leading system messages replace the stored ones. key, if not
// empty, makes a repeat of the call add nothing.
func (s *Store) Add(ctx context.Context, ref Ref, format llm.Format, messages []llm.Message, key string) (added int, err error) {
	if err := CheckID(ref.ID); err != nil {
		return 0, err
	}
	rows, _, err := s.newRows(format, "", messages)
	if err != nil {
		return 0, err
	}
	holder := &Turn{store: s, ref: ref}
	if err := holder.claim(ctx); err != nil {
		return 0, err
	}
	defer holder.release()
	err = s.call(ctx, func(tx tx) error {
		h, err := tx.lock(ref)
		if err != nil {
			return err
		}
		if repeat, err := tx.isRepeat(h, rows, clientID(key)); repeat || err != nil {
			return err
		}
		added = len(rows)
		return tx.add(h, rows, clientID(key))
	})
	return added, err
}

func (t tx) isRepeat(h header, rows []row, key sql.NullString) (bool, error) {
	if !key.Valid {
		return false, nil
	}
	earlier, err := t.load(h.id, "client_message_id = ?", key)
	if err != nil || len(earlier) == 0 {
		return false, err
	}
	if _, rest := splitSystem(rows); !containsAll(setOf(fingerprints(earlier...)), rest) {
		return false, errKeyReused
	}
	return true, nil
}

func (t tx) add(h header, rows []row, key sql.NullString) error {
	if t.heldElsewhere(h) {
		return ErrBusy
	}
	if err := t.takeLease(h, ""); err != nil {
		return err
	}
	next, err := t.nextSeq(h)
	if err != nil {
		return err
	}
	system, rows := splitSystem(rows)
	if err := t.addSystem(h.id, system, next); err != nil {
		return err
	}
	var history []row
	if len(callIDs(rows, llm.ToolResult)) > 0 {
		tail, err := t.load(h.id, "seq > ?", h.cutSeq)
		if err != nil {
			return err
		}
		history = inPrompt(tail)
	}
	if err := checkPairs(slices.Concat(history, rows), len(history), false); err != nil {
		return err
	}
	number(rows, next, next, Complete, key)
	// Each exchange is a turn, or all but the last would be taken for examples.
	for i := 1; i < len(rows); i++ {
		if rows[i].turn = rows[i-1].turn; isAnswer(rows[i-1]) && isQuestion(rows[i]) {
			rows[i].turn = rows[i].seq
		}
	}
	return t.insert(h.id, rows)
}

// addSystem makes system, if there is one, the prompt for messages from next on.
func (t tx) addSystem(session string, system []row, next int64) error {
	if len(system) == 0 {
		return nil
	}
	stored, err := t.load(session, "seq < 0")
	if err != nil || sameRows(stored, system) {
		return err
	}
	if err := t.invalidateReasoning(session, next); err != nil {
		return err
	}
	return t.replaceSystem(session, system)
}

// Record is a stored message.
type Record struct {
	// Message is the native JSON, in Format.
	Message []byte
	Format  string
	Seq     int64
	Status  Status
	// ClientID is the key that came with it, if any.
	ClientID string
	Tokens   int
	Created  time.Time
}

// Page selects messages.
type Page struct {
	// After is a Record's Seq. Zero is the start, where the system prompt is.
	After int64
	Limit int
	// Last takes them from the end instead of the start.
	Last bool
	// All includes messages that are Rejected or Replaced.
	All bool
}

// maxPageBytes ends a page of large messages early.
const maxPageBytes = 64 << 20

// Read returns a page of messages in order, and whether there are more. A
// session that does not exist has none.
func (s *Store) Read(ctx context.Context, ref Ref, page Page) (records []Record, more bool, err error) {
	if err := CheckID(ref.ID); err != nil {
		return nil, false, err
	}
	query := `SELECT session_id, native, format, seq, status, client_message_id, token_count, created_at FROM chat_messages
		WHERE session_id = (SELECT id FROM chat_sessions WHERE tenant = ? AND end_user = ? AND name = ?)`
	args := ref.Args(ref.ID)
	if page.After != 0 {
		query, args = query+" AND seq > ?", append(args, page.After)
	}
	if !page.All {
		query, args = query+" AND status NOT IN (?, ?)", append(args, string(Rejected), string(Replaced))
	}
	query += " ORDER BY seq"
	if page.Last {
		query += " DESC"
	}
	size := 0
	err = s.call(ctx, func(tx tx) error {
		return tx.Each(query+" LIMIT ?", append(args, page.Limit+1), func(rows *sql.Rows) error {
			if more = len(records) == page.Limit || size > maxPageBytes; more {
				return nil
			}
			r, err := s.scanRecord(rows)
			records, size = append(records, r), size+len(r.Message)
			return err
		})
	})
	if page.Last {
		slices.Reverse(records)
	}
	return records, more, err
}

func (s *Store) scanRecord(rows *sql.Rows) (r Record, err error) {
	var session string
	var key sql.NullString
	var created int64
	if err := rows.Scan(&session, &r.Message, &r.Format, &r.Seq, &r.Status, &key, &r.Tokens, &created); err != nil {
		return r, err
	}
	r.ClientID, r.Created = key.String, time.UnixMilli(created)
	r.Message, err = s.db.Unseal(r.Message, session)
	return r, err
}

// Clear deletes a session. A turn that is running in it fails with ErrLost.
func (s *Store) Clear(ctx context.Context, ref Ref) error {
	if err := CheckID(ref.ID); err != nil {
		return err
	}
	return s.call(ctx, func(tx tx) error {
		return tx.Exec("DELETE FROM chat_sessions WHERE tenant = ? AND end_user = ? AND name = ?", ref.Args(ref.ID)...)
	})
}

// Info describes a session.
type Info struct {
	ID               string
	Created, Updated time.Time
}

// List returns the owner's sessions whose ids sort after the given one, and
// whether there are more.
func (s *Store) List(ctx context.Context, owner Owner, after string, limit int) (sessions []Info, more bool, err error) {
	err = s.call(ctx, func(tx tx) error {
		return tx.Each("SELECT name, created_at, updated_at FROM chat_sessions WHERE tenant = ? AND end_user = ? AND name > ? ORDER BY name LIMIT ?",
			owner.Args(sqldb.Name(after), limit+1), func(rows *sql.Rows) error {
				var id string
				var created, updated int64
				err := rows.Scan(&id, &created, &updated)
				sessions = append(sessions, Info{id, time.UnixMilli(created), time.UnixMilli(updated)})
				return err
			})
	})
	return sessions[:min(limit, len(sessions))], len(sessions) > limit, err
}
