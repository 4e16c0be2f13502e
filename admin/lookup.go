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

func (s *Server) inspect(in Sample) (*proxy.Inspection, error) {
	if (in.APIKey == "") == (in.Tenant == "") {
		return nil, invalid("give either an API key or a tenant")
	}
	header, path := in.header(), cmp.Or(in.Path, "/v1/chat/completions")
	if strings.HasSuffix(path, "/messages") && header.Get("Anthropic-Version") == "" {
		header.Set("Anthropic-Version", anthropicVersion)
	}
	inspection, err := s.Proxy.Inspect(proxy.Sample{Path: path, Header: header, Body: []byte(in.Body), APIKey: in.APIKey, Tenant: in.Tenant})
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

// Lookup is what would become of a request, short of an audit or the judge.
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
	sample, err := s.inspect(in.Sample)
	if err != nil {
		return nil, err
	}
	if sample.Pass != "" || sample.NoCache {
		rec := record{outcome: metrics.Pass, reason: sample.Pass}
		if sample.Pass == "" {
			rec = record{outcome: metrics.Miss, reason: reasonNoCache}
		}
		return &Lookup{Ruling: rec.ruling(), Tenant: sample.Tenant()}, nil
	}
	return s.rehearse(r.Context(), sample.Query(), sample.Limits, sample.Unverified(r.Context())), nil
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
	return s.rehearse(r.Context(), s.cache.Beside(e, question), cache.Limits{}, false), nil
}

// rehearse takes the pipeline's steps, without those that change anything.
func (s *Server) rehearse(ctx context.Context, q *cache.Query, limits cache.Limits, unverified bool) *Lookup {
	out := &Lookup{Tenant: q.Scope.Tenant}
	rec := record{outcome: metrics.Miss, asked: source{key: q.Key, question: clip(s.cache.Question(q), maxQuestion)}}
	e := s.cache.Exact(ctx, q)
	switch now := s.now(); {
	case e == nil:
		m, nearby := s.cache.Rehearse(ctx, q, limits)
		if e, rec.reason, rec.weighing = m.Candidate, string(m.Reason), weighingOf(m); m.Serve {
			rec.outcome = metrics.Semantic
		}
		for _, n := range nearby {
			out.Nearby = append(out.Nearby, Neighbour{briefViewOf(n.Entry), n.Similarity})
		}
	case limits.Allow(e, now):
		rec.outcome, rec.reason = metrics.Exact, metrics.NoReason
	case now.Before(e.Expires):
		rec.reason = string(cache.TooOld)
	default:
		rec.reason = reasonExpired
	}
	if isHit(rec.outcome) && unverified {
		rec.outcome, rec.reason = metrics.Miss, reasonUnverified
	} else if isHit(rec.outcome) && s.Proxy.Shadow {
		rec.outcome, rec.reason = metrics.Miss, reasonShadow
	}
	if e != nil {
		rec.matched, out.Answer = sourceOf(e), clip(e.Text, maxAnswer)
	}
	out.Ruling = rec.ruling()
	return out
}
