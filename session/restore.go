package session

import (
	"errors"
	"slices"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/prompt/budget"
)

// restore sets Request to req with the whole conversation since the cut in
// place of its own messages.
func (t *Turn) restore(req *llm.Request, system []row) error {
	rows := slices.Concat(t.history, unmasked(t.input, req.Messages[len(req.Messages)-len(t.input):]))
	if len(t.input) == 0 && len(rows) > 0 && isAnswer(rows[len(rows)-1]) {
		return &InputError{"no_message", "the request has no new message, and the session's last one is answered"}
	}
	if err := checkPairs(rows, min(len(t.history), len(rows)-1), true); err != nil {
		return err
	}
	if rows = withoutUnpaired(rows); len(rows) == 0 {
		return &InputError{"no_message", "the request has no new message, and the session has none to answer"}
	}
	if !req.SignedReasoning {
		// Reasoning that is not signed holds under any prefix, and some providers
		// need it back. Whether the history's is signed shows once it is in place.
		stale := func(r row) bool { return r.seq < t.reasoningFrom && r.Has(llm.Reasoning) }
		if err := t.assemble(req, system, rows, 0); err != nil || !t.Request.SignedReasoning || !slices.ContainsFunc(rows, stale) {
			return err
		}
	}
	return t.assemble(req, system, rows, t.reasoningFrom)
}

// assemble sets Request and seqs. Rows before reasoningFrom lose their reasoning.
func (t *Turn) assemble(req *llm.Request, system, rows []row, reasoningFrom int64) error {
	messages, err := t.adopt(system)
	if err != nil {
		return err
	}
	var seqs []int64
	for len(rows) > 0 {
		// A format may merge or split the messages of a turn, but not turns.
		n, stale := 1, rows[0].seq < reasoningFrom
		for n < len(rows) && rows[n].format == rows[0].format && !budget.OpensTurn(rows[n].Message) && (rows[n].seq < reasoningFrom) == stale {
			n++
		}
		adopted, err := t.adopt(rows[:n])
		if err != nil {
			return err
		}
		if stale {
			adopted = budget.WithoutReasoning(adopted)
		}
		for range adopted {
			seqs = append(seqs, rows[0].seq)
		}
		messages, rows = append(messages, adopted...), rows[n:]
	}

	// Parsing the whole again gives the very request that a client without a
	// session would have sent.
	whole := *req
	whole.Messages = messages
	if t.Request, err = whole.Reparse(); err != nil {
		return inputError(err)
	}
	// A format may have moved the first of them into its system prompt.
	t.seqs = seqs[max(len(seqs)-len(t.Request.Messages), 0):]
	return nil
}

// adopt returns rows of one format as messages of the turn's.
func (t *Turn) adopt(rows []row) ([]llm.Message, error) {
	messages := make([]llm.Message, len(rows))
	for i, r := range rows {
		messages[i] = r.Message
	}
	if len(rows) == 0 || rows[0].format == t.format.Name() {
		return messages, nil
	}
	adopted, err := t.format.Adopt(messages)
	return adopted, inputError(err)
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
