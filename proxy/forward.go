package proxy

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/responses"
	"github.com/reprise-proxy/reprise/metrics"
	"github.com/reprise-proxy/reprise/prompt/prefix"
)

const (
	// maxRefusal is how much of a provider's error is searched for its cause.
	maxRefusal = 8 << 10
	// usageRefusedFor is how long a model that refused to report usage is not asked.
	usageRefusedFor = 24 * time.Hour
)

// forward has the provider answer, and relays what it says.
func (x *exchange) forward(ctx context.Context) {
	if !x.mayForward() {
		return
	}
	if x.sent = x.fit(ctx); x.sent == nil {
		return
	}
	resp, askedUsage, err := x.fetch(ctx, x.sent)
	if err != nil {
		if !x.serveStandby(http.StatusBadGateway) {
			x.failUpstream(err)
		}
		return
	}
	defer resp.Body.Close()
	switch {
	case resp.StatusCode != http.StatusOK:
		if !x.serveStandby(resp.StatusCode) {
			x.relayUnread(resp, nil)
		}
	case strings.HasPrefix(resp.Header.Get("Content-Type"), streamType) || (x.req.Stream && !strings.Contains(resp.Header.Get("Content-Type"), "json")):
		x.relayStream(resp, askedUsage)
	default:
		x.relayBody(resp)
	}
}

// fetch sends the request static text first. If the provider refuses it and
// Reprise may be the cause, it tries once more without what Reprise did.
func (x *exchange) fetch(ctx context.Context, req *llm.Request) (resp *http.Response, askedUsage bool, err error) {
	plan := prefix.Plan{Request: req}
	if x.upstream.Planner != nil {
		plan = x.upstream.Planner.Plan(x.Tenant, req)
	}
	askUsage := req.Stream && !req.WantsUsage && x.upstream.AskUsage && !x.upstream.refusesUsage.holds(x.asker(), x.Now())

	if plan.Moved {
		x.Metrics.Planned("moved")
	}
	if plan.Added {
		x.Metrics.Planned("added")
	}
	resp, err = x.send(ctx, x.encode(req, plan.Request, askUsage))
	// Reasoning that was signed before Reprise came between is bound to the client's own layout.
	mayBeUnsigned := plan.Moved && req.SignedReasoning
	if err != nil || !isRefusal(resp.StatusCode) || (!plan.Added && !askUsage && !mayBeUnsigned) {
		return resp, askUsage, err
	}

	refusal, _, _ := readUpTo(resp, maxRefusal) // what could not be read names nothing
	resp.Body.Close()
	plain, learn := plan.WithoutAdditions(), func() { x.upstream.Planner.Refused(x.Tenant, req.Model) }
	switch text := string(refusal); {
	case mayBeUnsigned && (containsAny(text, "signature", "thinking") || !plan.Added && !askUsage):
		plain, learn = req, func() {}
	case askUsage && (!plan.Added || containsAny(text, "stream_options", "include_usage")):
		learn = func() { x.upstream.refusesUsage.set(x.asker(), x.Now().Add(usageRefusedFor)) }
	}
	if resp, err = x.send(ctx, x.encode(req, plain, false)); err == nil && resp.StatusCode == http.StatusOK {
		x.Metrics.Planned("refused")
		learn()
	}
	return resp, false, err
}

func (x *exchange) asker() cache.Key { return cache.Digest(x.Tenant, x.req.Model) }

func isRefusal(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusUnprocessableEntity
}

// encode returns the planned request's body, or the original's if there is no
// change or it cannot be written.
func (x *exchange) encode(original, planned *llm.Request, askUsage bool) []byte {
	if planned == original && !askUsage {
		return original.Body
	}
	edited := *planned
	edited.AskUsage = askUsage
	body, err := x.format.Encode(&edited)
	if err != nil {
		return original.Body
	}
	return body
}

// serveStandby serves a stored answer in place of a provider that is down.
func (x *exchange) serveStandby(status int) bool {
	audit := x.HeldBack != nil
	// An audit must not fail a request that the cache could have answered.
	down := status >= http.StatusInternalServerError || (audit && status == http.StatusTooManyRequests)
	if !down || x.standby == nil || x.r.Context().Err() != nil || !x.trusted() {
		return false
	}
	// A purge may have removed it while the provider was being waited for.
	entry, err := x.Cache.Find(x.r.Context(), x.Tenant, x.standby.Key)
	if err != nil || !entry.Created.Equal(x.standby.Created) {
		return false
	}
	x.Status, x.HeldBack = status, nil
	if audit {
		return x.replay(entry, metrics.Semantic)
	}
	return x.replay(entry, metrics.Stale)
}

// conclude does what must be done with the provider's answer before the
// client has its last byte, so that the client's next request finds it.
func (x *exchange) conclude(answer *llm.Answer) {
	ctx := x.r.Context()
	if x.isResponses() && responses.CutOff(x.sent, answer) {
		answer.Unstorable = "length"
	}
	x.Fresh = answer
	x.noteSuccess()
	x.Metrics.Ledger.Forwarded(x.Model, answer.Usage)
	if x.HeldBackAs == metrics.Semantic && answer.Unstorable == "" {
		x.Agreement, x.Verdict = x.Cache.Compare(ctx, x.Query, x.Match, answer)
	}
	if !x.mayStore() {
		return
	}
	if answer.Unstorable != "" {
		x.notStored(answer.Unstorable)
		return
	}
	if int64(len(answer.Body)) > x.MaxAnswer {
		x.notStored(unstoredTooLarge)
		return
	}
	var err error
	if x.Entry, err = x.Cache.Save(ctx, x.Query, answer, x.controls.ttl); err != nil {
		x.notStored(saveFailure(err))
	}
}

// mayStore is false for what shadow mode would have served, so that its cache
// grows as a serving one would.
func (x *exchange) mayStore() bool {
	return x.Query != nil && !x.controls.noStore && x.Reason != reasonShadow
}

const (
	unstoredTooLarge   = "too_large"
	unstoredIncomplete = llm.Incomplete
	unstoredPurged     = "purged"
)

func saveFailure(err error) string {
	switch {
	case errors.Is(err, cache.ErrPurged):
		return unstoredPurged
	case errors.Is(err, cache.ErrPinned):
		return "pinned"
	case errors.Is(err, cache.ErrTooLarge):
		return unstoredTooLarge
	}
	return string(cache.StoreDown)
}

func (x *exchange) notStored(reason string) {
	if !x.mayStore() {
		return
	}
	x.Unstored = reason
	x.Metrics.Unstored(reason)
	// The rest are accidents, and say nothing of the next answer.
	if reason != unstoredIncomplete && reason != unstoredPurged && reason != string(cache.StoreDown) {
		x.flights.futile.set(x.Query.Key, x.Now().Add(unstorableFor))
	}
}
