package session

import (
	"crypto/sha256"
	"encoding/json/v2"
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
	data, err := t.db.Unseal(h.cutState, h.id)
	if err != nil {
		return c, err
	}
	return c, json.Unmarshal(data, &c)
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
	return t.update(tx, "cut_policy = ?, cut_seq = ?, cut_state = ?", t.policy, t.cut.seq, tx.db.Seal(tx.db.Mask(state), t.session))
}
