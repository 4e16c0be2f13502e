package session

import (
	"crypto/sha256"
	"encoding/json/v2"
	"errors"
	"slices"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/prompt/budget"
)

// checkpoint stands for the messages before a session's cut, which are not read.
type checkpoint struct {
	Cut budget.Cut `json:"cut"`
	// Digest covers every one of them.
	Digest []byte `json:"digest"`
	seq    int64  // of the last
}

func (t tx) checkpoint(h header) (c checkpoint, err error) {
	data, err := t.unseal(h.cutState, h.id)
	if err != nil {
		return c, err
	}
	return c, json.Unmarshal(data, &c)
}

// restore sets Request to req with rows, the whole conversation since the cut,
// in place of its own messages.
func (t *Turn) restore(req *llm.Request, system, rows []row) error {
	rows = withoutUnpaired(rows)
	if len(rows) == 0 {
		return &InputError{"no_message", "the request has no new message, and the session has none to answer"}
	}
	messages, err := t.adopt(system)
	if err != nil {
		return err
	}
	for len(rows) > 0 {
		// A format may merge or split the messages of a turn, but not turns.
		n := 1
		for n < len(rows) && rows[n].format == rows[0].format && !budget.OpensTurn(rows[n].Message) &&
			(rows[n].seq < t.reasoningFrom) == (rows[0].seq < t.reasoningFrom) {
			n++
		}
		adopted, err := t.adopt(rows[:n])
		if err != nil {
			return err
		}
		for range adopted {
			t.seqs = append(t.seqs, rows[0].seq)
		}
		messages, rows = append(messages, adopted...), rows[n:]
	}

	// Parsing the whole again gives the very request that a client without a
	// session would have sent.
	whole := req.Clone()
	whole.Messages = messages
	body, err := t.format.Encode(whole)
	if err != nil {
		return inputError(err)
	}
	if t.Request, err = t.format.Parse(body); err != nil {
		return inputError(err)
	}
	// A format may have moved the first of them into its system prompt.
	t.seqs = t.seqs[max(len(t.seqs)-len(t.Request.Messages), 0):]
	return nil
}

// adopt returns rows of one format as messages of the turn's.
func (t *Turn) adopt(rows []row) ([]llm.Message, error) {
	messages := make([]llm.Message, len(rows))
	for i, r := range rows {
		messages[i] = r.Message
	}
	switch {
	case len(rows) == 0:
		return nil, nil
	case rows[0].format != t.format.Name():
		adopted, err := t.format.Adopt(messages)
		return adopted, inputError(err)
	case rows[0].seq < t.reasoningFrom:
		return budget.WithoutReasoning(messages), nil
	}
	return messages, nil
}

func inputError(err error) error {
	if convert, ok := errors.AsType[*llm.ConvertError](err); ok {
		return &InputError{"not_convertible", "the session cannot continue in this API: " + convert.Error()}
	}
	if syntax, ok := errors.AsType[*llm.SyntaxError](err); ok {
		return &InputError{"invalid_message", syntax.Error()}
	}
	return err
}

// digestTo covers the whole history up to a message, wherever the cut is.
func (t *Turn) digestTo(seq int64) []byte {
	digest, hash := slices.Clone(t.digest), sha256.New()
	for _, r := range t.history {
		if r.seq <= seq {
			hash.Reset()
			hash.Write(digest)
			hash.Write([]byte(r.format))
			hash.Write(r.Raw)
			digest = hash.Sum(digest[:0])
		}
	}
	return digest
}

// Condensed returns Request without its earlier turns, and a digest of the
// whole history. Unlike Request, the two say all that the client meant, and do
// not depend on how far the session has been cut. They are for cache keys.
func (t *Turn) Condensed() (req *llm.Request, history []byte) {
	start := 0
	for i, seq := range t.seqs {
		if seq <= t.first && seq != t.seqs[start] {
			start = i
		}
	}
	messages, condensed := t.Request.Messages, *t.Request
	system := len(messages) - len(t.seqs)
	condensed.Messages = slices.Concat(messages[:system], messages[system+start:])
	return &condensed, t.digestTo(t.first)
}

// SetCut records how far fitting Request has cut it, so that later turns read
// only the rest. remaining is the number of Request's messages after the cut.
// It is saved only if the turn's message stays in later prompts: one that was
// refused as too long must not cost the session its history.
func (t *Turn) SetCut(cut budget.Cut, remaining int) {
	if cut != t.From && remaining >= 1 && remaining <= len(t.seqs) {
		seq := t.seqs[len(t.seqs)-remaining] - 1
		t.cut = &checkpoint{cut, t.digestTo(seq), seq}
	}
}

func (t *Turn) saveCut(tx tx) error {
	state, err := json.Marshal(t.cut, lenient)
	if err != nil {
		return err
	}
	return t.update(tx, "cut_policy = ?, cut_seq = ?, cut_state = ?", t.policy, t.cut.seq, tx.seal(tx.mask(state), t.session))
}
