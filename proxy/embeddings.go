package proxy

import (
	"net/http"
	"slices"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/embeddings"
	"github.com/reprise-proxy/reprise/proxy/internal/failure"
)

// embeddingBatch is a request for embeddings, each of which is an entry of its
// own: the vector is its Body, and the model that the provider named its Text.
type embeddingBatch struct {
	*cache.Batch
	request *embeddings.Request
	// entries has one for each input, nil where the provider is needed.
	entries []*cache.Entry
}

// embeddings is the way of a request for embeddings.
func (p *Proxy) embeddings(w *client, r *request, report *Report) {
	req, err := embeddings.Parse(r.content.bytes)
	if err != nil {
		w.fail(failure.New(http.StatusBadRequest, "invalid_json", err.Error()))
		return
	}
	if report.Model = req.Model; req.Uncacheable != "" {
		p.passUnread(w, r, report, cache.Reason(req.Uncacheable), r.content.lend(req.Body))
		return
	}
	b := &embeddingBatch{request: req, Batch: p.Cache.NewBatch(r.scope(), cache.Inputs{
		Format: embeddingsAPI, Model: req.Model, User: req.User, Identity: req.Identity, WriteContext: req.WriteContext, Items: req.Inputs,
	})}
	lookUp := func() cache.Decision {
		b.entries, report.Decision = p.Cache.LookupEach(r.Context(), b.Batch, p.policy(r, nil), ofOneModel)
		return report.Decision
	}
	shared, d := p.collapse(r, &b.Query, lookUp(), nil, lookUp)
	defer shared.close()

	var out reply
	switch report.Query = &b.Query; {
	case d.Entry != nil:
		report.Decision = d
		out = reply{body: b.assemble(), hit: &hitLabel{decision: d, requestID: r.id, now: p.Now()}}
	case r.controls.OnlyIfCached:
		out = p.notCached(r, report.Decision)
	default:
		out = p.fetchMissing(w, r, shared, b, report)
		defer out.close()
	}
	shared.finish()
	w.send(out)
}

func (b *embeddingBatch) missing() (positions []int) {
	for i, e := range b.entries {
		if e == nil {
			positions = append(positions, i)
		}
	}
	return positions
}

func (b *embeddingBatch) assemble() []byte {
	reply := embeddings.Reply{Model: b.entries[0].Text}
	for _, e := range b.entries {
		reply.Vectors, reply.Tokens = append(reply.Vectors, e.Body), reply.Tokens+e.Usage.Input
	}
	return reply.Body(b.request.Base64)
}

// fetchMissing asks the provider for the inputs that are not stored, and stores them.
func (p *Proxy) fetchMissing(w *client, r *request, shared *sharedCall, b *embeddingBatch, report *Report) reply {
	missing, body := b.missing(), b.request.Body
	partial := len(missing) < len(b.entries)
	if partial {
		body = b.request.Subset(missing)
	}
	resp, err := p.send(shared.ctx, r, body) //nolint:bodyclose // it is the reply's source
	if err != nil {
		return reply{err: upstreamFailure(err)}
	}
	header := relayedHeader(resp.Header, forwardStatus(report.Decision, false))
	out := unreadReply(resp, header, nil)
	if resp.StatusCode == http.StatusOK {
		out = readReply(w, resp, header, streamOverhead*p.MaxAnswer, shared)
	}
	if out.source = resp.Body; out.status != http.StatusOK {
		return out
	}

	fresh, err := embeddings.ParseReply(out.body, len(missing))
	switch understood := err == nil && out.rest == nil; {
	case understood && ofOneModel(append(b.entries, &cache.Entry{Text: fresh.Model, Body: fresh.Vectors[0]})):
	case partial:
		// These vectors cannot join the stored ones, so the provider gives them all.
		out.close()
		clear(b.entries)
		report.Reason = ""
		return p.fetchMissing(w, r, shared, b, report)
	default:
		if report.Store {
			report.Unstored = cache.Incomplete
		}
		return out
	}
	p.trust.Accept(r.Context(), r.credential(), r.arrived)
	report.Fresh = &llm.Answer{Usage: llm.Usage{Input: fresh.Tokens}}
	if entries := p.entriesOf(r, b, fresh, missing); report.Store {
		if err := p.Cache.SaveEach(r.Context(), b.Batch, entries); err != nil {
			report.Unstored = p.notStored(&b.Query, cache.ReasonNotSaved(err))
		} else {
			report.Stored = entries[0]
			markStored(header, report.Decision)
		}
	}
	if partial {
		out.body = b.assemble()
	}
	return out
}

// ofOneModel is false if a model's name has led to different ones over time.
func ofOneModel(entries []*cache.Entry) bool {
	var first *cache.Entry
	width := 0
	return !slices.ContainsFunc(entries, func(e *cache.Entry) bool {
		if e != nil && first == nil {
			first, width = e, embeddings.Vector(e.Body).Width()
		}
		return e != nil && (e.Text != first.Text || embeddings.Vector(e.Body).Width() != width)
	})
}

// entriesOf makes entries of the fresh vectors, and puts them in the batch. The
// provider bills a batch as a whole, so its tokens are shared out by the
// inputs' lengths.
func (p *Proxy) entriesOf(r *request, b *embeddingBatch, fresh *embeddings.Reply, positions []int) []*cache.Entry {
	tokens, length := fresh.Tokens, 0
	for _, at := range positions {
		length += len(b.request.Inputs[at])
	}
	entries := make([]*cache.Entry, len(positions))
	for i, at := range positions {
		share := tokens * len(b.request.Inputs[at]) / length
		tokens, length = tokens-share, length-len(b.request.Inputs[at])
		answer := llm.Answer{Body: fresh.Vectors[i], Text: fresh.Model, Usage: llm.Usage{Input: share}}
		entries[i] = p.Cache.ItemEntry(b.Batch, at, answer, r.controls.TTL)
		b.entries[at] = entries[i]
	}
	return entries
}
