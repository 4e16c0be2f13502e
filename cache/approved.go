package cache

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/prompt/words"
)

// An entry that an operator wrote, corrected or pinned is approved, and has
// Pinned set. It outranks the provider's answer for every question that it
// matches, and nothing automatic replaces or removes it.

// never is when a pinned entry expires. Stores count nanoseconds, which run
// out in 2262.
var never = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)

// sameSubject is the similarity that links questions which had one answer.
const sameSubject = 0.4

// SetPinned approves an entry that is not yet stored, or withdraws that and
// starts its life anew.
func (c *Cache) SetPinned(e *Entry, pinned bool) {
	if pinned {
		e.Expires, e.Discard = never, never
	} else if e.Pinned {
		fresh := c.blankEntry(Scope{}, "", "", 0)
		e.Expires, e.Discard = fresh.Expires, fresh.Discard
	}
	e.Pinned = pinned
}

// Amend stores a changed copy of an entry. If that gives it another approved
// text, the same change is made to the tenant's entries that held the old one for
// related questions, and others is their number. If a purge runs in the meantime
// it returns ErrPurged, so that it never brings back what was removed.
func (c *Cache) Amend(ctx context.Context, key Key, change func(*Entry) error) (amended *Entry, others int, err error) {
	epoch, err := c.store.Epoch(ctx)
	if err != nil {
		return nil, 0, err
	}
	old, err := c.Find(ctx, "", key)
	if err != nil {
		return nil, 0, err
	}
	amended = new(*old)
	if err := change(amended); err != nil {
		return nil, 0, err
	}
	changed := []*Entry{amended}
	if amended.Pinned && amended.Text != old.Text {
		holders, err := c.holdersOf(ctx, old, amended)
		if err != nil {
			return nil, 0, err
		}
		for _, e := range holders {
			if e = new(*e); change(e) == nil {
				changed = append(changed, e)
			}
		}
	}
	return amended, len(changed) - 1, c.putAt(ctx, epoch, changed, nil)
}

// holdersOf returns the other entries that hold an entry's answer on the same
// subject, and that its correction suits. A bare "Yes." or "No." says nothing of
// the subject, so it has none.
func (c *Cache) holdersOf(ctx context.Context, old, corrected *Entry) ([]*Entry, error) {
	const bareAnswer = 12 // bytes
	text, holders := strings.TrimSpace(old.Text), []*Entry{old}
	if len(text) <= bareAnswer {
		return nil, nil
	}
	err := c.Scan(ctx, Selector{Tenant: old.Tenant}, func(e *Entry) error {
		if e.Key != old.Key && e.Format != WordingFormat && strings.TrimSpace(e.Text) == text && c.suits(ctx, corrected, e) {
			holders = append(holders, e)
		}
		return nil
	})
	if err != nil || len(holders) == 1 {
		return nil, err
	}
	vectors := c.vectorsOf(ctx, holders)
	related := func(a, b int) bool {
		x, y := holders[a], holders[b]
		switch {
		case x.Format == FAQFormat && y.Format == FAQFormat && x.Partition == y.Partition:
			return true // wordings of one answer, as the operator wrote them
		case x.ExactOnly || y.ExactOnly:
			return x.Partition == y.Partition && x.Question == y.Question // the question alone does not say what was asked
		case vectors[a].Values == nil || vectors[b].Values == nil:
			return x.Partition == y.Partition
		}
		return cosine(vectors[a], vectors[b]) >= sameSubject
	}
	// The subject spreads from question to question.
	found, taken := []int{0}, make([]bool, len(holders))
	var entries []*Entry
	for i := 0; i < len(found); i++ {
		for j := 1; j < len(holders); j++ {
			if !taken[j] && related(found[i], j) {
				taken[j], found, entries = true, append(found, j), append(entries, holders[j])
			}
		}
	}
	return entries, nil
}

// suits reports whether a correction may stand for another entry's answer. One
// vague reply is given to many questions, and its correction is about one of them.
func (c *Cache) suits(ctx context.Context, corrected, e *Entry) bool {
	switch {
	case e.Context.Namespace != corrected.Context.Namespace:
		return false
	case e.Format == FAQFormat && corrected.Format == FAQFormat:
		return true
	case e.User != corrected.User && namesUser(corrected.Text, corrected.Context.User), repeatsFact(corrected, e.Question):
		return false
	}
	vague := words.TermsOf(e.Text).Shared(words.TermsOf(corrected.Question)) == 0
	return !vague || !match.Contrast(c.read(ctx, corrected.Question), c.read(ctx, e.Question))
}

// read analyses a question, with the verifier's reading if that can be had.
func (c *Cache) read(ctx context.Context, text string) *match.Question {
	question := match.NewQuestion(text)
	if reader, ok := c.opts.Embedder.(Reader); ok {
		reading, _ := reader.Read(ctx, text)
		return question.WithReading(reading)
	}
	return question
}

// Topics sorts entries by the subject of their questions. Each topic starts with
// the first of its entries in the given order.
func (c *Cache) Topics(ctx context.Context, entries []*Entry) (topics [][]*Entry) {
	const sameTopic = 0.75
	var firsts []Vector
	for i, vector := range c.vectorsOf(ctx, entries) {
		e, at := entries[i], -1
		for t, topic := range topics {
			if first := topic[0]; at < 0 && first.Tenant == e.Tenant && first.Context.Namespace == e.Context.Namespace &&
				(first.Question == e.Question || cosine(firsts[t], vector) >= sameTopic) {
				at = t
			}
		}
		if at < 0 {
			at, topics, firsts = len(topics), append(topics, nil), append(firsts, vector)
		}
		topics[at] = append(topics[at], e)
	}
	return topics
}

// vectorsOf embeds the entries' questions. A vector that cannot be had is zero.
func (c *Cache) vectorsOf(ctx context.Context, entries []*Entry) []Vector {
	vectors := make([]Vector, len(entries))
	for i, e := range entries {
		if c.opts.Embedder != nil && !e.ExactOnly && c.embedderBreaker.Health() == nil {
			vectors[i], _ = c.opts.Embedder.Embed(ctx, e.Question)
		}
	}
	return vectors
}

// cosine is 0 for vectors that cannot be compared.
func cosine(a, b Vector) (sum float64) {
	if a.Model != b.Model || len(a.Values) != len(b.Values) {
		return 0
	}
	for i, value := range a.Values {
		sum += float64(value * b.Values[i])
	}
	return sum
}

// amongApproved returns a query that only approved entries can answer.
func (q *Query) amongApproved() *Query {
	narrowed := *q
	narrowed.subject = new(*q.subject)
	narrowed.subject.approvedOnly = true
	return &narrowed
}

// matchApproved looks for an approved answer in the query's own partition.
func (c *Cache) matchApproved(ctx context.Context, q *Query) Match {
	c.subjectOf(q)
	narrowed := q.amongApproved()
	m := c.similar(ctx, narrowed, Limits{})
	q.learnFrom(narrowed)
	return m
}

// learnFrom takes what a query that was derived from this one has found out.
func (q *Query) learnFrom(derived *Query) {
	q.vector, q.storeFailed, q.matcherFailed = derived.vector, derived.storeFailed, derived.matcherFailed
}

// removeOutranked removes the provider's answers to the questions that an
// approved entry matches in its partition, since they would be exact hits.
func (c *Cache) removeOutranked(ctx context.Context, approved *Entry) error {
	vector, err := c.opts.Embedder.Embed(ctx, approved.Question)
	if errors.Is(err, ErrUnembeddable) {
		return nil
	} else if err != nil {
		return err
	}
	found, err := c.index.Search(ctx, approved.Partition, vector, 4*match.MaxNeighbours)
	if err != nil {
		return err
	}
	keys := make([]Key, len(found))
	for i, n := range found {
		keys[i] = n.Key
	}
	entries, err := c.store.Get(ctx, keys...)
	if err != nil {
		return err
	}
	keys = keys[:0]
	for _, e := range slices.DeleteFunc(entries, func(e *Entry) bool { return e == nil || e.Pinned || e.ExactOnly }) {
		if m := c.matchApproved(ctx, c.Beside(e, e.Question)); m.Serve {
			keys = append(keys, e.Key)
		}
	}
	return c.Remove(ctx, keys)
}
