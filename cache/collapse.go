package cache

import (
	"context"
	"errors"
	"time"

	"github.com/reprise-proxy/reprise/internal/breaker"
)

// Claim is the outcome of asking to be the one replica that fetches an answer.
type Claim struct {
	// Release is nil while another replica holds the claim.
	Release func()
	// LookAgain says that the answer may have been stored since the lookup.
	LookAgain bool
}

// Claim lets one replica at a time fetch the query's answer. Without a shared
// store, or with a failing or slow one, every claim succeeds. A query's first
// claim is the last call of its lookup's budget.
func (c *Cache) Claim(ctx context.Context, q *Query, ttl time.Duration) Claim {
	claimer, shared := c.store.(Claimer)
	if !shared || q.storeFailed {
		return Claim{Release: func() {}, LookAgain: true}
	}
	if !q.deadline.IsZero() {
		ctx, q.deadline = breaker.WithBudget(ctx, q.deadline), time.Time{}
	}
	key, isBatch := q.Key, q.Request == nil
	held, release := context.WithCancel(c.ctx)
	claim, err := breaker.Call(ctx, c.writeBreaker, func(ctx context.Context) (Claim, error) {
		free, stored, err := claimer.Claim(ctx, key, ttl)
		if free == nil {
			return Claim{LookAgain: true}, err
		}
		// Nobody waits for this; a claim that is not freed lapses.
		context.AfterFunc(held, func() {
			_ = c.writeBreaker.Try(c.ctx, func(ctx context.Context) error { free(ctx); return nil })
		})
		return Claim{Release: release, LookAgain: stored || isBatch}, nil
	})
	if err != nil {
		q.storeFailed = !errors.Is(err, breaker.ErrLate)
		return Claim{Release: release}
	}
	if claim.Release == nil {
		release()
	}
	return claim
}

// Fetched is what a request has made of its provider's answer, for the equal
// requests that waited for it on this replica.
type Fetched struct {
	entries map[Key]*Entry
	// unstored says that the store may lack them, although no purge refused them.
	unstored bool
}

// Fetched returns the entries that were saved for the query, or that a failure
// of the store kept out.
func (q *Query) Fetched() Fetched { return q.fetched }

// Follow lets the query's next lookups find what another has fetched, where the
// store cannot give it.
func (q *Query) Follow(leader Fetched) { q.leader = leader }

func (q *Query) noteFetched(entries []*Entry, err error) {
	if errors.Is(err, ErrPurged) {
		return
	}
	if q.fetched.entries == nil {
		q.fetched.entries = map[Key]*Entry{}
	}
	for _, e := range entries {
		q.fetched.entries[e.Key] = e
	}
	q.fetched.unstored = q.fetched.unstored || err != nil
}

// getOwn is get for the keys of the request itself.
func (c *Cache) getOwn(ctx context.Context, q *Query, keys ...Key) []*Entry {
	entries := c.get(ctx, q, keys...)
	if q.leader.entries == nil || entries != nil && !q.leader.unstored {
		return entries
	}
	if entries == nil {
		entries = make([]*Entry, len(keys))
	}
	for i, key := range keys {
		if e := q.leader.entries[key]; e != nil && (entries[i] == nil || !entries[i].Pinned) {
			entries[i] = e
		}
	}
	return entries
}
