package proxy

import (
	"cmp"
	"log/slog"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/models"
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
	Method   string
	// Path is without its query, which may hold a key.
	Path   string
	API    string
	Tenant string
	Model  string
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
	return &Report{
		ID: r.id, Time: r.arrived, Method: r.Method, Path: r.URL.Path, API: r.api, Tenant: r.caller.Tenant,
		Decision: cache.Decision{Outcome: cache.Rejected}, started: time.Now(),
	}
}

// record completes the report and hands it to all who watch. It also runs when
// a broken reply is aborted.
func (p *Proxy) record(w *client, r *request, report *Report) {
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
	// A collapsed request without an entry has followed another's stream.
	awaitedProvider := report.Outcome == cache.Miss || report.Outcome == cache.Collapsed && report.Entry == nil
	if reason := whyFailed(w); reason != "" && awaitedProvider && report.Fresh == nil {
		report.Decision = cache.Decision{Outcome: cache.Failed, Reason: reason}
	}
	report.Reason = cmp.Or(report.Reason, metrics.NoReason)

	p.count(report)
	p.log(w, report, p.post(r, report))
	if p.Recording != nil {
		p.recordCall(r, report)
	}
	annotateSpan(w.ctx, report)
	if p.Observe != nil {
		p.Observe(report)
	}
}

// whyFailed is empty unless the client was left without the provider's answer.
func whyFailed(w *client) cache.Reason {
	switch {
	case w.failure != nil && w.failure.Cause == nil:
		return "" // only-if-cached: the provider was not asked
	case w.failure != nil || w.errorEvent || w.status >= http.StatusInternalServerError:
		return cache.ProviderFailed
	case w.status == statusClientGone && w.broken:
		return "" // the client stopped an answer that it was getting
	case w.status == statusClientGone:
		return cache.ClientGone
	case w.status >= http.StatusBadRequest:
		return cache.ProviderRefused
	}
	return ""
}

func (p *Proxy) count(r *Report) {
	p.Metrics.Request(r.Tenant, string(r.Outcome), string(r.Reason), r.Duration)
	if r.Match.Candidate != nil {
		p.Metrics.Similarity(r.Match.Similarity, r.Outcome == cache.Semantic || r.Shadowed())
	}
	if r.Shadowed() {
		p.Metrics.ShadowHit(string(r.HeldBackAs))
	}
	if r.Fitted != nil {
		p.Metrics.Fitted(layers(r.Fitted.Kept), layers(r.Fitted.Trimmed))
	}
	if r.Unstored != "" {
		p.Metrics.Unstored(string(r.Unstored))
	}
}

func layers(l budget.Layers) metrics.Layers {
	return metrics.Layers{System: l.System, History: l.History, Context: l.Context, Input: l.Input}
}

// post enters what a call to a model cost and saved in the ledger.
func (p *Proxy) post(r *request, report *Report) metrics.Posting {
	if r.api == otherAPI || report.Outcome == cache.Local || report.Outcome == cache.Rejected {
		return metrics.Posting{}
	}
	model, facts := p.billedModel(r, report)
	posting := metrics.Posting{
		Tenant: report.Tenant, Model: model, Outcome: metrics.Cause(report.Outcome), Hit: report.Outcome.IsHit(), Shadow: report.Shadowed(),
	}
	if report.Fresh != nil {
		posting.Spent = facts.Bill(report.Fresh.Usage)
	}
	switch {
	case report.Outcome.SavesCall() || posting.Shadow:
		posting.Spared, posting.SparedBy = facts.Bill(report.Worth), posting.Outcome
	case report.Reason == cache.Partial && report.Fresh != nil:
		posting.Spared, posting.SparedBy = facts.Bill(report.Worth), metrics.Cause(cache.Exact)
	}
	p.Metrics.Ledger.Post(posting)
	return posting
}

// billedModel returns the model that the request names. At Azure it names a
// deployment, or nothing, and only the reply says which model that is.
func (p *Proxy) billedModel(r *request, report *Report) (string, models.Facts) {
	facts, known := p.Models.Lookup(report.Model)
	if known || report.Model != "" && !strings.Contains(r.upstream.keyPath(r.URL.EscapedPath()), "/openai/") {
		return report.Model, facts
	}
	var reply []byte
	if report.Fresh != nil {
		reply = report.Fresh.Body
	} else if report.Entry != nil && r.api != embeddingsAPI {
		reply = report.Entry.Body
	}
	named := gjson.GetBytes(reply, "model").Str
	facts, _ = p.Models.Lookup(named)
	return cmp.Or(report.Model, named), facts
}

// recordCall records a request that was looked up and answered. Those that are
// passed stay out, since their tools may hold credentials.
func (p *Proxy) recordCall(r *request, report *Report) {
	if report.NoStore || report.Fresh == nil || report.Query == nil || report.Query.Request == nil {
		return
	}
	request, err := r.format.Encode(report.Query.Request) // with a session's history
	if err != nil {
		return
	}
	// Namespaces share no answers, so a replay must keep them apart too.
	tenant := strings.TrimSuffix(report.Tenant+"/"+r.controls.namespace, "/")
	p.Recording.add(recordedCall{Time: report.Time.UTC(), Path: r.URL.Path, Tenant: tenant, Request: request, Response: report.Fresh.Body})
}

func (p *Proxy) log(w *client, r *Report, posting metrics.Posting) {
	if !p.Logger.Enabled(w.ctx, slog.LevelInfo) {
		return
	}
	// Logger.LogAttrs would walk the stack for a source line that is not shown.
	record := slog.NewRecord(r.Time, slog.LevelInfo, "request", 0)
	attrs := append(make([]slog.Attr, 0, 14),
		slog.String("id", r.ID), slog.String("api", r.API), slog.String("tenant", r.Tenant), slog.String("model", r.Model),
		slog.Int("status", r.Status), slog.String("outcome", string(r.Outcome)), slog.String("reason", string(r.Reason)),
		slog.Duration("duration", r.Duration))
	if tokens := posting.Spent.Total(); tokens > 0 {
		attrs = append(attrs, slog.Int("tokens_spent", tokens), dollars("dollars_spent", posting.Spent.Paid()))
	}
	if tokens := posting.Spared.Total(); tokens > 0 && !posting.Shadow {
		attrs = append(attrs, slog.Int("tokens_saved", tokens), dollars("dollars_saved", posting.Spared.Worth()))
	}
	if posting.Unpriced() > 0 {
		attrs = append(attrs, slog.Bool("unpriced", true))
	}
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

// dollars rounds off the noise of binary fractions.
func dollars(name string, amount float64) slog.Attr {
	return slog.Float64(name, math.Round(amount*1e9)/1e9)
}

// noteUpstream counts a call to the provider: its status, or 0 if no reply came.
func (p *Proxy) noteUpstream(status int) { p.Metrics.Upstream(status) }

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
func (p *Proxy) noteSummary(r *request, model string, usage llm.Usage, made bool) {
	p.Metrics.Summarized(made)
	if usage != (llm.Usage{}) {
		p.Metrics.Ledger.Cost(r.caller.Tenant, model, metrics.CostSummary, p.Models.Bill(model, usage))
	}
}

func (p *Proxy) noteTurn(status session.Status) { p.Metrics.TurnEnded(string(status)) }

// noteSessionsFailed records a failure that the client does not hear of.
func (p *Proxy) noteSessionsFailed(r *request, err error) {
	p.Metrics.DependencyFailed(metrics.SessionStore)
	p.Logger.Warn("the session database failed", "id", r.id, "error", err)
}
