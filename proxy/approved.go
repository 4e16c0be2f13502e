package proxy

import (
	"bytes"
	"net/http"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
)

// bytesPerToken is near enough for the saving of a prompt that nobody billed.
const bytesPerToken = 4

// answerBody returns an entry's answer in the request's format, and its usage.
// An FAQ's row has only a text, whatever the API.
func answerBody(req *llm.Request, e *cache.Entry) ([]byte, llm.Usage) {
	if e.Format != cache.FAQFormat {
		return e.Body, e.Usage
	}
	usage := llm.Usage{Input: len(req.Body) / bytesPerToken, Output: e.Usage.Output}
	return req.Format.TextAnswer(req.Model, e.Text, usage), usage
}

// heldReply keeps what would be relayed, for a request that is forwarded only to
// have its key or its origin checked before it gets an approved answer.
type heldReply struct {
	bytes.Buffer
	header http.Header
}

func (h *heldReply) Header() http.Header { return h.header }
func (h *heldReply) WriteHeader(int)     {}

// relayTo returns where the provider's reply is to be relayed as it comes.
func (p *Proxy) relayTo(w *client, r *request, d cache.Decision) *client {
	if d.Approved == nil || !d.Barred || r.originKnown && p.trust.Trusted(r.Context(), r.credential()) {
		return w
	}
	return &client{ResponseWriter: &heldReply{header: http.Header{}}, ctx: w.ctx, format: w.format}
}

// afterCheck returns the approved answer in place of a held reply that has
// passed the check, and else the whole of that reply.
func (p *Proxy) afterCheck(w, relayed *client, r *request, conv *conversation, q *cache.Query, d cache.Decision, out reply) (reply, cache.Decision) {
	held, ok := relayed.ResponseWriter.(*heldReply)
	if !ok {
		return out, d
	}
	w.cors, r.originKnown = p.grants.find(r, p.Now())
	if again := p.Cache.Lookup(r.Context(), q, p.policy(r, conv.request)); out.answer != nil && again.Entry != nil {
		if stored, hit := p.replay(r, conv, q, again); hit.Entry != nil {
			hit.Worth = llm.Usage{} // the call was paid for
			return stored, hit
		}
	}
	relayed.flush()
	out.body = append(held.Bytes(), out.body...)
	return out, d
}
