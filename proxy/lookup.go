package proxy

import (
	"net/http"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/proxy/internal/failure"
	"github.com/reprise-proxy/reprise/tenant"
)

func (r *request) parse() (*llm.Request, error) {
	parsed, err := r.format.Parse(r.content.bytes)
	if err != nil {
		return nil, failure.New(http.StatusBadRequest, "invalid_json", err.Error())
	}
	return parsed, nil
}

// policy returns what the client and the settings allow the cache to do. The
// chat request is nil for embeddings.
func (p *Proxy) policy(r *request, req *llm.Request) cache.Policy {
	policy := r.controls.Policy
	policy.StaleIfError = max(policy.StaleIfError, p.StaleIfError)
	policy.Barred = func() cache.Reason {
		switch {
		case !p.trust.Trusted(r.Context(), r.credential()):
			return cache.Unverified
		case !r.originKnown:
			return cache.OriginUnverified
		case req != nil && req.Retained && policy.NoStore:
			return cache.IDNotStored
		case req != nil && req.Retained && p.SessionHealth() != nil:
			return cache.SessionsDown // the hit's id could not be kept
		}
		return ""
	}
	return policy
}

// lookUp decides what becomes of a chat request, and changes nothing. The query
// is nil for a request that is passed.
func (p *Proxy) lookUp(r *request, conv *conversation, policy cache.Policy) (*cache.Query, cache.Decision) {
	if reason := r.whyPassed(conv.request); reason != "" {
		return nil, cache.Decision{Outcome: cache.Pass, Reason: reason}
	}
	q := p.query(r, conv)
	if user, ok := r.mayRegenerate(conv.request); ok {
		policy.Regenerates = func() bool { return p.repeats.Is(r.Context(), user, q.Key) }
	}
	return q, p.Cache.Lookup(r.Context(), q, policy)
}

func (r *request) whyPassed(req *llm.Request) cache.Reason {
	switch {
	case req.Uncacheable != "":
		return cache.Reason(req.Uncacheable)
	case req.PreviousResponse != "":
		return cache.PreviousResponse
	case r.controls.NoCache && r.controls.NoStore:
		return cache.NoStore
	}
	return ""
}

// query keys all that the client meant, although the request may lack the start
// of a session that has been cut.
func (p *Proxy) query(r *request, conv *conversation) *cache.Query {
	scope, req, turn := r.scope(), conv.request, conv.turn
	cut := turn != nil && turn.From.Messages > 0
	// A session that is never cut shares its answers with clients that have none.
	if cut || turn != nil && (conv.limits.History > 0 || conv.limits.Messages > 0) {
		var history []byte
		if req, history = turn.Condensed(); history != nil {
			scope.Shaping += "\n" + string(history)
		}
	}
	q := p.Cache.NewQuery(scope, req)
	q.Request, q.Partial = conv.request, cut
	return q
}

// mayRegenerate finds a request that a chat's "Regenerate" button could send:
// streamed, from a named end user, and not at temperature 0.
func (r *request) mayRegenerate(req *llm.Request) (tenant.EndUser, bool) {
	return tenant.EndUser{Tenant: r.caller.Tenant, Name: req.User}, req.Stream && req.User != "" && !req.Greedy
}

// noteAnswered lets the end user's next request be recognised as a repeat.
func (p *Proxy) noteAnswered(r *request, conv *conversation, q *cache.Query, out reply) {
	if user, ok := r.mayRegenerate(conv.request); ok && q != nil && out.reaches(r) {
		p.repeats.Answered(r.Context(), user, q.Key)
	}
}

// notCached is the reply to a client that wanted a stored answer or none.
func (p *Proxy) notCached(r *request, d cache.Decision) reply {
	message := "No stored answer fits, and the request says only-if-cached."
	if !p.trust.Trusted(r.Context(), r.credential()) { // such a key must not learn what is stored
		message = "The request says only-if-cached, and its key is unverified (" + string(cache.Unverified) +
			"): the provider has not accepted it within the last hour. Send one request without only-if-cached."
	} else if d.Barred {
		message = "The request says only-if-cached, and cannot be served (" + string(d.Reason) + "). " + d.Reason.Advice().Explanation
	}
	return reply{
		header: http.Header{"X-Should-Retry": {"false"}},
		err:    &failure.Error{Status: http.StatusGatewayTimeout, Code: "not_cached", Message: message, Unanswered: true},
	}
}
