package proxy

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/metrics"
	"github.com/reprise-proxy/reprise/prompt/budget"
	"github.com/reprise-proxy/reprise/prompt/prefix"
	"github.com/reprise-proxy/reprise/proxy/internal/failure"
	"github.com/reprise-proxy/reprise/session"
)

const maxLoggedName = 100

// Report says what became of a request. Every metric and log line of the client
// port is written in this file, most of them from a Report.
type Report struct {
	ID       string
	Time     time.Time
	Duration time.Duration
	Status   int
	API      string
	Tenant   string
	Model    string
	// NoStore says that the client wants none of the request's text kept.
	NoStore bool

	// Query is nil for a request that was not looked up.
	Query *cache.Query
	cache.Decision
	// Fitted is nil unless a budget applied.
	Fitted *budget.Result
	// Fresh is the provider's answer. For embeddings it has only Usage.
	Fresh *llm.Answer
	Storage
	// Failure is why the request got no answer, for the log.
	Failure error

	started time.Time
}

func newReport(r *request) *Report {
	return &Report{ID: r.id, Time: r.arrived, API: r.api, Tenant: r.caller.Tenant, Decision: cache.Decision{Outcome: cache.Rejected}, started: time.Now()}
}

// record completes the report and hands it to all who watch. It also runs when
// a broken reply is aborted.
func (p *Proxy) record(w *client, report *Report) {
	report.Duration, report.Status = time.Since(report.started), w.status
	report.Model = report.Model[:min(len(report.Model), maxLoggedName)]
	if report.Fitted != nil {
		report.Failure = report.Fitted.SummaryError
	}
	if e := w.failure; e != nil {
		if report.Failure = cmp.Or(e.Cause, report.Failure); !e.Unanswered && !w.broken {
			report.Decision = cache.Decision{Outcome: cache.Rejected, Reason: cache.Reason(e.Code)}
		}
		if e.Code == failure.SessionsDown {
			p.Metrics.DependencyFailed(metrics.SessionStore)
		}
	}
	report.Reason = cmp.Or(report.Reason, metrics.NoReason)

	p.count(report)
	p.post(report)
	p.log(w, report)
	annotateSpan(w.ctx, report)
	if p.Observe != nil {
		p.Observe(report)
	}
}

func (p *Proxy) count(r *Report) {
	p.Metrics.Request(r.Outcome, string(r.Reason), r.Duration)
	if r.Match.Candidate != nil {
		p.Metrics.Similarity(r.Match.Similarity, r.Outcome == cache.Semantic || r.Shadowed())
	}
	if r.Shadowed() {
		p.Metrics.ShadowHit(r.HeldBackAs)
	}
	if r.Fitted != nil {
		p.Metrics.Fitted(r.Fitted.Kept, r.Fitted.Trimmed)
	}
	if r.Unstored != "" {
		p.Metrics.Unstored(string(r.Unstored))
	}
}

// post enters what the request cost and saved in the ledger.
func (p *Proxy) post(r *Report) {
	ledger := p.Metrics.Ledger
	if r.Fresh != nil {
		ledger.Forwarded(r.Model, r.Fresh.Usage)
	}
	switch {
	case r.Shadowed():
		ledger.WouldHit(r.Model, r.Worth)
	case r.Outcome == cache.Exact, r.Outcome == cache.Semantic, r.Outcome == cache.Collapsed:
		ledger.Hit(r.Model, metrics.Cause(r.Outcome), r.Worth)
	case r.Reason == cache.Partial && r.Fresh != nil:
		ledger.Hit(r.Model, metrics.SavedExact, r.Worth)
	}
}

func (p *Proxy) log(w *client, r *Report) {
	if !p.Logger.Enabled(w.ctx, slog.LevelInfo) {
		return
	}
	// Logger.LogAttrs would walk the stack for a source line that is not shown.
	record := slog.NewRecord(r.Time, slog.LevelInfo, "request", 0)
	attrs := append(make([]slog.Attr, 0, 12),
		slog.String("id", r.ID), slog.String("api", r.API), slog.String("tenant", r.Tenant), slog.String("model", r.Model),
		slog.Int("status", r.Status), slog.String("outcome", string(r.Outcome)), slog.String("reason", string(r.Reason)),
		slog.Duration("duration", r.Duration))
	if r.Match.Candidate != nil {
		attrs = append(attrs, slog.String("similarity", formatSimilarity(r.Match.Similarity)))
	}
	if r.Unstored != "" {
		attrs = append(attrs, slog.String("unstored", string(r.Unstored)))
	}
	if w.upstreamID != "" {
		attrs = append(attrs, slog.String("upstream_id", w.upstreamID))
	}
	if r.Failure != nil {
		attrs = append(attrs, slog.String("error", r.Failure.Error()))
	}
	record.AddAttrs(attrs...)
	_ = p.Logger.Handler().Handle(w.ctx, record) // a log that cannot be written has nowhere to say so
}

// noteUpstream counts a call to the provider: its status, or else its error.
func (p *Proxy) noteUpstream(_ *request, status int, _ error) { p.Metrics.Upstream(status) }

func (p *Proxy) notePlan(plan prefix.Plan) {
	if plan.Moved {
		p.Metrics.Planned("moved")
	}
	if plan.Added {
		p.Metrics.Planned("added")
	}
}

func (p *Proxy) notePlanRefused() { p.Metrics.Planned("refused") }

// noteSummary counts a call for a summary, and its cost.
func (p *Proxy) noteSummary(_ *request, model string, usage llm.Usage, made bool) {
	p.Metrics.Summarized(made)
	if usage != (llm.Usage{}) {
		p.Metrics.Ledger.Cost(model, metrics.CostSummary, usage)
	}
}

func (p *Proxy) noteTurn(status session.Status) { p.Metrics.TurnEnded(string(status)) }

// noteSessionsFailed records a failure that the client does not hear of.
func (p *Proxy) noteSessionsFailed(r *request, err error) {
	p.Metrics.DependencyFailed(metrics.SessionStore)
	p.Logger.Warn("the session database failed", "id", r.id, "error", err)
}
