package admin

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/metrics"
	"github.com/reprise-proxy/reprise/proxy"
)

// anthropicVersion is what Anthropic's clients send.
const anthropicVersion = "2023-06-01"

// Caller is who a request would come from. The key is never stored or logged.
type Caller struct {
	APIKey  string            `json:"api_key,omitzero"`
	Headers map[string]string `json:"headers,omitzero" doc:"Others that the client sends, such as OpenAI-Project or Reprise-Tags."`
}

func (c Caller) header() http.Header {
	header := http.Header{}
	for name, value := range c.Headers {
		header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	return header
}

// Tenant is the id by which logs, entries and sessions know a caller.
type Tenant struct {
	Tenant string `json:"tenant"`
}

func (s *Server) tenant(_ *http.Request, in Caller) (Tenant, error) {
	if in.APIKey == "" {
		return Tenant{}, invalid("the API key is empty")
	}
	tenant, err := s.Proxy.TenantOf(in.APIKey, in.header())
	if err != nil {
		return Tenant{}, invalid("%v", err)
	}
	return Tenant{tenant}, nil
}

// Sample is a request as a client would send it.
type Sample struct {
	Caller
	Tenant string `json:"tenant,omitzero" doc:"In place of api_key."`
	Path   string `json:"path,omitzero" doc:"/v1/chat/completions if absent."`
	Body   string `json:"body,omitzero" doc:"The request's JSON, as text."`
}

func (s *Server) inspect(ctx context.Context, in Sample) (*proxy.Inspection, error) {
	if (in.APIKey == "") == (in.Tenant == "") {
		return nil, invalid("give either an API key or a tenant")
	}
	header, path := in.header(), cmp.Or(in.Path, "/v1/chat/completions")
	if strings.HasSuffix(path, "/messages") && header.Get("Anthropic-Version") == "" {
		header.Set("Anthropic-Version", anthropicVersion)
	}
	inspection, err := s.Proxy.Inspect(ctx, proxy.Sample{Path: path, Header: header, Body: []byte(in.Body), APIKey: in.APIKey, Tenant: in.Tenant})
	if err != nil {
		return nil, invalid("the sample request: %v", err)
	}
	return inspection, nil
}

// LookupRequest is a sample, or a question in the context of an entry.
type LookupRequest struct {
	Sample
	Entry    string `json:"entry,omitzero" doc:"In place of a sample: the id of an entry whose context to ask in."`
	Question string `json:"question,omitzero" doc:"Goes with entry."`
}

// Lookup is what would become of a request, unless a judge objects.
type Lookup struct {
	Ruling
	Tenant string      `json:"tenant"`
	Answer string      `json:"answer,omitzero" doc:"Of the entry that would be served, or was refused."`
	Nearby []Neighbour `json:"nearby"`
}

// Neighbour is an entry that was weighed.
type Neighbour struct {
	EntryView
	Similarity float64 `json:"similarity"`
}

func (s *Server) lookup(r *http.Request, in LookupRequest) (*Lookup, error) {
	if in.Entry != "" {
		return s.lookupBeside(r, in.Entry, in.Question)
	}
	sample, err := s.inspect(r.Context(), in.Sample)
	if err != nil {
		return nil, err
	}
	q, d := sample.Predict()
	return s.lookupOf(sample.Tenant(), q, d), nil
}

func (s *Server) lookupBeside(r *http.Request, id, question string) (*Lookup, error) {
	e, err := s.find(r, id)
	switch {
	case err != nil:
		return nil, err
	case e.ExactOnly:
		return nil, invalid("this entry serves equal requests only, so no rewording can match it")
	case strings.TrimSpace(question) == "":
		return nil, invalid("the question is empty")
	}
	q := s.cache.Beside(e, question)
	return s.lookupOf(e.Tenant, q, s.cache.Lookup(r.Context(), q, cache.Policy{})), nil
}

func (s *Server) lookupOf(tenant string, q *cache.Query, d cache.Decision) *Lookup {
	out := &Lookup{Tenant: tenant}
	rec := record{outcome: d.Outcome, reason: cmp.Or(d.Reason, metrics.NoReason), weighing: weighingOf(d.Match)}
	if q != nil {
		rec.asked = cache.Entry{Key: q.Key, Question: clip(s.cache.Question(q), maxQuestion)}
		rec.findings = findingsOf(q, d.Match, d.Match.Candidate)
	}
	if e := cmp.Or(matchedBy(d), d.Own); e != nil {
		rec.matched, out.Answer = briefOf(e), clip(e.Text, maxAnswer)
	}
	for _, n := range d.Match.Nearby {
		out.Nearby = append(out.Nearby, Neighbour{briefViewOf(n.Entry), n.Similarity})
	}
	out.Ruling = rec.ruling()
	return out
}
