package cache

import (
	"cmp"
	"context"
	"time"

	"github.com/reprise-proxy/reprise/internal/breaker"
)

// Lookup decides what becomes of a request. It changes nothing that a later
// decision depends on, so it also serves to predict one. A caller that follows
// the decision passes it to Act first.
func (c *Cache) Lookup(ctx context.Context, q *Query, p Policy) Decision {
	return q.endBudget(c.lookup(c.startBudget(ctx, q), q, p))
}

func (c *Cache) lookup(ctx context.Context, q *Query, p Policy) Decision {
	q.approvals = c.faqs.version.Load()
	d := c.LookupExact(ctx, q, p)
	if d.Approved == nil {
		if m := c.matchFAQ(ctx, q, p.Limits, d.Own != nil); m.Serve {
			d = c.offer(c.miss(p), m.Candidate.served(c.opts.Now()), Approved, p)
			d.Match, d.Reason = m, cmp.Or(d.Reason, m.Reason)
		}
	}
	if d.Entry != nil || d.Approved != nil {
		return d
	}
	c.readEpoch(ctx, q)
	// An entry of its own that is due for renewal is not passed over, unless for an approved one.
	if d.Own != nil || p.NoCache {
		if m := c.matchApproved(ctx, q); m.Serve {
			d.Match = m
			return c.offer(d, m.Candidate, Approved, p)
		}
		return d
	}
	d.Match = c.similar(ctx, q, p.Limits)
	if d.Reason = d.Match.Reason; !d.Match.Serve {
		return d
	}
	if d = c.offer(d, d.Match.Candidate, Semantic, p); d.Outcome == Semantic && !p.OnlyIfCached && c.auditDue() {
		d.HeldBack, d.HeldBackAs, d.audit, d.Collapse = d.Entry, Semantic, true, false
		return d.withdrawn(Audit)
	}
	return d
}

// LookupExact is the first step of Lookup. It finds only the answer to this
// very request, which an equal one may just have stored.
func (c *Cache) LookupExact(ctx context.Context, q *Query, p Policy) Decision {
	d := c.miss(p)
	if p.NoCache {
		d.Reason = NoCache
	}
	keys := []Key{q.Key}
	if len(q.keyed.Values) > 0 { // an answer that they shaped stands under the whole request
		keys = append(keys, q.wholeKey)
	}
	e, now := cmp.Or(c.getOwn(ctx, q, keys...)...), c.opts.Now()
	if e == nil {
		return d
	}
	d.Own = e
	switch {
	case e.Pinned:
		return c.offer(d, e, Approved, p)
	case p.NoCache:
	case c.outlivedLink(q, e, p, now):
		d.Reason = EntryExpired
	case p.Allow(e, now):
		return c.offer(d, e, Exact, p)
	default:
		if d.Reason = TooOld; !now.Before(e.Expires) {
			d.Reason = EntryExpired
		}
		if p.StaleIfError > 0 && now.Before(e.Expires.Add(p.StaleIfError)) && !c.opts.Shadow {
			d.stale = e
		}
	}
	return d
}

// outlivedLink finds an answer about linked content that has the default TTL,
// as an imported or upgraded cache may hold.
func (c *Cache) outlivedLink(q *Query, e *Entry, p Policy, now time.Time) bool {
	return q.Request != nil && q.Request.Linked && p.TTL == 0 && e.Expires.Sub(e.Created) == c.opts.TTL && now.Sub(e.Created) >= linkedTTL
}

// miss returns the decision for a request that finds nothing.
func (c *Cache) miss(p Policy) Decision {
	wantsOwnCall := p.NoCache || (p.HasMaxAge && p.MaxAge == 0)
	return Decision{Outcome: Miss, Store: !p.NoStore, Collapse: !p.NoStore && !p.OnlyIfCached && !wantsOwnCall && !c.opts.Shadow}
}

// offer decides on an entry that fits the request.
func (c *Cache) offer(d Decision, e *Entry, as Outcome, p Policy) Decision {
	if e.Pinned { // whether or not it is served, the provider's answer is not to be stored over it
		as, d.Approved, d.Store, d.Collapse = Approved, e, false, false
		if p.NoCache {
			return d.withdrawn(NoCache)
		} else if !p.Allow(e, c.opts.Now()) {
			return d.withdrawn(TooOld)
		}
	}
	if p.Barred != nil {
		if reason := p.Barred(); reason != "" {
			d.Barred = true
			return d.withdrawn(reason)
		}
	}
	switch {
	case !e.Pinned && !p.OnlyIfCached && p.Regenerates != nil && p.Regenerates():
		d.Reason, d.Store, d.Collapse = Regenerate, false, false
	case c.opts.Shadow:
		// Nothing is stored, so that the cache grows as a serving one would.
		d.Reason, d.Store, d.HeldBack, d.HeldBackAs, d.Worth = Shadow, false, e, as, e.Usage
	default:
		d.Outcome, d.Entry, d.Worth = as, e, e.Usage
	}
	return d
}

// Act counts a decision that is about to be followed, and gives the judge the
// last word on a semantic hit.
func (c *Cache) Act(ctx context.Context, q *Query, d Decision) Decision {
	if d.Match.strict {
		c.evidence.useStrictness(q.Scope.Tenant)
	}
	switch {
	case d.audit:
		c.evidence.sinceAudit.Store(0)
	case d.Outcome != Semantic:
	case !c.judgesEveryHit():
		c.evidence.sinceAudit.Add(1)
	default:
		if fits, err := c.judge(ctx, q.Scope.Tenant, caseOf(q, d.Match)); err != nil {
			return d.withdrawn(JudgeDown)
		} else if !fits {
			return d.withdrawn(JudgeRefused)
		}
	}
	return d
}

// Withdraw turns a hit that could not be served into a miss.
func (c *Cache) Withdraw(ctx context.Context, q *Query, d Decision, reason Reason) Decision {
	c.readEpoch(ctx, q)
	return d.withdrawn(reason)
}

// Fallback returns a hit to serve in place of a provider that is down, or that
// only limits its rate. If there is none, it returns the decision as it was.
func (c *Cache) Fallback(ctx context.Context, q *Query, p Policy, d Decision, down bool) Decision {
	hit := Decision{Outcome: Stale, Entry: d.stale}
	if d.audit { // it must not fail a request that the cache could have answered
		hit = Decision{Outcome: Semantic, Reason: d.Match.Reason, Entry: d.HeldBack, Worth: d.Worth, Match: d.Match}
	}
	if hit.Entry == nil || (!down && !d.audit) || (p.Barred != nil && p.Barred() != "") {
		return d
	}
	// A purge may have removed it while the provider was being waited for.
	if e, err := c.Find(ctx, q.Scope.Tenant, hit.Entry.Key); err != nil || !e.Created.Equal(hit.Entry.Created) {
		return d
	}
	return hit
}

// readEpoch is called once, before a miss waits for anything.
func (c *Cache) readEpoch(ctx context.Context, q *Query) {
	if !q.storeFailed && !q.hasEpoch {
		var err error
		q.epoch, err = breaker.Call(ctx, c.storeBreaker, c.store.Epoch)
		q.hasEpoch, q.storeFailed = err == nil, err != nil
	}
}

// get returns nil if the store fails. From a shared store, a query's first call
// also brings its epoch.
func (c *Cache) get(ctx context.Context, q *Query, keys ...Key) []*Entry {
	if q.storeFailed {
		return nil
	}
	type reply struct {
		entries []*Entry
		epoch   uint64
	}
	claimer, shared := c.store.(Claimer)
	got, err := breaker.Call(ctx, c.storeBreaker, func(ctx context.Context) (r reply, err error) {
		if shared {
			r.entries, r.epoch, err = claimer.GetWithEpoch(ctx, keys...)
		} else {
			r.entries, err = c.store.Get(ctx, keys...)
		}
		return r, err
	})
	if q.storeFailed = err != nil; q.storeFailed {
		return nil
	}
	if shared && !q.hasEpoch {
		q.epoch, q.hasEpoch = got.epoch, true
	}
	return got.entries
}
