package cache

import (
	"context"
	"time"

	"github.com/reprise-proxy/reprise/internal/breaker"
)

const (
	// minBudget is how long a lookup may wait for all of its dependencies together.
	minBudget = 250 * time.Millisecond
	// writeRoundTrips is how many calls' time a write has. A full store evicts first.
	writeRoundTrips = 20
)

// budget is minBudget under the default deadlines, and grows with longer ones.
func (c *Cache) budget() time.Duration {
	return max(minBudget, c.opts.StoreTimeout*5/2, c.opts.EmbedderTimeout+c.opts.StoreTimeout/2)
}

// startBudget returns the context of a lookup's calls.
func (c *Cache) startBudget(ctx context.Context, q *Query) context.Context {
	q.deadline = time.Now().Add(c.budget())
	return breaker.WithBudget(ctx, q.deadline)
}

// endBudget tells a lookup that ran out of time from one that met a failure.
// Its answer is still stored.
func (q *Query) endBudget(d Decision) Decision {
	if d.Entry == nil && q.hasEpoch && (q.storeFailed || q.matcherFailed) && time.Now().After(q.deadline) {
		d.Reason, q.storeFailed = LookupTimeout, false
	}
	return d
}

// write runs a call that stores something. A lookup's budget does not limit it.
func (c *Cache) write(ctx context.Context, fn func(context.Context) error) error {
	return c.writeBreaker.DoFor(ctx, writeRoundTrips*c.opts.StoreTimeout, fn)
}

// reachStore makes first contact, which takes a few round trips to connect.
func (c *Cache) reachStore() error {
	return c.storeBreaker.DoFor(c.ctx, 5*c.opts.StoreTimeout, c.storeBreaker.Probe)
}
