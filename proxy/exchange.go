package proxy

import (
	"cmp"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/metrics"
	"github.com/reprise-proxy/reprise/prompt/budget"
	"github.com/reprise-proxy/reprise/session"
)

const (
	jsonType   = "application/json"
	streamType = "text/event-stream"

	// statusClientGone is logged for a client that hung up before its reply.
	statusClientGone = 499
	maxLoggedName    = 100
)

// Report says what became of a request.
type Report struct {
	ID       string
	Time     time.Time
	Duration time.Duration
	Status   int
	API      string
	Tenant   string
	Model    string
	Outcome  metrics.Outcome
	// Reason is a word from a fixed set.
	Reason string
	// NoStore says that the client wants none of the request's text kept.
	NoStore bool

	// Query is nil for a request that was not looked up.
	Query *cache.Query
	Match cache.Match
	// Entry is the one that was served or stored.
	Entry *cache.Entry
	// Fresh is the provider's answer, and Unstored why it was not kept.
	Fresh    *llm.Answer
	Unstored string

	// HeldBack is the hit that an audit or shadow mode did not serve, and
	// HeldBackAs the outcome that it would have had.
	HeldBack   *cache.Entry
	HeldBackAs metrics.Outcome
	// Agreement and Verdict compare a semantic HeldBack with Fresh.
	Agreement float64
	Verdict   cache.Verdict
}

// exchange is one request and its reply.
type exchange struct {
	*Proxy
	Report
	w http.ResponseWriter
	r *http.Request

	started  time.Time
	format   llm.Format
	upstream *Upstream
	caller   caller
	controls controls
	body     body
	req      *llm.Request
	// turn is set while a session's turn is open, and limits if any budget applies.
	turn   *session.Turn
	limits *budget.Limits

	// sent is req as its budget let it be forwarded.
	sent *llm.Request
	// waited is set once the request is to queue behind no equal one any more.
	waited bool
	// standby is served if the provider fails.
	standby *cache.Entry
	// upstreamID is the provider's id for the request, and failure why it gave no answer.
	upstreamID string
	failure    error
}

func (p *Proxy) newExchange(w http.ResponseWriter, r *http.Request) *exchange {
	p.Metrics.InFlight.Inc()
	x := &exchange{Proxy: p, w: w, r: r, started: time.Now()}
	x.ID, x.Time, x.Outcome = requestID(r), p.Now(), metrics.Rejected
	x.API, x.format, x.upstream = p.route(r)
	w.Header()["Reprise-Request-Id"] = []string{x.ID}
	return x
}

// requestID keeps the client's own id, if it is plain enough for a log.
func requestID(r *http.Request) string {
	id := r.Header.Get("X-Request-Id")
	if id != "" && len(id) <= maxLoggedName && !strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return id
	}
	return strconv.FormatUint(rand.Uint64()|1<<63, 16)
}

// reply writes a whole response.
func (x *exchange) reply(status int, contentType string, body []byte) {
	header := x.w.Header()
	header["Content-Type"] = []string{contentType}
	header["Content-Length"] = []string{strconv.Itoa(len(body))} // also of a stream, which then takes fewer writes
	x.writeHeader(status)
	x.write(body)
}

func (x *exchange) writeHeader(status int) {
	if status != http.StatusOK {
		x.endTurn(status)
	}
	x.Status = status
	x.w.WriteHeader(status)
}

// write gives up on a client that has stopped reading. A failure ends the
// request's context, which is how the rest of the pipeline learns of it.
func (x *exchange) write(b []byte) {
	_ = http.NewResponseController(x.w).SetWriteDeadline(time.Now().Add(x.IdleTimeout))
	_, _ = x.w.Write(b)
}

// reject refuses a request, in its API's shape of error.
func (x *exchange) reject(status int, code, message string) {
	x.Outcome, x.Reason = metrics.Rejected, code
	x.replyError(status, code, message)
}

func (x *exchange) replyError(status int, code, message string) {
	x.reply(status, jsonType, x.format.Error(status, code, message))
}

// finish records the request. It also runs when a broken stream is aborted.
func (x *exchange) finish() {
	x.endTurn(x.Status)
	x.Duration = time.Since(x.started)
	x.Reason = cmp.Or(x.Reason, metrics.NoReason)
	x.Model = x.Model[:min(len(x.Model), maxLoggedName)]
	x.Metrics.Request(x.Outcome, x.Reason, x.Duration)
	x.log()
	x.annotateSpan()
	if x.Observe != nil {
		x.Observe(&x.Report)
	}
	x.releaseBody()
	x.Metrics.InFlight.Dec()
}

func (x *exchange) log() {
	ctx := x.r.Context()
	if !x.Logger.Enabled(ctx, slog.LevelInfo) {
		return
	}
	// Logger.LogAttrs would walk the stack for a source line that is not shown.
	record := slog.NewRecord(x.Time, slog.LevelInfo, "request", 0)
	attrs := append(make([]slog.Attr, 0, 12),
		slog.String("id", x.ID), slog.String("api", x.API), slog.String("tenant", x.Tenant), slog.String("model", x.Model),
		slog.Int("status", x.Status), slog.String("outcome", string(x.Outcome)), slog.String("reason", x.Reason),
		slog.Duration("duration", x.Duration))
	if x.Match.Candidate != nil {
		attrs = append(attrs, slog.String("similarity", formatSimilarity(x.Match.Similarity)))
	}
	if x.Unstored != "" {
		attrs = append(attrs, slog.String("unstored", x.Unstored))
	}
	if x.upstreamID != "" {
		attrs = append(attrs, slog.String("upstream_id", x.upstreamID))
	}
	if x.failure != nil {
		attrs = append(attrs, slog.String("error", x.failure.Error()))
	}
	record.AddAttrs(attrs...)
	_ = x.Logger.Handler().Handle(ctx, record) // a log that cannot be written has nowhere to say so
}
