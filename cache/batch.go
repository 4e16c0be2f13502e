package cache

import (
	"context"
	"crypto/sha256"
	"io"
	"slices"
	"time"

	"github.com/reprise-proxy/reprise/llm"
)

// batchChunk is how many of a batch's entries share one deadline.
const batchChunk = 64

// Inputs is a request whose inputs are answered one by one, as embeddings are.
type Inputs struct {
	Format, Model  string
	User, Identity string
	// WriteContext writes all else that can change an input's answer.
	WriteContext func(io.Writer)
	Items        [][]byte
}

// Batch is a Query with an entry for each input. Its Key stands for them all.
type Batch struct {
	Query
	inputs Inputs
	keys   []Key
}

// NewBatch computes the inputs' keys.
func (c *Cache) NewBatch(scope Scope, inputs Inputs) *Batch {
	scope = c.withDefaults(scope)
	b := &Batch{Query: Query{Scope: scope}, inputs: inputs, keys: make([]Key, len(inputs.Items))}
	b.context = contextKey(scope, inputs.Identity, inputs.WriteContext)
	b.subject = &subject{partition: b.context, exactOnly: NoQuestion}
	all := sha256.New()
	for i, item := range inputs.Items {
		b.keys[i] = exactKey(b.context, item)
		all.Write(b.keys[i][:])
	}
	all.Sum(b.Key[:0])
	return b
}

// LookupEach returns an entry for each input, nil where none may be served.
// The decision is a hit if it has them all. agree reports whether entries may
// stand in one reply.
func (c *Cache) LookupEach(ctx context.Context, b *Batch, p Policy, agree func([]*Entry) bool) ([]*Entry, Decision) {
	entries, d := c.each(ctx, b, p.Limits), c.miss(p)
	found := slices.DeleteFunc(slices.Clone(entries), func(e *Entry) bool { return e == nil })
	if p.NoCache {
		d.Reason = NoCache
	} else if len(found) > 0 && agree(found) {
		d = c.offer(d, slices.MinFunc(found, func(a, b *Entry) int { return a.Created.Compare(b.Created) }), Exact, p)
		d.Store = !p.NoStore // shadow mode too must store the inputs that are missing
		d.Worth = llm.Usage{}
		for _, e := range found {
			d.Worth.Input += e.Usage.Input
		}
	}
	switch {
	case d.Entry == nil:
		clear(entries)
	case len(found) < len(entries):
		d = d.withdrawn(Partial)
	default:
		return entries, d
	}
	c.readEpoch(ctx, &b.Query)
	return entries, b.endBudget(d)
}

// each starts the budget anew at each hit, since a large batch that is stored is
// worth the wait.
func (c *Cache) each(ctx context.Context, b *Batch, limits Limits) []*Entry {
	entries, now := make([]*Entry, len(b.keys)), c.opts.Now()
	limited := c.startBudget(ctx, &b.Query)
	for start := 0; start < len(b.keys); start += batchChunk {
		for i, e := range c.getOwn(limited, &b.Query, b.keys[start:min(start+batchChunk, len(b.keys))]...) {
			if e != nil && limits.Allow(e, now) {
				entries[start+i], limited = e, c.startBudget(ctx, &b.Query)
			}
		}
	}
	return entries
}

// ItemEntry returns the entry that holds the answer to one input.
func (c *Cache) ItemEntry(b *Batch, position int, answer llm.Answer, ttl time.Duration) *Entry {
	e := c.blankEntry(b.Scope, b.inputs.User, b.inputs.Model, ttl)
	e.Key, e.Partition, e.ExactOnly = b.keys[position], b.context, true
	e.Format, e.Body, e.Text, e.Usage = b.inputs.Format, answer.Body, answer.Text, answer.Usage
	return e
}

// SaveEach stores entries that ItemEntry made.
func (c *Cache) SaveEach(ctx context.Context, b *Batch, entries []*Entry) error {
	for chunk := range slices.Chunk(entries, batchChunk) {
		if err := c.put(ctx, &b.Query, chunk...); err != nil {
			b.noteFetched(entries, err)
			return err
		}
	}
	return nil
}
