package cache

import (
	"context"
	"time"

	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/prompt/passages"
	"github.com/reprise-proxy/reprise/prompt/task"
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
// which must not be ExactOnly. It can be looked up, and not saved. It has the
// entry's end user, and takes any passages to fit.
func (c *Cache) Beside(e *Entry, text string) *Query {
	s := &subject{partition: e.Partition, text: text, asker: e.Basis.Asker}
	if _, rest, ok := passages.Question(text); !ok || rest != "" {
		s.exactOnly = LongQuestion
	} else if s.task = task.InMessage(text); s.task != "" {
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
