// Package metrics declares every Prometheus series, and keeps the savings ledger.
// Outcomes, reasons and prices are its callers' to define.
package metrics

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/reprise-proxy/reprise/metrics/daily"
)

const namespace = "reprise"

// NoReason stands where an outcome needs no reason.
const NoReason = "none"

// Options name the label values whose series start at zero.
type Options struct {
	Outcomes, Verdicts []string
	// HitCauses are the outcomes that save a call to the provider.
	HitCauses []Cause
	// Tenants are those that the operator has named. If there are any, requests
	// and savings have a tenant label.
	Tenants []string
	// Daily, if set, keeps the ledger beyond this process.
	Daily *daily.Book
}

// Metrics holds the series of one server.
type Metrics struct {
	Ledger   *Ledger
	Registry *prometheus.Registry

	requests   *prometheus.CounterVec
	durations  map[string]prometheus.Observer
	similarity *prometheus.HistogramVec
	embedding  prometheus.Histogram
	upstream   *prometheus.CounterVec
	unstored   *prometheus.CounterVec
	plans      *prometheus.CounterVec
	shadow     *prometheus.CounterVec
	audits     *prometheus.CounterVec
	removed    map[string]prometheus.Counter
	failures   *prometheus.CounterVec
	budget     budgetSeries
	// InFlight counts the requests being served.
	InFlight prometheus.Gauge
}

var latencyBuckets = []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300}

// New returns the series, each at zero.
func New(opts Options) *Metrics {
	m := &Metrics{Ledger: newLedger(opts), Registry: prometheus.NewRegistry(), durations: map[string]prometheus.Observer{}}
	m.Registry.MustRegister(m.Ledger, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	auto := m.factory()

	m.requests = auto.NewCounterVec(prometheus.CounterOpts{
		Name: "requests_total", Help: "Requests by outcome, and the reason for it.",
	}, m.Ledger.tenants.names("outcome", "reason"))
	durations := auto.NewHistogramVec(prometheus.HistogramOpts{
		Name: "request_duration_seconds", Help: "Time to a reply's last byte.", Buckets: latencyBuckets,
	}, []string{"outcome"})
	for _, outcome := range opts.Outcomes {
		m.requests.WithLabelValues(m.Ledger.tenants.values("", outcome, NoReason)...)
		m.durations[outcome] = durations.WithLabelValues(outcome)
	}
	m.similarity = auto.NewHistogramVec(prometheus.HistogramOpts{
		Name: "similarity", Help: "Cosine similarity of the candidate that was served or refused.",
		Buckets: []float64{.5, .6, .65, .7, .75, .8, .85, .9, .925, .95, .975, 1},
	}, []string{"decision"})
	m.similarity.WithLabelValues("served")
	m.similarity.WithLabelValues("refused")
	m.embedding = auto.NewHistogram(prometheus.HistogramOpts{
		Name: "embedding_duration_seconds", Help: "Time that a request waited for its embedding.", Buckets: latencyBuckets[:13],
	})
	m.InFlight = auto.NewGauge(prometheus.GaugeOpts{Name: "requests_in_flight", Help: "Requests being served."})

	m.upstream = counters(m, "upstream_responses_total", "Replies from the provider by class of status, or error for none.",
		"class", "2xx", "4xx", "5xx", "error")
	m.unstored = counters(m, "unstored_total", "Answers that were relayed and not stored.", "reason", "incomplete")
	m.plans = counters(m, "prefix_plans_total", "Forwarded requests that had blocks moved, had cache fields added, or had those refused.",
		"action", "moved", "added", "refused")
	m.shadow = counters(m, "shadow_hits_total", "Hits that shadow mode held back.", "outcome", "exact", "semantic")
	m.audits = counters(m, "audits_total", "Findings about semantic hits.", "verdict", opts.Verdicts...)
	m.failures = counters(m, "store_errors_total", "Failed calls to a store, the embedder or the judge.",
		"dependency", "store", "index", "embedder", "judge", SessionStore)
	m.budget = newBudgetSeries(m)
	m.removed = map[string]prometheus.Counter{
		"evicted": auto.NewCounter(prometheus.CounterOpts{Name: "evictions_total", Help: "Entries removed to make room."}),
		"expired": auto.NewCounter(prometheus.CounterOpts{Name: "expirations_total", Help: "Entries removed for their age."}),
		"purged":  auto.NewCounter(prometheus.CounterOpts{Name: "purged_total", Help: "Entries removed by a purge, an audit or feedback."}),
	}
	return m
}

func (m *Metrics) factory() promauto.Factory {
	return promauto.With(prometheus.WrapRegistererWithPrefix(namespace+"_", m.Registry))
}

// counters registers counters with one label, and starts the given values at zero.
func counters(m *Metrics, name, help, label string, values ...string) *prometheus.CounterVec {
	vec := m.factory().NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	for _, value := range values {
		vec.WithLabelValues(value)
	}
	return vec
}

// Handler serves the series.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.Registry, promhttp.HandlerOpts{})
}

// Request counts a finished request. The reason must come from a fixed set.
func (m *Metrics) Request(tenant, outcome, reason string, took time.Duration) {
	m.requests.WithLabelValues(m.Ledger.tenants.values(tenant, outcome, reason)...).Inc()
	m.durations[outcome].Observe(took.Seconds())
}

// Similarity records the cosine of a candidate.
func (m *Metrics) Similarity(cosine float64, served bool) {
	decision := "refused"
	if served {
		decision = "served"
	}
	m.similarity.WithLabelValues(decision).Observe(cosine)
}

// Upstream counts a provider's reply; status 0 is none at all.
func (m *Metrics) Upstream(status int) {
	class := "error"
	if status >= 100 && status < 600 {
		class = [...]string{"1xx", "2xx", "3xx", "4xx", "5xx"}[status/100-1]
	}
	m.upstream.WithLabelValues(class).Inc()
}

// Unstored counts an answer that could not be cached.
func (m *Metrics) Unstored(reason string) { m.unstored.WithLabelValues(reason).Inc() }

// Planned counts an action of prefix planning: moved, added or refused.
func (m *Metrics) Planned(action string) { m.plans.WithLabelValues(action).Inc() }

// ShadowHit counts a hit that shadow mode held back.
func (m *Metrics) ShadowHit(outcome string) { m.shadow.WithLabelValues(outcome).Inc() }

// Removed counts entries that were evicted, expired or purged.
func (m *Metrics) Removed(cause string, entries int) { m.removed[cause].Add(float64(entries)) }

// DependencyFailed counts a failed call.
func (m *Metrics) DependencyFailed(name string) { m.failures.WithLabelValues(name).Inc() }

// Embedded records a wait for a vector.
func (m *Metrics) Embedded(took time.Duration) { m.embedding.Observe(took.Seconds()) }

// Audited counts a finding about a semantic hit.
func (m *Metrics) Audited(verdict string) { m.audits.WithLabelValues(verdict).Inc() }
