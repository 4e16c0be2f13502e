package cache

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/internal/bounded"
	"github.com/reprise-proxy/reprise/internal/breaker"
	"github.com/reprise-proxy/reprise/llm"
)

// FAQFormat is the Format of an FAQ's row. It has a Text and no Body, since it
// serves every API.
const FAQFormat = "faq"

const (
	// Replicas look for changedFlag every changePoll. It lasts for several looks.
	changedFlag    = "faq:changed"
	changePoll     = 500 * time.Millisecond
	changedFlagTTL = 3 * time.Second
)

// FAQ names the approved answers of a whole tenant, or of one of its namespaces.
type FAQ struct{ Tenant, Namespace string }

// Partition is the one that holds the FAQ's entries.
func (f FAQ) Partition() Key { return Digest("faq", f.Tenant, f.Namespace) }

// FAQOf returns the FAQ that an entry belongs to, or would be added to.
func FAQOf(e *Entry) FAQ { return FAQ{e.Tenant, e.Context.Namespace} }

func faqKey(partition Key, question string) Key { return Digest(string(partition[:]), question) }

// FAQFlag names the flag that is set for good once an FAQ's partition has had a row.
func FAQFlag(partition Key) string { return "faq:" + partition.String() }

// NewFAQEntry returns one row of an FAQ, for Put.
func (c *Cache) NewFAQEntry(f FAQ, question, answer string, usage llm.Usage) *Entry {
	e := c.blankEntry(Scope{Tenant: f.Tenant}, "", "", 0)
	e.Context.Namespace = f.Namespace
	e.Partition, e.Question, e.Format, e.Text, e.Usage = f.Partition(), question, FAQFormat, answer, usage
	e.Key = faqKey(e.Partition, question)
	c.SetPinned(e, true)
	return e
}

// faqs remembers what is known of FAQs until one changes, so that a tenant
// without one pays nothing, and a repeated question is compared once.
type faqs struct {
	// version grows whenever an answer is approved, in an FAQ or not.
	version   atomic.Uint64
	exists    bounded.Table[faqAt, bool]
	unmatched bounded.Table[unmatchedKey, struct{}]
}

type faqAt struct {
	FAQ
	version uint64
}

type unmatchedKey struct {
	request Key
	version uint64
}

func newFAQs() *faqs {
	return &faqs{exists: bounded.New[faqAt, bool](100_000), unmatched: bounded.New[unmatchedKey, struct{}](100_000)}
}

// faqsFor returns the FAQs that may serve a request, the namespace's first.
func (c *Cache) faqsFor(ctx context.Context, q *Query, version uint64) (found []FAQ) {
	for f := (FAQ{q.Scope.Tenant, q.Scope.Namespace}); ; f.Namespace = "" {
		exists, known := c.faqs.exists.Get(faqAt{f, version})
		if !known && !q.storeFailed {
			var err error
			exists, err = breaker.Call(ctx, c.storeBreaker, func(ctx context.Context) (bool, error) { return c.store.HasFlag(ctx, FAQFlag(f.Partition())) })
			if q.storeFailed = err != nil; err == nil {
				c.faqs.exists.Set(faqAt{f, version}, exists)
			}
		}
		if exists {
			found = append(found, f)
		}
		if f.Namespace == "" {
			return found
		}
	}
}

// matchFAQ looks for the question in the tenant's FAQs. hasOwn says that the
// request has an entry of its own, so that no wording is left to learn from it.
func (c *Cache) matchFAQ(ctx context.Context, q *Query, limits Limits, hasOwn bool) Match {
	version := c.faqs.version.Load()
	candidates := c.faqsFor(ctx, q, version)
	if len(candidates) == 0 {
		return Match{}
	}
	seen := unmatchedKey{q.Key, version}
	if _, unmatched := c.faqs.unmatched.Get(seen); unmatched && hasOwn || !c.subjectOf(q).opening {
		return Match{}
	}
	certain := limits.MinSimilarity == 0
	for _, f := range candidates {
		m := c.inFAQ(ctx, q, f, limits)
		if m.Serve {
			return m
		}
		q.nearFAQ = append(q.nearFAQ, m.Nearby...)
		certain = certain && !m.strict && !q.storeFailed && !q.matcherFailed
	}
	if certain && q.Request != nil {
		c.faqs.unmatched.Set(seen, struct{}{})
	}
	return Match{}
}

func (c *Cache) inFAQ(ctx context.Context, q *Query, f FAQ, limits Limits) Match {
	asked, s := *q, q.subject
	asked.subject = &subject{partition: f.Partition(), text: s.text, question: s.question, approvedOnly: true, faq: true}
	defer q.learnFrom(&asked)
	if rows := c.get(ctx, &asked, faqKey(asked.subject.partition, s.text)); rows != nil && rows[0] != nil && rows[0].Pinned {
		return Match{Serve: true, Candidate: rows[0], Similarity: 1, Reason: Reason(match.SameWords)}
	}
	return c.similar(ctx, &asked, Limits{MinSimilarity: limits.MinSimilarity})
}

// CoveredByFAQ reports whether an FAQ now answers a stored entry's question.
func (c *Cache) CoveredByFAQ(ctx context.Context, e *Entry) bool {
	q := c.Beside(e, e.Question)
	q.Scope.Namespace, q.subject.opening = e.Context.Namespace, q.subject.exactOnly == ""
	return c.matchFAQ(ctx, q, Limits{}, true).Serve
}

// announce makes approved entries that were just stored count, on every replica.
func (c *Cache) announce(ctx context.Context, entries []*Entry) error {
	changed := map[FAQ]bool{}
	for _, e := range entries {
		if f := FAQOf(e); e.Format == FAQFormat && !changed[f] {
			if changed[f] = true; c.store.SetFlag(ctx, FAQFlag(f.Partition()), never.Sub(c.opts.Now())) != nil {
				return errFAQNotAnnounced
			}
		}
	}
	if !slices.ContainsFunc(entries, func(e *Entry) bool { return e.Pinned }) {
		return nil
	}
	c.faqs.version.Add(1)
	if !c.Flags().Shared() {
		return nil
	}
	if c.store.SetFlag(ctx, changedFlag, changedFlagTTL) != nil {
		return errFAQNotAnnounced
	}
	breaker.Sleep(ctx, 2*changePoll)
	return nil
}

var errFAQNotAnnounced = errors.New("the answers are stored, but the store failed before they could be put in service; try again")

// followFAQs learns of other replicas' changes. After a gap in which one could
// have gone unseen, it assumes one.
func (c *Cache) followFAQs() {
	for looked := time.Now(); breaker.Sleep(c.ctx, changePoll); {
		var changed bool
		if c.storeBreaker.Try(c.ctx, func(ctx context.Context) (err error) {
			changed, err = c.store.HasFlag(ctx, changedFlag)
			return err
		}) != nil {
			continue
		}
		if changed || time.Since(looked) > changedFlagTTL {
			c.faqs.version.Add(1)
		}
		if looked = time.Now(); changed && !c.opts.SharedIndex {
			c.indexer.requestRebuild()
		}
	}
}
