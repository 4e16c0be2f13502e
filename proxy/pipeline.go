package proxy

import (
	"context"
	"net/http"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/metrics"
)

// Why a request was a miss before the semantic tier had a say.
const (
	reasonNoCache      = "no_cache"
	reasonTooOld       = string(cache.TooOld)
	reasonExpired      = "expired"
	reasonUnverified   = "credential_unverified"
	reasonPartial      = "partial"
	reasonShadow       = "shadow"
	reasonUnreadable   = "unreadable_entry"
	reasonSessionsDown = "session_store_down"
)

// serveChat is the pipeline of every chat API. A step that refuses or serves
// the request has written the reply.
func (x *exchange) serveChat() {
	if !x.readControls() || !x.readBody() || !x.parse() || !x.restore() {
		return
	}
	if reason := x.uncacheable(); reason != "" {
		x.Outcome, x.Reason = metrics.Pass, reason
		x.forward(x.r.Context())
		return
	}

	x.Outcome, x.Query = metrics.Miss, x.newQuery()
	x.answer(x.serveExact, x.serveSimilar, x.forward)
}

// answer tries each way to answer a cacheable request, the cheapest first.
func (x *exchange) answer(serveStored func(metrics.Outcome) bool, serveSimilar func() bool, forward func(context.Context)) {
	if serveStored(metrics.Exact) {
		return
	}
	ctx, land, served := x.collapse(serveStored)
	defer land()
	if served || serveSimilar() {
		return
	}
	release, served := x.awaitReplicas(ctx, serveStored)
	defer release()
	if !served {
		x.Cache.BeginFetch(ctx, x.Query)
		forward(ctx)
	}
}

func (x *exchange) parse() bool {
	var err error
	if x.req, err = x.format.Parse(x.body.bytes); err != nil {
		x.reject(http.StatusBadRequest, "invalid_json", err.Error())
		return false
	}
	x.Model = x.req.Model
	return true
}

// uncacheable returns why the request must be passed, or "".
func (x *exchange) uncacheable() string {
	switch {
	case x.req.Uncacheable != "":
		return x.req.Uncacheable
	case x.req.PreviousResponse != "":
		return "previous_response"
	case x.controls.noCache && x.controls.noStore:
		return "no_store"
	}
	return ""
}

// serveExact serves the answer to this very request, if there is one. If
// there is one that may not be served, it leaves the reason.
func (x *exchange) serveExact(as metrics.Outcome) bool {
	entry := x.Cache.Exact(x.r.Context(), x.Query)
	now := x.Now()
	switch {
	case x.controls.noCache:
		x.Reason = reasonNoCache
	case entry == nil:
	case !x.controls.limits.Allow(entry, now):
		if x.Reason = reasonTooOld; !now.Before(entry.Expires) {
			x.Reason = reasonExpired
		}
		if grace := max(x.controls.staleIfError, x.StaleIfError); grace > 0 && now.Before(entry.Expires.Add(grace)) && !x.Shadow {
			x.standby = entry
		}
	default:
		return x.offer(entry, as)
	}
	return false
}

// serveSimilar serves the answer to a rewording, if there is one.
func (x *exchange) serveSimilar() bool {
	if x.Reason != "" {
		return false // the request has an entry of its own, which is due for renewal
	}
	ctx := x.r.Context()
	x.Match = x.Cache.Similar(ctx, x.Query, x.controls.limits)
	if x.Match.Serve && !x.Shadow && x.trusted() {
		x.Match = x.Cache.Review(ctx, x.Query, x.Match, !x.controls.onlyIfCached)
	}
	if x.Match.Candidate != nil {
		x.Metrics.Similarity(x.Match.Similarity, x.Match.Serve)
	}
	x.Reason = string(x.Match.Reason)
	if x.Match.Reason == cache.Audit {
		x.HeldBack, x.HeldBackAs, x.standby = x.Match.Candidate, metrics.Semantic, x.Match.Candidate
	}
	return x.Match.Serve && x.offer(x.Match.Candidate, metrics.Semantic)
}

// offer serves an entry that fits the request, if the caller may have it.
func (x *exchange) offer(entry *cache.Entry, as metrics.Outcome) bool {
	switch {
	case !x.trusted():
		x.Reason = reasonUnverified
	case x.Shadow:
		x.Reason, x.HeldBack, x.HeldBackAs = reasonShadow, entry, as
		x.Metrics.ShadowHit(as)
		x.Metrics.Ledger.WouldHit(x.Model, entry.Usage)
	default:
		return x.replay(entry, as)
	}
	return false
}

// mayForward answers for a client that wanted a stored answer or none.
func (x *exchange) mayForward() bool {
	if x.controls.onlyIfCached {
		x.w.Header().Set("X-Should-Retry", "false")
		x.replyError(http.StatusGatewayTimeout, "not_cached", "No stored answer fits, and the request says only-if-cached.")
	}
	return !x.controls.onlyIfCached
}
