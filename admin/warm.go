package admin

import (
	"context"
	"net/http"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/prompt/budget"
	"github.com/reprise-proxy/reprise/proxy"
)

// WarmRequest is an FAQ, and the request that clients ask its questions with.
type WarmRequest struct {
	Sample
	Rows []FAQRow `json:"rows"`
	TTL  string   `json:"ttl,omitzero" doc:"A duration; REPRISE_TTL if absent."`
	Pin  bool     `json:"pin,omitzero"`
}

func (s *Server) warm(w http.ResponseWriter, r *http.Request) {
	var in WarmRequest
	if err := readInput(w, r, &in); err != nil {
		writeError(w, err)
		return
	}
	sample, err := s.warmSample(r.Context(), in)
	if err != nil {
		writeError(w, err)
		return
	}
	entries, err := s.warmEntries(sample, in)
	if err == nil {
		err = s.keepPins(r.Context(), entries)
	}
	if err != nil {
		writeError(w, err)
		return
	}
	sample.Vouch(r.Context())
	s.store(w, entries, Stored{Skipped: len(in.Rows) - len(entries), Tenant: sample.Tenant()}, nil)
}

func (s *Server) warmSample(ctx context.Context, in WarmRequest) (*proxy.Inspection, error) {
	sample, err := s.inspect(ctx, in.Sample)
	if err != nil {
		return nil, err
	}
	if reason := sample.WhyPassed(); reason != "" {
		return nil, invalid("requests like the sample are never looked up (%s), so warming would not help", reason)
	}
	if in.TTL != "" {
		sample.TTL, err = parseDuration("the TTL", in.TTL)
	}
	return sample, err
}

func (s *Server) warmEntries(sample *proxy.Inspection, in WarmRequest) ([]*cache.Entry, error) {
	var entries []*cache.Entry
	rows, err := distinctRows(in.Rows)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		q, err := sample.Asking(row.Question)
		if err != nil {
			return nil, invalid("%v", err)
		}
		usage := estimateUsage(q.Request, row.Answer)
		body := q.Request.Format.TextAnswer(q.Request.Model, row.Answer, usage)
		e := s.cache.NewEntry(q, &llm.Answer{Body: body, Text: row.Answer, Usage: usage}, sample.TTL)
		s.cache.SetPinned(e, in.Pin)
		entries = append(entries, e)
	}
	return entries, nil
}

// estimatingModel's tokenizer serves for every model, since the budget's own
// guess errs high, and would overstate the savings.
const estimatingModel = "gpt-4o"

// estimateUsage values an answer that no provider billed.
func estimateUsage(req *llm.Request, answer string) llm.Usage {
	counter := budget.CounterFor(estimatingModel).Within(req.Messages)
	usage := llm.Usage{Output: counter.Text(answer)}
	for _, message := range req.Messages {
		usage.Input += counter.Message(message)
	}
	return usage
}

// keepPins pins the entries that replace a pinned one, so that warming an FAQ
// again changes its answers and not their protection.
func (s *Server) keepPins(ctx context.Context, entries []*cache.Entry) error {
	return s.besideStored(ctx, entries, func(e, old *cache.Entry) {
		if old != nil && old.Pinned {
			s.cache.SetPinned(e, true)
		}
	})
}
