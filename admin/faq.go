package admin

import (
	"bytes"
	"cmp"
	"context"
	"net/http"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/prompt/budget"
)

// maxNamespace is the longest Reprise-Namespace that a client can send.
const maxNamespace = 256

// FAQRequest is an FAQ for a whole tenant, or for one of its namespaces.
type FAQRequest struct {
	Caller
	Tenant    string   `json:"tenant,omitzero" doc:"In place of api_key."`
	Namespace string   `json:"namespace,omitzero" doc:"As in Reprise-Namespace; the whole tenant if absent."`
	Rows      []FAQRow `json:"rows,omitzero"`
	File      []byte   `json:"file,omitzero" doc:"In place of rows: a workbook, CSV or JSON Lines, in base64."`
	Prune     bool     `json:"prune,omitzero" doc:"Remove the rows of earlier files that this one lacks."`
}

func (s *Server) loadFAQ(w http.ResponseWriter, r *http.Request) {
	var in FAQRequest
	if err := readInput(w, r, &in); err != nil {
		writeError(w, err)
		return
	}
	faq, entries, result, err := s.faqEntries(r.Context(), in)
	if err != nil {
		writeError(w, err)
		return
	}
	s.store(w, entries, result, func(result *Stored) (err error) {
		if in.Prune {
			result.Removed, err = s.prune(s.life, faq, entries)
		}
		return err
	})
}

func (s *Server) faqEntries(ctx context.Context, in FAQRequest) (faq cache.FAQ, entries []*cache.Entry, result Stored, err error) {
	if in.File != nil {
		if in.Rows, result.Sections, err = ReadFAQ(bytes.NewReader(in.File)); err != nil {
			return faq, nil, result, invalid("%v", err)
		}
	}
	rows, err := distinctRows(in.Rows)
	switch {
	case err != nil:
		return faq, nil, result, err
	case len(rows) == 0:
		return faq, nil, result, invalid("the FAQ has no rows")
	case len(in.Namespace) > maxNamespace:
		return faq, nil, result, invalid("the namespace must be at most %d bytes", maxNamespace)
	case in.Tenant != "" && !s.Proxy.Callers.MayExist(in.Tenant):
		return faq, nil, result, invalid("there is no such tenant; give a client key's name, or the id that reprise tenant prints")
	}
	caller, err := s.inspect(ctx, Sample{Caller: in.Caller, Tenant: in.Tenant, Body: "{}"})
	if err != nil {
		return faq, nil, result, err
	}
	caller.Vouch(ctx)
	faq = cache.FAQ{Tenant: caller.Tenant(), Namespace: cmp.Or(in.Namespace, in.header().Get("Reprise-Namespace"))}
	for _, row := range rows {
		entries = append(entries, s.faqEntry(faq, row.Question, row.Answer))
	}
	result.Skipped, result.Tenant = len(in.Rows)-len(rows), faq.Tenant
	// A row keeps its age, by which the FAQ knows what was learned beside it.
	return faq, entries, result, s.besideStored(ctx, entries, func(e, old *cache.Entry) {
		if old != nil {
			e.Created = old.Created
		}
	})
}

// faqEntry counts the answer's tokens. A hit adds those of its own prompt.
func (s *Server) faqEntry(faq cache.FAQ, question, answer string) *cache.Entry {
	return s.cache.NewFAQEntry(faq, question, answer, llm.Usage{Output: budget.CounterFor(estimatingModel).Text(answer)})
}

// prune removes the FAQ's rows that are not among those kept. An answer that was
// approved in the console came from no file, and stays; it has a Model.
func (s *Server) prune(ctx context.Context, faq cache.FAQ, kept []*cache.Entry) (int, error) {
	keep, partition := map[cache.Key]bool{}, faq.Partition()
	for _, e := range kept {
		keep[e.Key] = true
	}
	var gone []cache.Key
	if err := s.cache.Scan(ctx, cache.Selector{Tenant: faq.Tenant, Pinned: true}, func(e *cache.Entry) error {
		if e.Partition == partition && e.Format == cache.FAQFormat && e.Model == "" && !keep[e.Key] {
			gone = append(gone, e.Key)
		}
		return nil
	}); err != nil {
		return 0, err
	}
	return len(gone), s.cache.Remove(ctx, gone)
}
