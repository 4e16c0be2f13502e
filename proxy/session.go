package proxy

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/internal/seal"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/metrics"
	"github.com/reprise-proxy/reprise/session"
)

const sessionHeader = "Reprise-Session"

func (x *exchange) owner() session.Owner { return session.Owner{Tenant: x.Tenant, User: x.req.User} }

// restore makes x.req all that the client meant. If it returns false, it has
// answered.
func (x *exchange) restore() bool {
	ids, inSession := x.r.Header[sessionHeader]
	if !x.readBudget(inSession) || inSession && !x.checkOneHistory() || !x.resolveOwnIDs() {
		return false
	}
	if !inSession {
		return true
	}
	ref := session.Ref{Owner: x.owner(), ID: strings.Join(ids, ",")}
	turn, err := x.Sessions.Begin(x.r.Context(), ref, x.req, session.TurnOptions{Key: x.idempotencyKey(), Policy: x.limits.Policy()})
	switch {
	case err != nil:
		x.failSession(err)
	case turn.Replay != nil:
		x.repeatTurn(turn.Replay)
	default:
		x.turn, x.req = turn, turn.Request
	}
	return x.turn != nil
}

func (x *exchange) idempotencyKey() string { return x.r.Header.Get("Idempotency-Key") }

// checkOneHistory refuses a turn that the provider would keep, or answer later.
func (x *exchange) checkOneHistory() bool {
	if !x.isResponses() {
		return true
	}
	for _, field := range []string{"previous_response_id", "conversation", "background"} {
		if value := gjson.GetBytes(x.req.Body, field); value.Type != gjson.Null && value.Type != gjson.False {
			x.reject(http.StatusBadRequest, "conflicting_history", sessionHeader+" cannot be combined with "+field+".")
			return false
		}
	}
	return true
}

// repeatTurn answers the retry of a turn that is complete.
func (x *exchange) repeatTurn(body []byte) {
	if !x.authorise() {
		return
	}
	x.Outcome, x.Reason = metrics.Local, "repeated_turn"
	x.w.Header().Set(cacheStatus, cacheName+"; hit; detail="+x.Reason)
	x.replyAnswer(body, x.req.Stream, x.req.WantsUsage)
}

// replyAnswer sends an llm.Answer's Body as it is.
func (x *exchange) replyAnswer(body []byte, stream, withUsage bool) {
	if !stream {
		x.reply(http.StatusOK, jsonType, body)
	} else if events, err := x.format.AppendStream(nil, body, withUsage); err != nil {
		x.failSession(err)
	} else {
		x.reply(http.StatusOK, streamType, events)
	}
}

// newQuery keys all that the client meant, although x.req may lack the start of
// a session that has been cut.
func (x *exchange) newQuery() *cache.Query {
	scope, req := x.chatScope(), x.req
	// A session that is never cut shares its answers with clients that have none.
	if x.turn != nil && (x.limits.History > 0 || x.limits.Messages > 0 || x.turn.From.Messages > 0) {
		var history []byte
		if req, history = x.turn.Condensed(); history != nil {
			scope.Shaping += "\n" + string(history)
		}
	}
	query := x.Cache.NewQuery(scope, req)
	query.Request, query.Partial = x.req, x.turn != nil && x.turn.From.Messages > 0
	return query
}

func (x *exchange) clientGone() bool { return x.r.Context().Err() != nil }

var errUnsaved = errors.New("the provider's answer is too large or cannot be read, so the session cannot keep it")

// saveTurn commits the turn, if there is one, with an answer that may be nil.
func (x *exchange) saveTurn(answer *llm.Answer) error {
	switch {
	case x.turn == nil:
		return nil
	case x.clientGone():
		// The client never had this answer, and may well send its message again.
		x.endTurn(statusClientGone)
		return nil
	case answer == nil:
		return errUnsaved
	}
	if err := x.turn.Commit(x.r.Context(), x.portable(answer)); err != nil {
		return err
	}
	x.turn = nil
	x.Metrics.TurnEnded(string(session.Complete))
	return nil
}

// commit saves an answer before any of it is sent. If it returns false, it has
// sent an error in its place.
func (x *exchange) commit(answer *llm.Answer) bool {
	err := x.saveTurn(answer)
	if err != nil {
		x.failSession(err)
	}
	return err == nil
}

// commitStream saves a stream's answer before its last event is sent, or makes
// the stream fail.
func (x *exchange) commitStream() {
	err := x.saveTurn(x.Fresh)
	if err == nil {
		return
	}
	status, _, message := x.describeSessionError(err)
	x.endTurn(status)
	x.write(append([]byte("\n\n"), x.format.StreamError(message)...))
	x.flush()
	x.abort(err)
}

// endTurn ends a turn that got no answer. It comes before the client hears so,
// which lets a retry find the session free.
func (x *exchange) endTurn(status int) {
	if x.turn == nil {
		return
	}
	var err error
	if x.mayKeepMessage(status) {
		outcome := x.unansweredAs(status)
		err = x.turn.End(x.r.Context(), outcome)
		x.Metrics.TurnEnded(string(outcome))
	} else {
		err = x.turn.Discard(x.r.Context())
		x.Metrics.TurnEnded(metrics.TurnDiscarded)
	}
	if err != nil && !errors.Is(err, session.ErrLost) {
		// The next turn finds this one pending, and aborts it.
		x.failure = cmp.Or(x.failure, err)
		x.Metrics.DependencyFailed(metrics.SessionStore)
	}
	x.turn = nil
}

// mayKeepMessage is false for a caller whose key does not work.
func (x *exchange) mayKeepMessage(status int) bool {
	if status == http.StatusUnauthorized || x.caller.keyHeader == "" && x.Cache.Refused(context.WithoutCancel(x.r.Context()), x.caller.credential) {
		return false
	}
	// Or anyone could fill the database without the provider seeing their key.
	unseen := x.Outcome == metrics.Rejected && status == http.StatusBadRequest || x.controls.onlyIfCached
	return !unseen || x.trusted()
}

func (x *exchange) unansweredAs(status int) session.Status {
	switch {
	case isRefusal(status), status == http.StatusRequestEntityTooLarge, status == http.StatusForbidden, status == http.StatusNotFound:
		return session.Rejected
	case x.clientGone(), x.controls.onlyIfCached:
		return session.Aborted
	}
	return session.Unanswered
}

// failSession answers with an error of the session store's.
func (x *exchange) failSession(err error) {
	status, code, message := x.describeSessionError(err)
	if status == http.StatusConflict || status == http.StatusServiceUnavailable {
		x.w.Header().Set("Retry-After", "1")
	}
	x.reject(status, code, message)
}

func (x *exchange) describeSessionError(err error) (status int, code, message string) {
	if input, ok := errors.AsType[*session.InputError](err); ok {
		return http.StatusBadRequest, input.Code, sentence(input)
	}
	if errors.Is(err, session.ErrBusy) || errors.Is(err, session.ErrLost) {
		return http.StatusConflict, "session_busy", sentence(err)
	}
	if x.failure = err; errors.Is(err, errUnsaved) {
		return http.StatusBadGateway, "answer_not_saved", sentence(err)
	}
	x.Metrics.DependencyFailed(metrics.SessionStore)
	message = "The session database cannot be used; Reprise's log says why."
	if errors.Is(err, seal.ErrWrongKey) {
		message = sentence(seal.ErrWrongKey)
	}
	return http.StatusServiceUnavailable, "session_store_down", message
}

func sentence(err error) string {
	text := err.Error()
	return strings.ToUpper(text[:1]) + text[1:] + "."
}

// mustRead refuses a request that would lose its meaning if it were forwarded
// unread, for the given reason.
func (x *exchange) mustRead(reason string) bool {
	_, inSession := x.r.Header[sessionHeader]
	if x.API != ownAPI && (!inSession || x.API == embeddingsAPI) {
		return false
	}
	if reason == "overload" {
		x.w.Header().Set("Retry-After", "1")
		x.reject(http.StatusServiceUnavailable, reason, "Reprise holds REPRISE_MAX_BUFFERED of request bodies already.")
	} else {
		x.reject(http.StatusUnsupportedMediaType, reason, "A request with "+sessionHeader+" cannot have a Content-Encoding.")
	}
	return true
}
