package proxy

import (
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/anthropic"
	"github.com/reprise-proxy/reprise/llm/chat"
	"github.com/reprise-proxy/reprise/llm/responses"
	"github.com/reprise-proxy/reprise/proxy/api"
	"github.com/reprise-proxy/reprise/tenant"
)

// The APIs that are not an llm.Format.
const (
	embeddingsAPI = "embeddings"
	otherAPI      = "other"
	ownAPI        = "reprise"
)

// request is what a client sent, who sent it and where it goes.
type request struct {
	*http.Request
	id      string
	arrived time.Time

	api string
	// format is the API's own, or else the one that its errors are written in.
	format   llm.Format
	upstream *Upstream
	caller   tenant.Caller
	// originKnown is false for a browser's request while Reprise does not know
	// what the provider lets its page read.
	originKnown bool

	controls controls
	content  content
}

// identify routes a request and finds its tenant. known is false if there are
// client keys and it has none of them.
func (p *Proxy) identify(in *http.Request) (r *request, known bool) {
	r = &request{Request: in, id: requestID(in), arrived: p.Now()}
	r.api, r.format, r.upstream = p.route(in)
	r.caller, known = p.Callers.Identify(in.Header, in.URL.RawQuery)
	return r, known
}

// requestID keeps the client's own id, if it is plain enough for a log.
func requestID(r *http.Request) string {
	id := r.Header.Get("X-Request-Id")
	if id != "" && len(id) <= maxLoggedName && !strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return id
	}
	return strconv.FormatUint(rand.Uint64()|1<<63, 16)
}

func (p *Proxy) route(r *http.Request) (name string, format llm.Format, upstream *Upstream) {
	path := r.URL.Path
	format, upstream = chat.Format{}, p.Upstream
	// The suffix alone would take in /v1/threads/{id}/messages.
	isMessages := strings.HasSuffix(path, "/v1/messages") || path == "/messages"
	if isMessages || strings.HasPrefix(path, "/v1/messages/") || r.Header.Get("Anthropic-Version") != "" {
		format, upstream = anthropic.Format{}, p.Anthropic
	}
	switch {
	case api.Serves(path):
		return ownAPI, format, upstream
	case r.Method != http.MethodPost:
		return otherAPI, format, upstream
	case strings.HasSuffix(path, "/embeddings"):
		return embeddingsAPI, format, upstream
	case strings.HasSuffix(path, "/chat/completions"):
		format = chat.Format{}
	case strings.HasSuffix(path, "/v1/responses") || path == "/openai/responses" || path == "/responses":
		format = responses.Format{}
	case !isMessages:
		return otherAPI, format, upstream
	}
	return format.Name(), format, upstream
}

// gone reports whether the client has hung up.
func (r *request) gone() bool { return r.Context().Err() != nil }

func (r *request) compressed() bool { return r.Header.Get("Content-Encoding") != "" }

func (r *request) inSession() bool { return r.Header[sessionHeader] != nil && r.api != embeddingsAPI }

func (r *request) credential() tenant.Credential { return r.caller.At(r.upstream.origin) }

// scope returns all that separates answers, beyond the body.
func (r *request) scope() cache.Scope {
	scope := cache.Scope{
		Tenant: r.caller.Tenant, Upstream: r.upstream.origin + r.upstream.keyPath(r.URL.EscapedPath()) + "?" + r.URL.RawQuery,
		Versions: r.caller.Headers, Namespace: r.controls.namespace, Tags: r.controls.tags,
		Share: r.controls.share, Ignore: r.controls.ignore, Match: r.controls.match,
	}
	if r.api != embeddingsAPI { // a budget shapes a prompt, but no embedding
		scope.Shaping = strings.Join(r.Header[budgetHeader], ",")
	}
	return scope
}
