package proxy

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
)

// QuestionSlot marks where a question goes in a sample's last message.
const QuestionSlot = "{{question}}"

var errUnknownClientKey = errors.New("this key is not among REPRISE_CLIENT_KEYS")

// Sample is a request that an operator describes, and that is never sent.
type Sample struct {
	Path   string
	Header http.Header
	Body   []byte
	// APIKey finds the tenant. Without one, Tenant names it.
	APIKey, Tenant string
}

// Inspection is a Sample as the pipeline would see it.
type Inspection struct {
	// Pass says why the request would not be looked up, if it would not.
	Pass    string
	NoCache bool
	Limits  cache.Limits
	TTL     time.Duration

	x *exchange
	// checked says that the sample has a key which the provider must have accepted.
	checked bool
}

// TenantOf returns the tenant of an API key that is sent with these headers.
func (p *Proxy) TenantOf(key string, header http.Header) (string, error) {
	tenant, _, ok := p.callerOf(withKey(&http.Request{URL: &url.URL{}, Header: header}, key), p.Upstream)
	if !ok {
		return "", errUnknownClientKey
	}
	return tenant, nil
}

func withKey(r *http.Request, key string) *http.Request {
	r = r.Clone(context.Background())
	r.Header.Set("Authorization", "Bearer "+key)
	return r
}

// Inspect reads a sample with the code that reads a client's request, so that
// both get the same keys. It touches no store and no provider.
func (p *Proxy) Inspect(s Sample) (*Inspection, error) {
	target, err := url.ParseRequestURI(s.Path)
	if err != nil {
		return nil, errors.New("the path must be one such as /v1/chat/completions")
	}
	x := &exchange{Proxy: p, r: &http.Request{Method: http.MethodPost, URL: target, Header: s.Header}}
	if x.API, x.format, x.upstream = p.route(x.r); x.API == otherAPI || x.API == embeddingsAPI {
		return nil, errors.New("the path must be that of Chat Completions, Responses or Messages")
	}
	if s.Header.Get(sessionHeader) != "" {
		return nil, errors.New("a sample cannot restore a session; put its history in the body")
	}
	if x.controls, err = parseControls(s.Header); err != nil {
		return nil, err
	}
	if x.req, err = x.format.Parse(s.Body); err != nil {
		return nil, err
	}
	in := &Inspection{Pass: x.uncacheable(), NoCache: x.controls.noCache, Limits: x.controls.limits, TTL: x.controls.ttl, x: x}
	return in, in.identify(s)
}

func (in *Inspection) identify(s Sample) error {
	x := in.x
	if s.APIKey == "" {
		_, x.caller, _ = x.callerOf(x.r, x.upstream)
		x.Tenant = s.Tenant
		return nil
	}
	var ok bool
	if x.Tenant, x.caller, ok = x.callerOf(withKey(x.r, s.APIKey), x.upstream); !ok {
		return errUnknownClientKey
	}
	in.checked = x.caller.keyHeader == ""
	return nil
}

// Tenant returns whose request it is.
func (in *Inspection) Tenant() string { return in.x.Tenant }

// Query returns the sample's own query.
func (in *Inspection) Query() *cache.Query { return in.x.newQuery() }

// Asking returns the query of the sample with another question, which takes
// the place of QuestionSlot, or else of the whole last text.
func (in *Inspection) Asking(question string) (*cache.Query, error) {
	x := in.x
	old, ok := x.req.Question()
	if !ok || len(old.Literal) == 0 {
		return nil, errors.New("the sample request must end with a user's message that has text")
	}
	if template := old.Text(); strings.Contains(template, QuestionSlot) {
		question = strings.ReplaceAll(template, QuestionSlot, question)
	}
	// Spliced in, so that every other byte stays as the client sends it.
	body, at := x.req.Body, 0
	for at < len(body) && &body[at] != &old.Literal[0] {
		at++
	}
	if at == len(body) {
		return nil, errors.New("the sample request's last text cannot be replaced")
	}
	req, err := x.format.Parse(slices.Concat(body[:at], llm.TextPart(question).Literal, body[at+len(old.Literal):]))
	if err != nil {
		return nil, fmt.Errorf("put the question in the sample request: %w", err)
	}
	return x.Cache.NewQuery(x.chatScope(), req), nil
}

// Unverified reports whether the sample has a key that may not read the cache
// until the provider has accepted it.
func (in *Inspection) Unverified(ctx context.Context) bool {
	return in.checked && !in.x.Cache.Trusted(ctx, in.x.caller.credential)
}

// Vouch counts as a success of the sample's key at the provider.
func (in *Inspection) Vouch(ctx context.Context) {
	if in.checked {
		in.x.Cache.Trust(ctx, in.x.caller.credential, in.x.Now())
	}
}
