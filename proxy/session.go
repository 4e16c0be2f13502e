package proxy

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/metrics"
	"github.com/reprise-proxy/reprise/prompt/budget"
	"github.com/reprise-proxy/reprise/proxy/internal/failure"
	"github.com/reprise-proxy/reprise/session"
)

const sessionHeader = "Reprise-Session"

// conversation is all that a client meant by its request.
type conversation struct {
	// request has its session's history, and names no id of Reprise's own.
	request *llm.Request
	// limits is nil unless a budget or a session applies.
	limits *budget.Limits
	// turn is nil outside a session.
	turn *session.Turn
	// repeated, if set, is the answer that this very turn has had already.
	repeated []byte
}

func (r *request) owner(req *llm.Request) session.Owner {
	return session.Owner{Tenant: r.caller.Tenant, User: req.User}
}

// restore puts stored history into the request, and opens its session's turn.
func (p *Proxy) restore(r *request, req *llm.Request) (conv *conversation, err error) {
	conv = &conversation{}
	if conv.limits, err = p.limits(r, req); err != nil {
		return nil, err
	}
	if err := r.checkOneHistory(req); err != nil {
		return nil, err
	}
	if conv.request, err = p.resolveOwnIDs(r, req); err != nil || !r.inSession() {
		return conv, err
	}
	ref := session.Ref{Owner: r.owner(req), ID: strings.Join(r.Header[sessionHeader], ",")}
	turn, err := p.Sessions.Begin(r.Context(), ref, conv.request, session.TurnOptions{Key: r.Header.Get("Idempotency-Key"), Policy: conv.limits.Policy()})
	if err != nil {
		return nil, err
	}
	if conv.repeated = turn.Replay; conv.repeated == nil {
		conv.turn, conv.request = turn, turn.Request
	}
	return conv, nil
}

// setRestoredHeader lets a client see that a session has lost its history, as it
// does under a new key.
func (conv *conversation) setRestoredHeader(header http.Header) {
	if conv.turn != nil {
		header.Set("Reprise-Restored", strconv.Itoa(conv.turn.Restored))
	}
}

var providerHistoryFields = map[string][]string{
	"responses": {"previous_response_id", "conversation", "background"},
	"anthropic": {"thread"},
}

// checkOneHistory refuses a turn that the provider would keep, or answer later.
func (r *request) checkOneHistory(req *llm.Request) error {
	if !r.inSession() {
		return nil
	}
	for _, field := range providerHistoryFields[r.format.Name()] {
		if value := gjson.GetBytes(req.Body, field); value.Type != gjson.Null && value.Type != gjson.False {
			return failure.New(http.StatusBadRequest, "conflicting_history", sessionHeader+" cannot be combined with "+field+".")
		}
	}
	return nil
}

// repeatTurn answers the retry of a turn that is complete.
func (p *Proxy) repeatTurn(w *client, r *request, report *Report, conv *conversation) {
	body, err := conv.repeated, p.authorise(r, r.URL.RawQuery)
	if err == nil && conv.request.Stream {
		body, err = r.format.AppendStream(nil, body, conv.request.WantsUsage)
	}
	if err != nil {
		w.fail(err)
		return
	}
	report.Outcome, report.Reason = cache.Local, "repeated_turn"
	w.Header().Set(cacheStatus, cacheName+"; hit; detail="+string(report.Reason))
	w.whole(http.StatusOK, conv.request.Stream, body)
}

var errUnsaved = failure.New(http.StatusBadGateway, "answer_not_saved",
	"The provider's answer is too large or cannot be read, so the session cannot keep it.")

// saveTurn ends the session's turn, with the reply's answer if it has one. An
// answer that cannot be saved is replaced by an error. This comes before the
// client hears the end, so that its next request finds the session free.
func (p *Proxy) saveTurn(r *request, conv *conversation, out reply) reply {
	if conv.turn == nil {
		return out
	}
	ctx := context.WithoutCancel(r.Context())
	if out.reaches(r) {
		err := error(errUnsaved)
		if out.answer != nil {
			err = conv.turn.Commit(ctx, portable(r.format, out.answer))
		}
		if err == nil {
			p.noteTurn(session.Complete)
			return out
		}
		out = reply{status: out.status, err: err}
	}

	var err error
	if p.mayKeepMessage(ctx, r, out) {
		status := unansweredAs(r, out)
		err = conv.turn.End(ctx, status)
		p.noteTurn(status)
	} else {
		err = conv.turn.Discard(ctx)
		p.noteTurn(metrics.TurnDiscarded)
	}
	if err != nil && !errors.Is(err, session.ErrLost) {
		p.noteSessionsFailed(r, err) // the next turn finds this one pending, and aborts it
	}
	return out
}

// abandon frees a session whose turn a panic has left open.
func (conv *conversation) abandon(ctx context.Context) {
	if conv.turn != nil {
		_ = conv.turn.End(ctx, session.Aborted) // does nothing to a turn that has ended
	}
}

// mayKeepMessage is false for a caller whose key does not work. A key that the
// provider had no chance to refuse must be trusted already, or anyone could fill
// the database.
func (p *Proxy) mayKeepMessage(ctx context.Context, r *request, out reply) bool {
	if out.status == http.StatusUnauthorized || p.trust.Refused(ctx, r.credential()) {
		return false
	}
	unseen := out.status == 0 && (r.gone() || r.controls.OnlyIfCached || !failure.From(out.err).Unanswered)
	return (!unseen && !out.refusesKey) || p.trust.Trusted(ctx, r.credential())
}

// unansweredAs says how a turn without an answer has ended.
func unansweredAs(r *request, out reply) session.Status {
	status := out.status
	if out.err != nil {
		status = failure.From(out.err).Status
	}
	switch {
	case isInvalidRequest(status), status == http.StatusRequestEntityTooLarge, status == http.StatusForbidden, status == http.StatusNotFound:
		return session.Rejected
	case r.gone(), r.controls.OnlyIfCached:
		return session.Aborted
	}
	return session.Unanswered
}
