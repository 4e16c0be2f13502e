package proxy

import (
	"context"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/prompt/prefix"
)

// usageRefusedFor is how long a model that refused to report usage is not asked.
const usageRefusedFor = 24 * time.Hour

// plan is a request with what Reprise changes in it for the provider.
type plan struct {
	original *llm.Request
	prefix.Plan
	// askUsage makes a stream report usage that the client did not ask for.
	askUsage bool
}

// plan puts static text first.
func (p *Proxy) plan(r *request, req *llm.Request) plan {
	planned := plan{original: req, Plan: prefix.Plan{Request: req}}
	// Under this beta, a refused request and its retry on another model must reach
	// the provider with the same prompt, which two plans need not have.
	mayBeRetried := strings.Contains(strings.Join(r.Header.Values("Anthropic-Beta"), ","), "fallback-credit")
	if r.upstream.Planner != nil && !mayBeRetried {
		planned.Plan = r.upstream.Planner.Plan(r.caller.Tenant, req)
	}
	planned.askUsage = req.Stream && !req.WantsUsage && r.upstream.AskUsage && !r.upstream.refusesUsage.holds(r.modelKey(req), p.Now())
	p.notePlan(planned.Plan)
	return planned
}

func (r *request) modelKey(req *llm.Request) cache.Key {
	return cache.Digest(r.caller.Tenant, req.Model)
}

var (
	blamesReasoning = regexp.MustCompile("signature|thinking")
	blamesUsage     = regexp.MustCompile("stream_options|include_usage")
)

// sendPlan sends the planned request. If the provider refuses it and Reprise
// may be the cause, it tries once more without what Reprise did.
func (p *Proxy) sendPlan(ctx context.Context, r *request, planned plan) (resp *http.Response, askedUsage bool, err error) {
	req := planned.original
	resp, err = p.send(ctx, r, encode(req, planned.Request, planned.askUsage))
	// Reasoning that was signed before Reprise came between is bound to the client's own layout.
	mayBeUnsigned := planned.Moved && req.SignedReasoning
	if err != nil || !isInvalidRequest(resp.StatusCode) || (!planned.Added && !planned.askUsage && !mayBeUnsigned) {
		return resp, planned.askUsage, err
	}

	refusal := peekError(resp)
	resp.Body.Close()
	plain, remember := planned.WithoutAdditions(), func() { r.upstream.Planner.Refused(r.caller.Tenant, req.Model) }
	switch {
	case mayBeUnsigned && (blamesReasoning.Match(refusal) || !planned.Added && !planned.askUsage):
		plain, remember = req, func() {}
	case planned.askUsage && (!planned.Added || blamesUsage.Match(refusal)):
		remember = func() { r.upstream.refusesUsage.set(r.modelKey(req), p.Now().Add(usageRefusedFor)) }
	}
	if resp, err = p.send(ctx, r, encode(req, plain, false)); err == nil && resp.StatusCode == http.StatusOK {
		p.notePlanRefused()
		remember()
	}
	return resp, false, err
}

func isInvalidRequest(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusUnprocessableEntity
}

// encode returns the planned request's body, or the original's if there is no
// change or it cannot be written.
func encode(original, planned *llm.Request, askUsage bool) []byte {
	if planned == original && !askUsage {
		return original.Body
	}
	edited := *planned
	edited.AskUsage = askUsage
	body, err := original.Format.Encode(&edited)
	if err != nil {
		return original.Body
	}
	return body
}
