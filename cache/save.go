package cache

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/reprise-proxy/reprise/internal/breaker"
	"github.com/reprise-proxy/reprise/llm"
)

// ErrPinned reports a Save that left a pinned entry in its place.
var ErrPinned = errors.New("the entry is pinned")

// linkedTTL is how long an answer about linked content stays fresh, unless the
// client says otherwise. What is behind a URL can change at any time.
const linkedTTL = time.Minute

// NewEntry returns the entry that holds an answer to the query. A ttl of zero
// means the default.
func (c *Cache) NewEntry(q *Query, answer *llm.Answer, ttl time.Duration) *Entry {
	s := c.subjectOf(q)
	e := c.blankEntry(q.Scope, q.Request.User, q.Request.Model, ttl)
	if q.Request.Linked && ttl == 0 {
		e.Expires = e.Created.Add(min(linkedTTL, c.opts.TTL))
		e.Discard = e.Expires
	}
	e.Key, e.Partition, e.Question, e.Context = q.Key, s.partition, s.text, q.describe()
	e.ExactOnly = answer.ExactOnly || s.exactOnly != ""
	if e.Basis = q.basisOf(answer); q.keyed.Shaped(answer) {
		e.Key, e.ExactOnly = q.wholeKey, true // it holds for this time or id alone
	}
	e.Format, e.Body, e.Text, e.Usage = q.Request.Format.Name(), answer.Body, answer.Text, answer.Usage
	if answer.Impersonal != nil {
		e.Body = answer.Impersonal
	}
	return e
}

func (c *Cache) blankEntry(scope Scope, user, model string, ttl time.Duration) *Entry {
	if ttl == 0 {
		ttl = c.opts.TTL
	}
	now := c.opts.Now()
	return &Entry{
		Tenant: scope.Tenant, User: UserDigest(user), Model: model, Tags: scope.Tags,
		Created: now, Expires: now.Add(ttl), Discard: now.Add(ttl + c.opts.KeepStale),
	}
}

// Save stores a fresh answer, in place of any older one for the same request.
// The next lookup finds it in both tiers.
func (c *Cache) Save(ctx context.Context, q *Query, answer *llm.Answer, ttl time.Duration) (*Entry, error) {
	// Read again, since an operator may have pinned it, or a rewording, while the provider wrote.
	if c.isPinned(ctx, q, q.Key) || q.approvals != c.faqs.version.Load() && c.matchApproved(ctx, q).Serve {
		return nil, ErrPinned
	}
	e := c.NewEntry(q, answer, ttl)
	// A tool call or a refusal is indexed too, so that it votes against its neighbours.
	searchable := q.subject.exactOnly == "" && c.opts.Embedder != nil
	vector, matcherFailed := q.vector, q.matcherFailed
	if err := c.putThen(ctx, q, []*Entry{e}, func() {
		if searchable {
			c.indexSaved(ctx, e, vector, matcherFailed)
		}
	}); err != nil {
		return nil, err
	}
	c.learnWording(ctx, q, answer, ttl)
	if !searchable {
		return e, nil
	}
	if words, ok := wordsKey(e.Partition, q.subject.question); ok && !e.ExactOnly {
		if old, taken := c.byWords.Get(words); !taken || old == e.Key || !c.isPinned(ctx, q, old) {
			c.byWords.Set(words, e.Key)
		}
	}
	return e, nil
}

func (c *Cache) indexSaved(ctx context.Context, e *Entry, vector Vector, matcherFailed bool) {
	if vector.Values != nil && !matcherFailed {
		c.indexer.place(ctx, pointOf(e, vector))
		return
	}
	indexed := c.indexer.enqueue(e)
	// Other replicas cannot wait for this one's queue, so the reply does.
	if c.opts.SharedIndex && !matcherFailed && c.embedderBreaker.Health() == nil {
		c.indexer.await(ctx, indexed, c.opts.StoreTimeout)
	}
}

// PurgedSince reports whether a purge may have begun since the query missed.
func (c *Cache) PurgedSince(ctx context.Context, q *Query) bool {
	now := Query{Key: q.Key}
	if c.Flags().Shared() {
		c.get(ctx, &now, q.Key) // its epoch is that of a key
	}
	c.readEpoch(ctx, &now)
	return !now.hasEpoch || now.epoch != q.epoch
}

func (c *Cache) isPinned(ctx context.Context, q *Query, key Key) bool {
	entries := c.get(ctx, q, key)
	return entries != nil && entries[0] != nil && entries[0].Pinned
}

func (c *Cache) put(ctx context.Context, q *Query, entries ...*Entry) error {
	return c.putThen(ctx, q, entries, func() {})
}

// putThen stores entries, and calls then if that worked. The request waits for
// both as long as for a lookup. After that they go on without it and count as
// done, so that a distant store fills; a failure shows in Health.
func (c *Cache) putThen(ctx context.Context, q *Query, entries []*Entry, then func()) error {
	err, epoch := breaker.ErrOpen, q.epoch
	var stored atomic.Bool
	if !q.storeFailed {
		_, err = breaker.Within(c.budget(), func() (none struct{}, err error) {
			if err = c.write(ctx, func(ctx context.Context) error { return c.store.Put(ctx, epoch, entries...) }); err == nil {
				stored.Store(true)
				then()
			}
			return none, err
		})
	}
	if stored.Load() {
		err = nil
	}
	if q.noteFetched(entries, err); errors.Is(err, breaker.ErrLate) {
		return nil
	}
	return err
}

func pointOf(e *Entry, vector Vector) Point {
	return Point{Key: e.Key, Partition: e.Partition, Vector: vector, Expires: e.Expires}
}
