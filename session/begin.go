package session

import (
	"context"
	"database/sql"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"slices"

	"github.com/reprise-proxy/reprise/llm"
)

// TurnOptions go with a turn's request.
type TurnOptions struct {
	// Key is the client's id for its message, if it gave one.
	Key string
	// Policy is budget.Limits.Policy. A cut saved under another is ignored.
	Policy string
}

var errKeyReused = &InputError{"idempotency_key_reused", "this Idempotency-Key was already used for another message of the session"}

// Begin saves the request's new messages as a pending turn and restores the
// history. ctx lasts as long as the client waits. Unless the turn is a Replay,
// it holds the session until Commit or End.
func (s *Store) Begin(ctx context.Context, ref Ref, req *llm.Request, options TurnOptions) (*Turn, error) {
	if err := CheckID(ref.ID); err != nil {
		return nil, err
	}
	rows, masked, err := s.newRows(req.Format, req.Model, req.Messages)
	if err != nil {
		return nil, err
	}
	t := &Turn{
		store: s, ref: ref, format: req.Format, model: req.Model, policy: options.Policy,
		key: clientID(options.Key), signed: req.SignedReasoning, masked: masked,
	}
	t.system, t.input = splitSystem(rows)
	t.question = lastMark(t.input)
	if err := t.claim(ctx); err != nil {
		return nil, err
	}
	err = s.call(ctx, func(tx tx) error { return t.begin(tx, req) })
	if err != nil || t.Replay != nil {
		t.release()
	}
	if err != nil {
		return nil, err
	}
	if t.Replay == nil {
		t.startRenewing()
	}
	return t, nil
}

func clientID(key string) sql.NullString { return sql.NullString{String: name(key), Valid: key != ""} }

// opening is what Begin works out before it writes.
type opening struct {
	tx
	header
	*Turn
	rows []row // those after the cut
	// retried is set when the request repeats the pending turn.
	retried bool
}

func (t *Turn) begin(tx tx, req *llm.Request) (err error) {
	o := opening{tx: tx, Turn: t}
	if o.header, err = tx.lock(t.ref); err != nil {
		return err
	}
	t.session, t.reasoningFrom = o.id, o.header.reasoningFrom
	if err := o.findKey(); err != nil || t.Replay != nil {
		return err
	}
	if err := o.loadRows(); err != nil {
		return err
	}
	if err := o.dropResent(); err != nil {
		return err
	}
	if err := o.dropRetried(); err != nil {
		return err
	}
	if tx.heldElsewhere(o.header) && !o.retried {
		return ErrBusy
	}
	if t.next, err = tx.nextSeq(o.header); err != nil {
		return err
	}
	t.first = t.next
	if o.cutSeq > 0 && o.cutPolicy != o.policy {
		// The old cut is void, and so is reasoning that was signed after it.
		if t.cut = new(checkpoint); t.signed {
			t.reasoningFrom = t.first
		}
	}
	number(t.input, t.first, t.first, Pending, t.key)
	t.next += int64(len(t.input))
	if err := o.buildPrompt(req); err != nil {
		return err
	}
	if err := tx.takeLease(o.header, t.token); err != nil {
		return err
	}
	return tx.insert(o.id, t.input)
}

// savedReply is kept with a turn that has a key, for a retry that comes late.
type savedReply struct {
	Question []byte         `json:"question"`
	Format   string         `json:"format"`
	Body     jsontext.Value `json:"body"`
}

// findKey handles a request whose key the session has seen.
func (o *opening) findKey() error {
	if !o.key.Valid {
		return nil
	}
	var data []byte
	err := o.row("SELECT reply FROM chat_messages WHERE session_id = ? AND client_message_id = ? AND reply IS NOT NULL", o.id, o.key).Scan(&data)
	if err == nil {
		return o.replay(data)
	}
	if !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	earlier, err := o.load(o.id, "client_message_id = ?", o.key)
	if err != nil || len(earlier) == 0 {
		return err
	}
	if lastMark(earlier) != o.question {
		return errKeyReused
	}
	next, err := o.nextSeq(o.header)
	switch isLast := next == earlier[len(earlier)-1].seq+1; {
	case err != nil:
		return err
	case earlier[0].status == Complete && isLast:
		return nil // it was added without a turn, and can still be answered
	case earlier[0].status == Complete:
		return errKeyReused
	case earlier[0].status == Unanswered && !isLast && o.signed:
		// It moves to the end, and later answers were signed with it in their prompt.
		o.Turn.reasoningFrom = next
		if err := o.exec("UPDATE chat_sessions SET reasoning_from = ? WHERE id = ?", next, o.id); err != nil {
			return err
		}
	}
	return o.remove(earlier)
}

func (o *opening) replay(data []byte) error {
	data, err := o.unseal(data, o.id)
	if err != nil {
		return err
	}
	var reply savedReply
	if err := json.Unmarshal(data, &reply, lenient); err != nil {
		return err
	}
	if !slices.Equal(reply.Question, o.question[:]) || reply.Format != o.format.Name() {
		return errKeyReused
	}
	o.Replay = reply.Body
	return nil
}

// remove deletes an unfinished turn that this one repeats.
func (o *opening) remove(turn []row) error {
	o.retried = o.retried || turn[0].status == Pending
	if !o.key.Valid {
		o.key = turn[0].clientID
	}
	from, to := turn[0].seq, turn[len(turn)-1].seq
	o.rows = slices.DeleteFunc(o.rows, func(r row) bool { return from <= r.seq && r.seq <= to })
	return o.exec("DELETE FROM chat_messages WHERE session_id = ? AND seq BETWEEN ? AND ?", o.id, from, to)
}

func (o *opening) loadRows() (err error) {
	if o.cutSeq > 0 && o.cutPolicy == o.policy {
		c, err := o.checkpoint(o.header)
		if err != nil {
			return err
		}
		o.From, o.digest, o.after = c.Cut, c.Digest, o.cutSeq
	}
	o.rows, err = o.load(o.id, "seq > ?", o.after)
	return err
}

// dropResent takes from the input what the session holds already.
func (o *opening) dropResent() error {
	if !slices.ContainsFunc(o.input, isAnswer) {
		return nil
	}
	history := inPrompt(o.rows)
	inHistory, inInput := findResent(history, o.input)
	if inInput == 0 && o.after > 0 {
		all, err := o.load(o.id, "seq > 0")
		if err != nil {
			return err
		}
		history = inPrompt(all)
		inHistory, inInput = findResent(history, o.input)
	}
	if inInput == 0 {
		return nil
	}
	o.input = o.input[inInput:]
	// The whole conversation but for its last answer asks for that one again.
	if answer := answerTo(history[inHistory:], o.input); answer != nil && history[inHistory].seq > o.after {
		o.replaces, o.input = answer, nil
	}
	return nil
}

// dropRetried clears away the unfinished turns that the input takes the place of.
func (o *opening) dropRetried() error {
	if turns := unfinishedTurns(slices.Clone(o.rows)); len(turns) > 0 {
		said, results := setOf(marksOf(o.input...)), setOf(callIDs(o.input, llm.ToolResult))
		for _, turn := range turns {
			var err error
			switch {
			case turn[0].status == Replaced:
			case containsAll(said, turn):
				err = o.remove(turn)
			case turn[0].status == Unanswered && slices.ContainsFunc(callIDs(turn, llm.ToolResult), func(id string) bool { return results[id] }):
				o.rows = slices.DeleteFunc(o.rows, func(r row) bool { return r.turn == turn[0].turn })
				err = o.setStatus(o.id, Replaced, turn[0].seq, turn[len(turn)-1].seq)
			}
			if err != nil {
				return err
			}
		}
	}
	o.history = inPrompt(o.rows)
	o.history = o.history[:len(o.history)-len(o.replaces)]
	o.input = o.input[overlap(o.history, o.input):]
	return nil
}

func (o *opening) buildPrompt(req *llm.Request) error {
	// The provider gets the request's own messages as they came.
	rows := slices.Concat(o.history, o.input)
	for i := 1; i <= len(o.input); i++ {
		rows[len(rows)-i].Message = req.Messages[len(req.Messages)-i]
	}
	if len(o.input) == 0 && len(rows) > 0 && isAnswer(rows[len(rows)-1]) {
		return &InputError{"no_message", "the request has no new message, and the session's last one is answered"}
	}
	if err := checkPairs(rows, min(len(o.history), len(rows)-1), true); err != nil {
		return err
	}

	system, err := o.load(o.id, "seq < 0")
	if err != nil {
		return err
	}
	if sent := len(o.system); sent > 0 {
		o.hadSystem = len(system) > 0
		if sameRows(system, o.system) {
			o.system = nil
		} else if o.signed {
			o.Turn.reasoningFrom = o.first
		}
		system = make([]row, sent)
		for i := range system {
			system[i] = row{Message: req.Messages[i], format: o.format.Name()}
		}
	}
	return o.restore(req, system, rows)
}

// nextSeq never returns a number at or before the cut, where it would not be read.
func (t tx) nextSeq(h header) (int64, error) {
	var last sql.NullInt64
	err := t.row("SELECT MAX(seq) FROM chat_messages WHERE session_id = ?", h.id).Scan(&last)
	return max(last.Int64, h.cutSeq) + 1, err
}
