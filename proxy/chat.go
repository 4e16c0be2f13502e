package proxy

import (
	"github.com/reprise-proxy/reprise/cache"
)

// chat is the way of a request to any chat API, once its caller is identified:
//
//	parse → restore → look up → decision
//	  hit:           replay
//	  miss or pass:  collapse → fit → plan → forward → store
//	→ save the turn → send → record
//
// The end of a reply is held back until the answer is stored and the turn is
// saved, so that the client's next request finds both.
func (p *Proxy) chat(w *client, r *request, report *Report) {
	parsed, err := r.parse()
	if err != nil {
		w.fail(err)
		return
	}
	report.Model = parsed.Model
	conv, err := p.restore(r, parsed)
	if err != nil {
		w.fail(err)
		return
	}
	if conv.repeated != nil {
		p.repeatTurn(w, r, report, conv)
		return
	}
	defer conv.abandon(r.Context())
	conv.setRestoredHeader(w.Header())

	policy := p.policy(r, conv.request)
	q, d := p.lookUp(r, conv, policy)
	d = p.Cache.Act(r.Context(), q, d)
	shared, d := p.collapse(r, q, d, streamOf(r, conv.request, d), func() cache.Decision { return p.Cache.LookupExact(r.Context(), q, policy) })
	defer shared.close()

	var out reply
	if d.Entry != nil {
		out, d = p.replay(r, conv, q, d)
	}
	switch {
	case d.Entry != nil:
	case policy.OnlyIfCached:
		out = p.notCached(r, d)
	case shared.live != nil:
		out, d = p.follow(w, r, conv, q, shared.live)
	default:
		sent, fitted, err := p.fit(shared.ctx, r, conv)
		if err != nil {
			out = reply{err: err}
			break
		}
		setBudgetHeaders(w.Header(), fitted)
		relayed := p.relayTo(w, r, d)
		fetched := p.forward(relayed, r, shared, p.plan(r, sent), conv, q, d)
		defer fetched.close()
		report.Fitted, report.Fresh = fitted, fetched.answer
		out, report.Storage = p.store(r, q, d, sent, fetched)
		out, d = p.afterCheck(w, relayed, r, conv, q, d, out)
		out, d = p.fallBack(w, r, conv, q, policy, d, out)
	}
	shared.finish()

	out = p.saveTurn(r, conv, out)
	p.noteAnswered(r, conv, q, out)
	report.Query, report.Decision = q, d
	w.send(out)
}
