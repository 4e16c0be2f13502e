package proxy

import (
	"net/http"
	"strings"

	"github.com/reprise-proxy/reprise/cache"
)

// forward has the provider answer. It relays a stream up to its last event, and
// of any other reply only the white space that keeps a connection alive.
func (p *Proxy) forward(w *client, r *request, shared *sharedCall, planned plan, conv *conversation, q *cache.Query, d cache.Decision) reply {
	resp, askedUsage, err := p.sendPlan(shared.ctx, r, planned) //nolint:bodyclose // it is the reply's source
	if err != nil {
		return reply{err: upstreamFailure(err)}
	}
	header, contentType := relayedHeader(resp.Header, forwardStatus(d, false)), resp.Header.Get("Content-Type")
	var out reply
	switch {
	case resp.StatusCode != http.StatusOK:
		out = unreadReply(resp, header, nil)
		out.refusesKey = refusesCredential(resp)
	case strings.HasPrefix(contentType, streamType) || (conv.request.Stream && !strings.Contains(contentType, "json")):
		events := shared.publish(resp, askedUsage || conv.request.WantsUsage, r.arrived)
		if d.Store {
			header.Set(entryHeader, q.Key.String())
		}
		out = p.relayStream(w, header, events, streamOptions{hideUsage: askedUsage, assemble: q != nil || conv.turn != nil})
	default:
		if out = readReply(w, resp, header, p.MaxAnswer, shared); out.err == nil && out.rest == nil {
			if out.answer, err = r.format.ParseAnswer(out.body); err != nil {
				out.answer, out.unread = nil, cache.Incomplete
			}
		}
	}
	out.source = resp.Body
	return out
}
