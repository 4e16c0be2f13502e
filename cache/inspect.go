package cache

import (
	"context"
	"time"

	"github.com/reprise-proxy/reprise/cache/match"
)

// never is when a pinned entry expires. Stores count nanoseconds, which run
// out in 2262.
var never = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)

// Analysed returns the query's question if the lookup has read it. Unlike
// Cache.Question, it costs nothing.
func (q *Query) Analysed() (question string, partition Key, ok bool) {
	if q.subject == nil {
		return "", Key{}, false
	}
	return q.subject.text, q.subject.partition, true
}

// Beside returns a query for a question in the context of a stored entry,
// which must not be ExactOnly. It serves for Rehearse alone.
func (c *Cache) Beside(e *Entry, text string) *Query {
	s := &subject{partition: e.Partition, text: text}
	if _, rest, ok := match.Split(text); !ok || rest != "" {
		s.exactOnly = LongQuestion
	} else if match.MessageTreatsTextAsData(text) {
		s.exactOnly = TextIsData
	} else {
		s.question = match.NewQuestion(text)
	}
	q := &Query{Scope: Scope{Tenant: e.Tenant}, subject: s}
	if text == e.Question {
		q.Key = e.Key
	}
	return q
}

// Nearby is a stored entry and its similarity to a question.
type Nearby struct {
	Entry      *Entry
	Similarity float64
}

// Rehearse decides as Similar does, and also returns the entries it weighed.
// It does not use up the strictness that a wrong hit put on the tenant.
func (c *Cache) Rehearse(ctx context.Context, q *Query, limits Limits) (Match, []Nearby) {
	restore := c.evidence.preserve(q.Scope.Tenant)
	m := c.Similar(ctx, q, limits)
	restore()
	if q.vector.Values == nil {
		return m, nil
	}
	// A failure here costs the list, and leaves the decision as it is.
	found, _ := call(ctx, c.indexBreaker, func(ctx context.Context) ([]Neighbour, error) {
		return c.index.Search(ctx, q.subject.partition, q.vector, match.MaxNeighbours)
	})
	var nearby []Nearby
	for _, n := range found {
		if stored := c.get(ctx, q, n.Key); stored != nil && c.eligible(q, stored[0], Limits{}) {
			nearby = append(nearby, Nearby{stored[0], min(n.Similarity, 1)})
		}
	}
	return m, nearby
}

// preserve returns a function that gives back the strict decisions which the
// tenant has used since.
func (e *evidence) preserve(tenant string) (restore func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	t := e.strict[tenant]
	if t == nil {
		return func() {}
	}
	left := t.decisionsLeft
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if t.decisionsLeft = left; e.strict[tenant] == nil {
			e.strict[tenant] = t
		}
	}
}

// SetPinned pins an entry that is not yet stored, or unpins it and starts its
// life anew.
func (c *Cache) SetPinned(e *Entry, pinned bool) {
	if pinned {
		e.Expires, e.Discard = never, never
	} else if e.Pinned {
		fresh := c.blankEntry(Scope{}, "", "", 0)
		e.Expires, e.Discard = fresh.Expires, fresh.Discard
	}
	e.Pinned = pinned
}

// Amend stores a changed copy of an entry. If a purge runs in the meantime it
// returns ErrPurged, so that it never brings back what was removed.
func (c *Cache) Amend(ctx context.Context, key Key, change func(*Entry) error) (*Entry, error) {
	epoch, err := c.store.Epoch(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := c.Find(ctx, "", key)
	if err != nil {
		return nil, err
	}
	e := *stored
	if err := change(&e); err != nil {
		return nil, err
	}
	if err := c.store.Put(ctx, epoch, &e); err != nil {
		return nil, err
	}
	// The index keeps its own copy of the expiry.
	if !e.ExactOnly && c.opts.Embedder != nil && !e.Expires.Equal(stored.Expires) {
		c.indexer.await(ctx, c.indexer.enqueue(&e), c.opts.EmbedderTimeout)
	}
	return &e, nil
}
