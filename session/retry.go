package session

import (
	"database/sql"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"slices"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/session/internal/sqldb"
)

var errKeyReused = &InputError{"idempotency_key_reused", "this Idempotency-Key was already used for another message of the session"}

func clientID(key string) sql.NullString {
	return sql.NullString{String: sqldb.Name(key), Valid: key != ""}
}

// savedReply is kept with a turn that has a key, for a retry that comes late.
type savedReply struct {
	Question []byte         `json:"question"`
	Format   string         `json:"format"`
	Body     jsontext.Value `json:"body"`
}

// findKey sets Replay if the turn's key has been answered, and otherwise clears
// away an earlier attempt with that key.
func (t *Turn) findKey(tx tx, h header) error {
	if !t.key.Valid {
		return nil
	}
	var reply []byte
	err := tx.Row("SELECT reply FROM chat_messages WHERE session_id = ? AND client_message_id = ? AND reply IS NOT NULL", t.session, t.key).Scan(&reply)
	if errors.Is(err, sql.ErrNoRows) {
		return t.dropAttemptWithKey(tx, h)
	}
	if err != nil {
		return err
	}
	return t.replay(reply)
}

func (t *Turn) replay(data []byte) error {
	data, err := t.store.db.Unseal(data, t.session)
	if err != nil {
		return err
	}
	var reply savedReply
	if err := json.Unmarshal(data, &reply, lenient); err != nil {
		return err
	}
	if !slices.Equal(reply.Question, t.question[:]) || reply.Format != t.format.Name() {
		return errKeyReused
	}
	t.Replay = reply.Body
	return nil
}

func (t *Turn) dropAttemptWithKey(tx tx, h header) error {
	attempt, err := tx.load(t.session, "client_message_id = ?", t.key)
	if err != nil || len(attempt) == 0 {
		return err
	}
	if lastFingerprint(attempt) != t.question {
		return errKeyReused
	}
	next, err := tx.nextSeq(h)
	if err != nil {
		return err
	}
	switch status, isLast := attempt[0].status, next == attempt[len(attempt)-1].seq+1; {
	case status == Complete && isLast:
		return nil // it was added without a turn, and can still be answered
	case status == Complete:
		return errKeyReused
	case status == Unanswered && !isLast:
		// It moves to the end, and later answers were signed with it in their prompt.
		t.reasoningFrom = next
		if err := tx.invalidateReasoning(t.session, next); err != nil {
			return err
		}
	}
	return t.dropAttempt(tx, attempt)
}

// dropRetried clears away the unfinished turns, at the end of rows, that the
// input takes the place of. It returns rows as they are stored afterwards.
func (t *Turn) dropRetried(tx tx, rows []row) (_ []row, err error) {
	if len(rows) == 0 || rows[len(rows)-1].status == Complete {
		return rows, nil
	}
	said, results := setOf(fingerprints(t.input...)), setOf(callIDs(t.input, llm.ToolResult))
	for end := len(rows); end > 0 && rows[end-1].status != Complete && err == nil; {
		start := end - 1
		for start > 0 && rows[start-1].turn == rows[start].turn && rows[start-1].status != Complete {
			start--
		}
		switch turn := rows[start:end]; {
		case turn[0].status != Replaced && containsAll(said, turn):
			err = t.dropAttempt(tx, turn)
			rows = slices.Delete(rows, start, end)
		case turn[0].status == Unanswered && slices.ContainsFunc(callIDs(turn, llm.ToolResult), func(id string) bool { return results[id] }):
			for i := range turn {
				turn[i].status = Replaced
			}
			err = tx.setStatus(t.session, Replaced, turn[0].seq, turn[len(turn)-1].seq)
		}
		end = start
	}
	return rows, err
}

// dropAttempt deletes an unfinished turn that this one repeats.
func (t *Turn) dropAttempt(tx tx, attempt []row) error {
	t.retriesPending = t.retriesPending || attempt[0].status == Pending
	if !t.key.Valid {
		t.key = attempt[0].clientID
	}
	return tx.Exec("DELETE FROM chat_messages WHERE session_id = ? AND seq BETWEEN ? AND ?", t.session, attempt[0].seq, attempt[len(attempt)-1].seq)
}
