// Package fake is an LLM provider for tests, benchmarks and the demo. It
// shares no code with the wire formats under llm/, so it can judge them.
package fake

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// The APIs that a Request can belong to.
const (
	Chat       = "chat"
	Responses  = "responses"
	Anthropic  = "anthropic"
	Embeddings = "embeddings"
	Models     = "models"
	Other      = "other" // answered with 404 unless the Reply is Raw or an error
)

// Request is one call as the provider received it.
type Request struct {
	API      string
	Method   string
	Path     string
	Query    string
	Header   http.Header
	Body     []byte
	Model    string
	Question string   // the last user text
	Inputs   []string // what is to be embedded; a token array stays JSON
	Stream   bool
	Context  context.Context // ends when the caller hangs up

	fields fields
}

// Provider is an http.Handler for every path that ends in /chat/completions,
// /responses, /messages, /embeddings or /models.
type Provider struct {
	mu        sync.Mutex
	respond   func(*Request) Reply
	calls     int
	forgetful bool
	requests  []*Request
	issued    map[string]bool // Responses ids that a later request may cite
}

// New returns a provider that gives each call a short text of its own.
func New() *Provider {
	return &Provider{respond: func(*Request) Reply { return Reply{} }, issued: map[string]bool{}}
}

// Respond sets the function that answers each valid request. It is called
// concurrently, and may block.
func (p *Provider) Respond(respond func(*Request) Reply) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.respond = respond
}

// StopRecording keeps memory flat under load. Calls are still counted, but
// requests and the ids given out are no longer remembered.
func (p *Provider) StopRecording() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.forgetful = true
}

// Calls counts the requests that have arrived, on any path, valid or not.
func (p *Provider) Calls() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.calls
}

// Requests returns the recorded requests, oldest first.
func (p *Provider) Requests() []*Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// Last returns the newest recorded request, or nil.
func (p *Provider) Last() *Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.requests) == 0 {
		return nil
	}
	return p.requests[len(p.requests)-1]
}

func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	req := &Request{
		API: apiOf(r), Method: r.Method, Path: r.URL.Path, Query: r.URL.RawQuery,
		Header: r.Header.Clone(), Body: body, Context: r.Context(),
	}
	invalid := req.parse()
	call, respond := p.record(req)
	if invalid == nil && req.API == Responses {
		invalid = p.checkIssued(req)
	}
	setProviderHeaders(w.Header(), req.API)
	if invalid != nil {
		Reply{Status: http.StatusBadRequest}.send(w, errorBody(req.API, http.StatusBadRequest, invalid.Error()))
		return
	}
	p.answer(w, req, respond(req).withDefaults(req, call))
}

func (p *Provider) record(req *Request) (call int, respond func(*Request) Reply) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls++
	if !p.forgetful {
		p.requests = append(p.requests, req)
	}
	return p.calls, p.respond
}

func (p *Provider) answer(w http.ResponseWriter, req *Request, reply Reply) {
	switch {
	case reply.Raw != "":
		reply.send(w, rawBody(reply))
	case reply.Status >= http.StatusMultipleChoices:
		reply.send(w, errorBody(req.API, reply.Status, cmp.Or(reply.Text, http.StatusText(reply.Status))))
	case req.API == Chat:
		reply.send(w, chatBody(req, reply))
	case req.API == Responses:
		response := newResponse(req, reply)
		p.issue(response)
		reply.send(w, response.body(req.Stream))
	case req.API == Anthropic:
		reply.send(w, anthropicBody(req, reply))
	case req.API == Embeddings:
		reply.send(w, embeddingsBody(req, reply))
	case req.API == Models:
		reply.send(w, plain(`{"object":"list","data":[{"id":"fake","object":"model","created":1,"owned_by":"fake"}]}`))
	default:
		reply.Status = http.StatusNotFound
		reply.send(w, errorBody(req.API, reply.Status, "Unknown request URL."))
	}
}

func (p *Provider) issue(r *response) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.forgetful {
		return
	}
	p.issued[r.id] = r.store
	for _, item := range r.items {
		p.issued[item.id] = true
	}
}

func (p *Provider) checkIssued(req *Request) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if id := req.fields.PreviousResponseID; id != "" && !p.issued[id] {
		return fmt.Errorf("previous response with id %q not found", id)
	}
	for _, item := range req.fields.items {
		// Codex labels its own items with ids that hold a UUID.
		if item.ID != "" && !p.issued[item.ID] && !strings.Contains(item.ID, "-") {
			return fmt.Errorf("item with id %q not found", item.ID)
		}
	}
	return nil
}

func apiOf(r *http.Request) string {
	if strings.HasSuffix(r.URL.Path, "/models") {
		return Models
	}
	if r.Method == http.MethodPost {
		for _, api := range []string{Chat, Responses, Anthropic, Embeddings} {
			if strings.HasSuffix(r.URL.Path, endpoints[api]) {
				return api
			}
		}
	}
	return Other
}

func setProviderHeaders(h http.Header, api string) {
	if api == Anthropic {
		h.Set("Request-Id", newID("req_"))
		h.Set("Anthropic-Ratelimit-Requests-Limit", "10000")
		h.Set("Anthropic-Ratelimit-Requests-Remaining", "9999")
		return
	}
	h.Set("X-Request-Id", newID("req_"))
	h.Set("X-Ratelimit-Limit-Requests", "10000")
	h.Set("X-Ratelimit-Remaining-Requests", "9999")
}

func newID(prefix string) string { return prefix + rand.Text() }
