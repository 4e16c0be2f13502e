// Package proxy is Reprise's client port: it answers from the cache what it
// can, and forwards the rest.
package proxy

import (
	"log/slog"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/anthropic"
	"github.com/reprise-proxy/reprise/llm/chat"
	"github.com/reprise-proxy/reprise/llm/responses"
	"github.com/reprise-proxy/reprise/metrics"
	"github.com/reprise-proxy/reprise/prompt/budget"
	"github.com/reprise-proxy/reprise/session"
)

// Options configure a Proxy.
type Options struct {
	Upstream, Anthropic *Upstream
	Transport           http.RoundTripper
	// ClientKeys maps keys to tenant names. If it is nil, any credential is
	// passed on, and is a tenant of its own.
	ClientKeys map[string]string

	Cache *cache.Cache
	// Shadow forwards every request, and records what would have hit.
	Shadow       bool
	CollapseWait time.Duration
	StaleIfError time.Duration

	Sessions *session.Store
	// SessionHealth returns the result of its last check, without waiting.
	SessionHealth func() error
	// Budget holds for every request, and Prices knows each model's window.
	Budget budget.Limits
	Prices metrics.Prices
	// SummaryModel, if set, writes the summaries that Upstream is asked for.
	SummaryModel string

	MaxBody, MaxAnswer, MaxBuffered int64
	IdleTimeout                     time.Duration

	Metrics *metrics.Metrics
	Logger  *slog.Logger
	// Observe, if set, is told of each finished request. It must copy what it
	// keeps of Report.Query, whose bytes are reused.
	Observe func(*Report)
	Now     func() time.Time
}

// Proxy is the http.Handler of the client port.
type Proxy struct {
	Options
	tenants  map[cache.Key]string // by the digest of a client key
	buffered *semaphore.Weighted
	flights  *flights
	own      *http.ServeMux

	summaryPauses pauses // by tenant
}

// New returns a Proxy.
func New(opts Options) *Proxy {
	p := &Proxy{
		Options: opts, tenants: digestKeys(opts.ClientKeys),
		buffered: semaphore.NewWeighted(opts.MaxBuffered), flights: newFlights(), own: http.NewServeMux(),
		summaryPauses: newPauses(),
	}
	p.handleOwn("POST /reprise/v1/entries/{id}/feedback", (*exchange).feedback)
	p.handleSessions()
	p.handleOwn("/", func(x *exchange) {
		x.reject(http.StatusNotFound, "not_found", "Reprise has no such endpoint, or not for this method.")
	})
	return p
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := p.newExchange(w, r)
	defer x.finish()
	if !x.identify() {
		return
	}
	switch {
	case strings.HasPrefix(r.URL.Path, "/reprise/"):
		x.serveOwn()
	case isOwnResponse(r):
		x.serveOwnResponse()
	case mayNameOwnResponse(r) && r.ContentLength <= x.MaxBody && r.Header.Get("Content-Encoding") == "":
		x.passResolved()
	case x.API == otherAPI:
		x.passThrough("path", r.Body)
	case r.Header.Get("Content-Encoding") != "":
		x.passUnread("encoded_body", r.Body)
	case x.API == embeddingsAPI:
		x.serveEmbeddings()
	default:
		x.serveChat()
	}
}

// The APIs that are not an llm.Format.
const (
	embeddingsAPI = "embeddings"
	otherAPI      = "other"
	ownAPI        = "reprise"
)

// route returns a request's API, and the format of its errors.
func (p *Proxy) route(r *http.Request) (api string, format llm.Format, upstream *Upstream) {
	path := r.URL.Path
	api, format, upstream = otherAPI, chat.Format{}, p.Upstream
	// The suffix alone would take in /v1/threads/{id}/messages.
	isMessages := strings.HasSuffix(path, "/v1/messages") || path == "/messages"
	if isMessages || strings.HasPrefix(path, "/v1/messages/") || r.Header.Get("Anthropic-Version") != "" {
		format, upstream = anthropic.Format{}, p.Anthropic
	}
	switch {
	case r.Method != http.MethodPost:
		return api, format, upstream
	case strings.HasSuffix(path, "/embeddings"):
		return embeddingsAPI, format, upstream
	case strings.HasSuffix(path, "/chat/completions"):
		format = chat.Format{}
	case strings.HasSuffix(path, "/v1/responses") || path == "/openai/responses" || path == "/responses":
		format = responses.Format{}
	case !isMessages:
		return api, format, upstream
	}
	return format.Name(), format, upstream
}
