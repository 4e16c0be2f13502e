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
	"github.com/reprise-proxy/reprise/tenant"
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

// Inspection is a Sample as Proxy.chat would see it.
type Inspection struct {
	// TTL is the one that the sample asks for, or zero.
	TTL time.Duration

	p    *Proxy
	r    *request
	conv *conversation
}

// TenantOf returns the tenant of an API key that is sent with these headers.
func (p *Proxy) TenantOf(key string, header http.Header) (string, error) {
	caller, ok := p.Callers.Identify(withKey(header, key), "")
	if !ok {
		return "", errUnknownClientKey
	}
	return caller.Tenant, nil
}

func withKey(header http.Header, key string) http.Header {
	header = header.Clone()
	header.Set("Authorization", "Bearer "+key)
	return header
}

// Inspect reads a sample with the steps that read a client's request, so that
// both get the same keys. It changes nothing, and calls no provider.
func (p *Proxy) Inspect(ctx context.Context, s Sample) (*Inspection, error) {
	target, err := url.ParseRequestURI(s.Path)
	if err != nil {
		return nil, errors.New("the path must be one such as /v1/chat/completions")
	}
	if s.APIKey != "" {
		s.Header = withKey(s.Header, s.APIKey)
	}
	r, known := p.identify((&http.Request{Method: http.MethodPost, URL: target, Header: s.Header}).WithContext(ctx))
	switch {
	case s.APIKey == "":
		// The operator vouches for a tenant, as for a client key.
		r.caller = tenant.Caller{Tenant: s.Tenant, KeyHeader: "Authorization", Headers: r.caller.Headers}
	case !known:
		return nil, errUnknownClientKey
	}
	if r.api != r.format.Name() {
		return nil, errors.New("the path must be that of Chat Completions, Responses or Messages")
	}
	if r.inSession() {
		return nil, errors.New("a sample cannot restore a session; put its history in the body")
	}
	if r.controls, err = parseControls(s.Header); err != nil {
		return nil, err
	}
	_, r.originKnown = p.grants.find(r, r.arrived)
	r.content.bytes = s.Body
	parsed, err := r.parse()
	if err != nil {
		return nil, err
	}
	conv, err := p.restore(r, parsed)
	return &Inspection{TTL: r.controls.TTL, p: p, r: r, conv: conv}, err
}

// Tenant returns whose request it is.
func (in *Inspection) Tenant() string { return in.r.caller.Tenant }

// WhyPassed says why the request would not be looked up, if it would not.
func (in *Inspection) WhyPassed() cache.Reason { return in.r.whyPassed(in.conv.request) }

// Predict returns the decision that the request would get now. The query is nil
// for a request that is passed.
func (in *Inspection) Predict() (*cache.Query, cache.Decision) {
	return in.p.lookUp(in.r, in.conv, in.p.policy(in.r, in.conv.request))
}

// Asking returns the query of the sample with another question, which takes
// the place of QuestionSlot, or else of the whole last text.
func (in *Inspection) Asking(question string) (*cache.Query, error) {
	old, ok := in.conv.request.Question()
	if !ok || len(old.Literal) == 0 {
		return nil, errors.New("the sample request must end with a user's message that has text")
	}
	if template := old.Text(); strings.Contains(template, QuestionSlot) {
		question = strings.ReplaceAll(template, QuestionSlot, question)
	}
	// Spliced in, so that every other byte stays as the client sends it.
	body, at := in.conv.request.Body, 0
	for at < len(body) && &body[at] != &old.Literal[0] {
		at++
	}
	if at == len(body) {
		return nil, errors.New("the sample request's last text cannot be replaced")
	}
	req, err := in.r.format.Parse(slices.Concat(body[:at], llm.TextPart(question).Literal, body[at+len(old.Literal):]))
	if err != nil {
		return nil, fmt.Errorf("put the question in the sample request: %w", err)
	}
	return in.p.query(in.r, &conversation{request: req}), nil
}

// Vouch counts as a success of the sample's key at the provider.
func (in *Inspection) Vouch(ctx context.Context) {
	in.p.trust.Accept(ctx, in.r.credential(), in.p.Now())
}
