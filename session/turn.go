package session

import (
	"context"
	"database/sql"
	"encoding/json/v2"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/prompt/budget"
)

// Turn is one request in a session. Its methods are for one goroutine.
type Turn struct {
	// Replay is the Answer.Body that this turn has had already. If it is set,
	// nothing else is, and there is nothing to finish.
	Replay []byte
	// Request is the client's request with the history restored, but for what
	// was cut in earlier turns.
	Request *llm.Request
	// From is that cut.
	From budget.Cut
	// Restored is the number of earlier messages that the turn continues from, cut
	// or not. The system prompt does not count.
	Restored int

	store         *Store
	ref           Ref
	format        llm.Format
	model, policy string
	key           sql.NullString
	// question is the last part of the input, by which a retry is recognised.
	question fingerprint
	// masked says that the input is saved otherwise than the provider sees it.
	masked    bool
	hadSystem bool
	// retriesPending is set when the request repeats a turn that has not ended.
	retriesPending bool
	lease

	session string
	// system is nil unless it replaces the stored one.
	system, history, input []row
	// replaceFrom is the first stored message that the input replaces, or zero.
	replaceFrom int64
	// The input is numbered from first, and the answer follows it.
	first         int64
	reasoningFrom int64
	// after is the last message before Request's, and digest covers up to it.
	after  int64
	digest []byte
	// cut is nil unless it replaces the stored one.
	cut *checkpoint
	// seqs holds the place of each of Request's messages after the system prompt.
	seqs []int64
}

func (t *Turn) answerSeq() int64 { return t.first + int64(len(t.input)) }

// Commit saves the answer and ends the turn. After an error, call End.
func (t *Turn) Commit(ctx context.Context, answer *llm.Answer) error {
	rows, masked, err := t.store.newRows(t.format, t.model, answer.Messages)
	if err != nil {
		return err
	}
	number(rows, t.answerSeq(), t.first, Complete, t.key)
	if t.key.Valid && len(rows) > 0 {
		reply, err := json.Marshal(savedReply{t.question[:], t.format.Name(), t.store.db.Mask(answer.Body)}, lenient)
		if err != nil {
			return err
		}
		rows[len(rows)-1].reply = t.store.db.Seal(reply, t.session)
	}
	if masked || t.masked {
		// The provider signed what it saw, which is not what it will see next.
		t.reasoningFrom = t.answerSeq() + int64(len(rows))
	}
	err = t.store.callInTurn(ctx, func(tx tx) error {
		if err := t.finish(tx, Complete); err != nil {
			return err
		}
		return tx.insert(t.session, rows)
	})
	if err == nil {
		t.release()
	}
	return err
}

// End ends a turn without an answer, as Unanswered, Aborted or Rejected. It
// does nothing to a turn that has ended.
func (t *Turn) End(ctx context.Context, status Status) error {
	return t.end(ctx, func(tx tx) error { return t.finish(tx, status) })
}

// Discard ends a turn and deletes its messages, for a caller that turned out to
// have no right to save any.
func (t *Turn) Discard(ctx context.Context) error {
	return t.end(ctx, func(tx tx) error {
		if err := t.update(tx, endLease); err != nil {
			return err
		}
		if err := tx.Exec("DELETE FROM chat_messages WHERE session_id = ? AND seq >= ?", t.session, t.first); err != nil {
			return err
		}
		return tx.Exec("DELETE FROM chat_sessions WHERE id = ? AND NOT EXISTS (SELECT 1 FROM chat_messages WHERE session_id = ?)",
			t.session, t.session)
	})
}

func (t *Turn) end(ctx context.Context, write func(tx) error) error {
	if t.released() {
		return nil
	}
	defer t.release()
	return t.store.callInTurn(ctx, write)
}

func (t *Turn) finish(tx tx, status Status) error {
	if t.cut != nil && status.inPrompt() {
		if err := t.saveCut(tx); err != nil {
			return err
		}
	}
	// An answer that was asked for again stays until the new one has come.
	if t.replaceFrom > 0 && (status == Complete || status == Unanswered && len(t.input) > 0) {
		if err := tx.replaceRange(t.session, t.replaceFrom, t.first-1); err != nil {
			return err
		}
	}
	// The provider has not accepted the system prompt of such a turn.
	keepsSystem := status == Rejected || status == Aborted && t.hadSystem
	var err error
	if keepsSystem {
		err = t.update(tx, endLease)
	} else {
		err = t.update(tx, endLease+", updated_at = ?, reasoning_from = ?", tx.db.NowMilli(), t.reasoningFrom)
	}
	if err != nil {
		return err
	}
	if len(t.system) > 0 && !keepsSystem {
		if err := tx.replaceSystem(t.session, t.system); err != nil {
			return err
		}
	}
	return tx.setStatus(t.session, status, t.first, t.answerSeq()-1)
}

// update changes the session's row, provided that this turn still holds it.
func (t *Turn) update(tx tx, assignments string, args ...any) error {
	n, err := tx.Count("UPDATE chat_sessions SET "+assignments+" WHERE id = ? AND lease_holder = ?", append(args, t.session, t.token)...)
	if err == nil && n == 0 {
		return ErrLost
	}
	return err
}
