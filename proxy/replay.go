package proxy

import (
	"errors"
	"net/http"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/session/responsestore"
)

// replay returns the decision's entry as a reply, in the shape that the request
// asks for. If the entry cannot be read, or its id cannot be kept, the decision
// becomes a miss.
func (p *Proxy) replay(r *request, conv *conversation, q *cache.Query, d cache.Decision) (reply, cache.Decision) {
	req := conv.request
	body, usage := answerBody(req, d.Entry)
	if d.Outcome == cache.Approved {
		d.Worth = usage
	}
	body, reason := p.renew(r, conv, body)
	if reason != "" {
		return reply{}, p.Cache.Withdraw(r.Context(), q, d, reason)
	}
	out := reply{status: http.StatusOK, body: body, hit: &hitLabel{decision: d, requestID: r.id, now: p.Now(), stream: req.Stream, named: true}}
	if conv.turn != nil {
		out.answer, _ = r.format.ParseAnswer(body) // saveTurn reports a nil one
	}
	if req.Stream {
		buffer := takeBuffer()
		events, err := r.format.AppendStream(buffer.bytes, body, req.WantsUsage)
		if err != nil {
			return reply{}, p.Cache.Withdraw(r.Context(), q, d, cache.Unreadable)
		}
		buffer.bytes, out.body, out.source = events, events, buffer
	}
	return out, d
}

// renew gives an entry's answer fresh ids. A hit that the client may fetch or
// continue by its id must be kept, or become a miss, which the provider keeps.
func (p *Proxy) renew(r *request, conv *conversation, stored []byte) ([]byte, cache.Reason) {
	body, err := r.format.Renew(stored, conv.request, p.Now())
	if err != nil {
		return nil, cache.Unreadable
	}
	if conv.request.Retained {
		err = p.Sessions.Responses.Keep(r.Context(), r.owner(conv.request), conv.request, body)
	}
	switch {
	case errors.Is(err, responsestore.ErrFull):
		return nil, cache.ResponseStoreFull
	case err != nil:
		p.noteSessionsFailed(r, err)
		return nil, cache.SessionsDown
	}
	return body, ""
}

// fallBack returns a stored answer in place of the reply of a provider that
// failed, if the decision allows one, and else the reply as it is.
func (p *Proxy) fallBack(w *client, r *request, conv *conversation, q *cache.Query, policy cache.Policy, d cache.Decision, out reply) (reply, cache.Decision) {
	status := out.status
	if out.err != nil {
		status = http.StatusBadGateway
	}
	down := status >= http.StatusInternalServerError
	if w.status != 0 || r.gone() || (!down && status != http.StatusTooManyRequests) {
		return out, d
	}
	if hit := p.Cache.Fallback(r.Context(), q, policy, d, down); hit.Entry != nil {
		if stored, hit := p.replay(r, conv, q, hit); hit.Entry != nil {
			stored.hit.providerStatus = status
			return stored, hit
		}
	}
	return out, d
}
