package session

import (
	"context"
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
	t := &Turn{store: s, ref: ref, format: req.Format, model: req.Model, policy: options.Policy, key: clientID(options.Key), masked: masked}
	t.system, t.input = splitSystem(rows)
	t.question = lastFingerprint(t.input)
	if err := t.claim(ctx); err != nil {
		return nil, err
	}
	if err := s.call(ctx, func(tx tx) error { return t.begin(tx, req) }); err != nil {
		t.release()
		return nil, err
	}
	if t.Replay != nil {
		t.release()
	} else {
		t.startRenewing()
	}
	return t, nil
}

func (t *Turn) begin(tx tx, req *llm.Request) error {
	h, err := tx.lock(t.ref)
	if err != nil {
		return err
	}
	t.session, t.reasoningFrom = h.id, h.reasoningFrom
	if err := t.findKey(tx, h); err != nil || t.Replay != nil {
		return err
	}
	if err := t.loadHistory(tx, h); err != nil {
		return err
	}
	if tx.heldElsewhere(h) && !t.retriesPending {
		return ErrBusy
	}
	system, err := t.loadSystem(tx, req)
	if err != nil {
		return err
	}
	if err := t.restore(req, system); err != nil {
		return err
	}
	if err := tx.takeLease(h, t.token); err != nil {
		return err
	}
	return tx.insert(t.session, t.input)
}

// loadHistory reads the history, leaves in the input only what is new, and
// numbers that.
func (t *Turn) loadHistory(tx tx, h header) error {
	rows, err := t.loadSinceCut(tx, h)
	if err != nil {
		return err
	}
	if rows, err = t.dropRetried(tx, rows); err != nil {
		return err
	}
	t.history = slices.DeleteFunc(inPrompt(rows), func(r row) bool { return t.replaceFrom > 0 && r.seq >= t.replaceFrom })
	t.Restored = t.From.Messages + len(t.history)
	t.input = t.input[overlap(t.history, t.input):]

	t.first = h.cutSeq + 1
	if len(rows) > 0 {
		t.first = max(t.first, rows[len(rows)-1].seq+1)
	}
	number(t.input, t.first, t.first, Pending, t.key)
	if t.after != h.cutSeq {
		// The old cut is void, and so is reasoning that was signed after it.
		t.cut, t.reasoningFrom = new(checkpoint), t.first
	}
	return nil
}

// loadSinceCut returns the rows after the session's cut, or all of them if the cut
// no longer holds. It takes from the input what the client has resent.
func (t *Turn) loadSinceCut(tx tx, h header) ([]row, error) {
	if h.cutPolicy == t.policy {
		t.after = h.cutSeq
	}
	from := t.after
	if slices.ContainsFunc(t.input, isAnswer) {
		from = 0 // what is resent may lie before the cut
	}
	rows, err := tx.load(t.session, "seq > ?", from)
	if err != nil {
		return nil, err
	}
	history := inPrompt(rows)
	kept, resent := align(history, t.input)
	t.input = t.input[resent:]
	if kept < len(history) {
		t.replaceFrom = history[kept].seq
		if kept == 0 || history[kept-1].seq <= t.after {
			t.after = 0
		}
	}
	if t.after == 0 {
		return rows, nil
	}
	c, err := tx.checkpoint(h)
	t.From, t.digest = c.Cut, c.Digest
	return slices.DeleteFunc(rows, func(r row) bool { return r.seq <= t.after }), err
}

// loadSystem returns the request's system prompt as it came, or else the stored one.
func (t *Turn) loadSystem(tx tx, req *llm.Request) ([]row, error) {
	stored, err := tx.load(t.session, "seq < 0")
	if err != nil || len(t.system) == 0 {
		return stored, err
	}
	sent := unmasked(t.system, req.Messages[:len(t.system)])
	t.hadSystem = len(stored) > 0
	if sameRows(stored, t.system) {
		t.system = nil
	} else {
		t.reasoningFrom = t.first
	}
	return sent, nil
}

// unmasked returns rows with the messages that they were made from.
func unmasked(rows []row, messages []llm.Message) []row {
	rows = slices.Clone(rows)
	for i := range rows {
		rows[i].Message = messages[i]
	}
	return rows
}
