package servertest

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/fake"
)

// The key and model of a request, unless a test says otherwise.
const (
	Key   = "sk-test-alpha"
	Model = "gpt-4o-mini"
)

// ChatAPIs are the APIs that one table of tests covers.
var ChatAPIs = []string{fake.Chat, fake.Responses, fake.Anthropic}

// Reply is a response that has been read to its end.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
	// Err is why the body ended early, if it did.
	Err error

	t   testing.TB
	api string
}

// NewRequest returns a request with Key. Headers are "Name: value"; an empty
// value removes the header.
func (s *Server) NewRequest(ctx context.Context, method, path string, body []byte, headers ...string) *http.Request {
	req, err := http.NewRequestWithContext(ctx, method, s.URL+path, bytes.NewReader(body))
	require.NoError(s.t, err)
	req.Header.Set("Authorization", "Bearer "+Key)
	req.Header.Set("Content-Type", "application/json")
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ":"); value == "" {
			req.Header.Del(name)
		} else {
			req.Header.Set(name, strings.TrimSpace(value))
		}
	}
	return req
}

// Do sends a request to the client port.
func (s *Server) Do(method, path string, body []byte, headers ...string) *Reply {
	s.t.Helper()
	resp, err := http.DefaultClient.Do(s.NewRequest(s.t.Context(), method, path, body, headers...))
	require.NoError(s.t, err)
	defer resp.Body.Close()
	reply := &Reply{Status: resp.StatusCode, Header: resp.Header, t: s.t, api: fake.Chat}
	reply.Body, reply.Err = io.ReadAll(resp.Body)
	return reply
}

// Post sends a body to one of the fake package's APIs.
func (s *Server) Post(api string, body []byte, headers ...string) *Reply {
	s.t.Helper()
	reply := s.Do(http.MethodPost, fake.Path(api), body, headers...)
	reply.api = api
	return reply
}

// Ask sends one question, unstreamed and without a system prompt.
func (s *Server) Ask(api, question string, headers ...string) *Reply {
	s.t.Helper()
	return s.Post(api, fake.Body(api, Model, false, "", question), headers...)
}

// Text returns the answer. The test fails if the reply is not a whole one.
func (r *Reply) Text() string {
	r.t.Helper()
	require.NoError(r.t, r.Err)
	text, err := fake.ReadText(r.api, r.Body)
	require.NoError(r.t, err, "%d %s", r.Status, r.Body)
	return text
}

// Outcome reads Cache-Status as exact, semantic, collapsed, stale, pass or
// miss. It is empty for Reprise's own errors.
func (r *Reply) Outcome() string {
	status := r.Header.Get("Cache-Status")
	for _, rule := range [][2]string{
		{"detail=exact_only", "miss"},
		{"detail=exact", "exact"}, {"detail=semantic", "semantic"}, {"detail=approved", "approved"}, {"; collapsed", "collapsed"},
		{"fwd=stale", "stale"}, {"fwd=bypass", "pass"}, {"fwd=", "miss"},
	} {
		if strings.Contains(status, rule[0]) {
			return rule[1]
		}
	}
	return ""
}

// Is fails the test unless the reply has status 200 and that Outcome.
func (r *Reply) Is(outcome string) *Reply {
	r.t.Helper()
	require.Equal(r.t, http.StatusOK, r.Status, "%s", r.Body)
	require.Equal(r.t, outcome, r.Outcome(), "Cache-Status: %s", r.Header.Get("Cache-Status"))
	return r
}
