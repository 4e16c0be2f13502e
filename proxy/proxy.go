// Package proxy is Reprise's client port: it answers from the cache what it
// can, and forwards the rest. Proxy.chat shows a request's whole way.
package proxy

import (
	"errors"
	"log/slog"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm/models"
	"github.com/reprise-proxy/reprise/llm/responses"
	"github.com/reprise-proxy/reprise/metrics"
	"github.com/reprise-proxy/reprise/prompt/budget"
	"github.com/reprise-proxy/reprise/proxy/api"
	"github.com/reprise-proxy/reprise/proxy/internal/failure"
	"github.com/reprise-proxy/reprise/session"
	"github.com/reprise-proxy/reprise/tenant"
)

// Options configure a Proxy.
type Options struct {
	Upstream, Anthropic *Upstream
	Transport           http.RoundTripper
	Callers             *tenant.Directory

	Cache        *cache.Cache
	CollapseWait time.Duration
	StaleIfError time.Duration

	Sessions *session.Store
	// SessionHealth returns the result of its last check, without waiting.
	SessionHealth func() error
	// Budget holds for every request, and Models knows each model's window.
	Budget budget.Limits
	Models models.Catalog
	// SummaryModel, if set, writes the summaries that Upstream is asked for.
	SummaryModel string

	MaxBody, MaxAnswer, MaxBuffered int64
	IdleTimeout                     time.Duration

	Metrics *metrics.Metrics
	Logger  *slog.Logger
	// Recording, if set, gets the requests that the provider answered.
	Recording *Recording
	// Observe, if set, is told of each finished request. It must copy what it
	// keeps of Report.Query, whose bytes are reused.
	Observe func(*Report)
	Now     func() time.Time
}

// Proxy is the http.Handler of the client port.
type Proxy struct {
	Options
	api      *api.API
	trust    *tenant.Trust
	repeats  *tenant.Repeats
	grants   grants
	watch    *providerWatch
	buffered *semaphore.Weighted
	calls    calls

	unstorable    pauses // by the key of a request that is not to be collapsed
	summaryPauses pauses // by tenant
}

// New returns a Proxy.
func New(opts Options) *Proxy {
	watch := &providerWatch{next: opts.Transport, now: opts.Now, byHost: map[string]*providerState{}}
	opts.Transport = watch
	return &Proxy{
		Options: opts, watch: watch, api: api.New(opts.Cache, opts.Sessions),
		trust: tenant.NewTrust(opts.Cache.Flags(), opts.Now), repeats: tenant.NewRepeats(opts.Cache.Flags(), opts.Now),
		grants: newGrants(), buffered: semaphore.NewWeighted(opts.MaxBuffered), calls: calls{byKey: map[cache.Key]*call{}},
		unstorable: newPauses(), summaryPauses: newPauses(),
	}
}

var errUnknownKey = failure.New(http.StatusUnauthorized, "invalid_api_key", "Reprise does not know this client key.")

func (p *Proxy) ServeHTTP(rw http.ResponseWriter, in *http.Request) {
	r, known := p.identify(in)
	r.content.source = idleReader{rw, in.Body, p.IdleTimeout}
	w := &client{ResponseWriter: rw, ctx: in.Context(), format: r.format, idleTimeout: p.IdleTimeout}
	w.Header()[requestIDHeader] = []string{r.id}
	w.cors, r.originKnown = p.grants.find(r, r.arrived)
	report := newReport(r)
	p.Metrics.InFlight.Inc()
	defer p.Metrics.InFlight.Dec()
	defer p.releaseBody(&r.content)
	defer p.record(w, r, report)

	switch {
	case isPreflight(in):
		p.passThrough(w, r, report, cache.OtherPath, http.NoBody)
	case !known:
		w.fail(errUnknownKey)
	case r.api == ownAPI:
		p.serveAPI(w, r, report)
	case r.api == otherAPI && mayNameOwnResponse(in) && in.ContentLength <= p.MaxBody && !r.compressed():
		w.format, r.format = responses.Format{}, responses.Format{}
		p.passResolved(w, r, report)
	case r.api == otherAPI:
		p.passThrough(w, r, report, cache.OtherPath, in.Body)
	default:
		p.serveCached(w, r, report)
	}
	if w.broken {
		panic(http.ErrAbortHandler) // the only way to fail a reply that has begun
	}
}

// serveCached reads a request to one of the cached APIs.
func (p *Proxy) serveCached(w *client, r *request, report *Report) {
	var err error
	if r.controls, err = parseControls(r.Header); err != nil {
		w.fail(failure.New(http.StatusBadRequest, "invalid_header", err.Error()))
		return
	}
	report.NoStore = r.controls.NoStore
	if r.compressed() {
		p.passUnread(w, r, report, cache.EncodedBody, r.Body)
		return
	}
	switch err := p.readBody(r, p.MaxBody); {
	case errors.Is(err, errNoRoom):
		p.passUnread(w, r, report, cache.Overload, r.content.whole(r.Body))
	case err != nil:
		w.fail(err)
	case r.api == embeddingsAPI:
		p.embeddings(w, r, report)
	default:
		p.chat(w, r, report)
	}
}
