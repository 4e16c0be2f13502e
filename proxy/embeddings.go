package proxy

import (
	"context"
	"net/http"
	"slices"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/embeddings"
	"github.com/reprise-proxy/reprise/metrics"
)

// embeddingBatch is a request for embeddings, each of which is an entry of its
// own: the vector is its Body, and the model that the provider named its Text.
type embeddingBatch struct {
	*exchange
	request *embeddings.Request
	batch   *cache.Batch
	// entries has one for each input, nil where the provider is needed.
	entries []*cache.Entry
}

func (x *exchange) serveEmbeddings() {
	if !x.readControls() || !x.readBody() {
		return
	}
	req, err := embeddings.Parse(x.body.bytes)
	if err != nil {
		x.reject(http.StatusBadRequest, "invalid_json", err.Error())
		return
	}
	x.Model = req.Model
	if req.Uncacheable != "" {
		x.passUnread(req.Uncacheable, x.body.lend(req.Body))
		return
	}
	b := &embeddingBatch{exchange: x, request: req, batch: x.Cache.NewBatch(x.scope(), cache.Inputs{
		Format: embeddingsAPI, Model: req.Model, User: req.User, Identity: req.Identity,
		WriteContext: req.WriteContext, Items: req.Inputs,
	})}
	x.Outcome, x.Query = metrics.Miss, &b.batch.Query
	x.answer(b.serveStored, func() bool { return false }, b.fetchMissing)
}

// serveStored looks up every input, and serves the request if it has them all.
func (b *embeddingBatch) serveStored(as metrics.Outcome) bool {
	b.entries = b.Cache.Each(b.r.Context(), b.batch, b.controls.limits)
	switch {
	case b.controls.noCache:
		b.Reason = reasonNoCache
	case len(b.missing()) == len(b.entries):
		return false
	case !ofOneModel(b.entries):
	case !b.trusted():
		b.Reason = reasonUnverified
	case b.Shadow:
		b.Reason = reasonShadow
		b.Metrics.Ledger.WouldHit(b.Model, usageOf(b.entries))
	case slices.Contains(b.entries, nil):
		b.Reason = reasonPartial
		return false
	default:
		b.Outcome, b.Reason = as, ""
		b.Metrics.Ledger.Hit(b.Model, metrics.Cause(as), usageOf(b.entries))
		oldest := slices.MinFunc(b.entries, func(a, b *cache.Entry) int { return a.Created.Compare(b.Created) })
		b.setHitHeaders(oldest, b.Now())
		b.reply(http.StatusOK, jsonType, b.assemble())
		return true
	}
	clear(b.entries)
	return false
}

func (b *embeddingBatch) missing() (positions []int) {
	for i, e := range b.entries {
		if e == nil {
			positions = append(positions, i)
		}
	}
	return positions
}

func usageOf(entries []*cache.Entry) (usage llm.Usage) {
	for _, e := range entries {
		if e != nil {
			usage.Input += e.Usage.Input
		}
	}
	return usage
}

func (b *embeddingBatch) assemble() []byte {
	reply := embeddings.Reply{Model: b.entries[0].Text, Tokens: usageOf(b.entries).Input}
	for _, e := range b.entries {
		reply.Vectors = append(reply.Vectors, e.Body)
	}
	return reply.Body(b.request.Base64)
}

// fetchMissing asks the provider for the inputs that are not stored.
func (b *embeddingBatch) fetchMissing(ctx context.Context) {
	if !b.mayForward() {
		return
	}
	missing, request := b.missing(), b.request.Body
	partial := len(missing) < len(b.entries)
	if partial {
		request = b.request.Subset(missing)
	}
	resp, err := b.send(ctx, request)
	if err != nil {
		b.failUpstream(err)
		return
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		b.relayUnread(resp, nil)
		return
	}
	body, whole, err := readUpTo(resp, streamOverhead*b.MaxAnswer)
	if err != nil {
		b.failUpstream(err)
		return
	}
	saved := usageOf(b.entries)
	reply, err := embeddings.ParseReply(body, len(missing))
	switch understood := whole && err == nil; {
	case understood && (!partial || ofOneModel(append(b.entries, &cache.Entry{Text: reply.Model, Body: reply.Vectors[0]}))):
		b.keep(reply, missing)
	case partial:
		// These vectors cannot join the stored ones, so the provider gives them all.
		clear(b.entries)
		b.Reason = ""
		b.fetchMissing(ctx)
		return
	default:
		b.notStored(unstoredIncomplete)
		b.relayUnread(resp, body)
		return
	}
	if partial {
		b.Metrics.Ledger.Hit(b.Model, metrics.SavedExact, saved)
		body = b.assemble()
	}
	b.relayHeader(resp, int64(len(body)))
	b.write(body)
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

// keep stores the fresh vectors. The provider bills a batch as a whole, so its
// tokens are shared out by the inputs' lengths.
func (b *embeddingBatch) keep(reply *embeddings.Reply, positions []int) {
	b.noteSuccess()
	b.Metrics.Ledger.Forwarded(b.Model, llm.Usage{Input: reply.Tokens})
	tokens, length := reply.Tokens, 0
	for _, at := range positions {
		length += len(b.request.Inputs[at])
	}
	fresh := make([]*cache.Entry, len(positions))
	for i, at := range positions {
		share := tokens * len(b.request.Inputs[at]) / length
		tokens, length = tokens-share, length-len(b.request.Inputs[at])
		answer := llm.Answer{Body: reply.Vectors[i], Text: reply.Model, Usage: llm.Usage{Input: share}}
		fresh[i] = b.Cache.ItemEntry(b.batch, at, answer, b.controls.ttl)
		b.entries[at] = fresh[i]
	}
	if b.controls.noStore {
		return
	}
	if err := b.Cache.SaveEach(b.r.Context(), b.batch, fresh); err != nil {
		b.notStored(saveFailure(err))
		return
	}
	b.Entry = fresh[0]
}
