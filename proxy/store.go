package proxy

import (
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/responses"
)

// unstorableFor is how long equal requests are not collapsed after an answer to
// one could not be stored.
const unstorableFor = 2 * time.Minute

// Storage says what became of the provider's answer.
type Storage struct {
	// Stored is its entry, or else Unstored says why a miss has none.
	Stored   *cache.Entry
	Unstored cache.Reason
	// Comparison holds it against the decision's HeldBack.
	cache.Comparison
}

// store keeps the provider's answer, as far as the decision and the answer
// allow. sent is the request as its budget let it be forwarded.
func (p *Proxy) store(r *request, q *cache.Query, d cache.Decision, sent *llm.Request, out reply) (reply, Storage) {
	if out.answer != nil {
		// A 200 alone does not vouch for a key: some providers send their errors in one.
		p.trust.Accept(r.Context(), r.credential(), r.arrived)
	}
	if q == nil || (out.answer == nil && out.unread == "") {
		return out, Storage{}
	}
	var s Storage
	reason := out.unread
	if out.answer != nil {
		reason = p.whyUnstorable(sent, out.answer)
	}
	if reason == "" {
		s.Comparison = p.Cache.Compare(r.Context(), q, d, out.answer)
	}
	if !d.Store {
		return out, s
	}
	if reason == "" {
		var err error
		if s.Stored, err = p.Cache.Save(r.Context(), q, out.answer, r.controls.TTL); err == nil {
			markStored(out.header, d)
			out.header.Set(entryHeader, s.Stored.Key.String())
			return out, s
		}
		reason = cache.ReasonNotSaved(err)
	}
	s.Unstored = p.notStored(q, reason)
	return out, s
}

func (p *Proxy) whyUnstorable(sent *llm.Request, answer *llm.Answer) cache.Reason {
	switch {
	case answer.Unstorable != "":
		return cache.Reason(answer.Unstorable)
	case sent.Format == responses.Format{} && responses.CutOff(sent, answer):
		return cache.CutOff
	case int64(len(answer.Body)) > p.MaxAnswer:
		return cache.TooLarge
	case sent.CheckAnswer(answer) != nil:
		return cache.Unusable
	}
	return ""
}

// notStored spares equal requests the wait for an answer that would not be
// stored either.
func (p *Proxy) notStored(q *cache.Query, reason cache.Reason) cache.Reason {
	if !reason.IsAccident() {
		p.unstorable.set(q.Key, p.Now().Add(unstorableFor))
	}
	return reason
}
