package cache

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/cache/match/verifier"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/prompt/words"
)

// A wording is an end user's question that missed near an FAQ. It stands in the
// FAQ's partition. Its Body is the key of the row whose answer fitted the
// provider's best, and then a byte that says how well. One that fitted votes for
// that row, and one that did not votes against it. What is served is the row.
const (
	// WordingFormat is a wording's Format, and also its Model, to select it by.
	WordingFormat = "faq_wording"
	wordingTTL    = 30 * 24 * time.Hour
	// nearFAQ is the similarity from which a question has a bearing on an FAQ.
	nearFAQ = 0.5
)

// RowOf returns the key of the row that a wording belongs to.
func RowOf(wording *Entry) (row Key) {
	copy(row[:], wording.Body)
	return row
}

// FitOf returns how sure it is that an FAQ's row answers an entry's question.
func FitOf(e *Entry) float64 {
	if e.Format != WordingFormat {
		return 1
	}
	if len(e.Body) <= len(Key{}) {
		return 0
	}
	return float64(e.Body[len(Key{})]) / math.MaxUint8
}

// served returns a candidate as it is served: a wording under its row's key.
func (e *Entry) served(now time.Time) *Entry {
	if e.Format != WordingFormat {
		return e
	}
	row := *e
	// Its age would say when another end user asked.
	row.Key, row.Format, row.Body, row.Created = RowOf(e), FAQFormat, nil, now
	return &row
}

// withRows gives each wording among the entries its row's current answer, and makes
// it nil if the row is gone. It returns nil if the store fails.
func (c *Cache) withRows(ctx context.Context, q *Query, entries []*Entry) []*Entry {
	var keys []Key
	for _, e := range entries {
		if e != nil && e.Format == WordingFormat {
			keys = append(keys, RowOf(e))
		}
	}
	if keys == nil {
		return entries
	}
	rows := c.get(ctx, q, keys...)
	if rows == nil {
		return nil
	}
	var orphans []Key
	for i, e := range entries {
		if e == nil || e.Format != WordingFormat {
			continue
		}
		if entries[i] = nil; rows[0] != nil && rows[0].Pinned && rows[0].Partition == e.Partition {
			e, row := *e, rows[0]
			e.Text, e.Usage, e.Pinned, e.Expires, e.rowQuestion = row.Text, row.Usage, true, row.Expires, row.Question
			entries[i] = &e
		} else {
			orphans = append(orphans, e.Key)
		}
		rows = rows[1:]
	}
	if orphans != nil { // they would take the places of nearer neighbours
		c.workers.Go(func() {
			_ = c.writeBreaker.Try(c.ctx, func(ctx context.Context) error { return c.Remove(ctx, orphans) })
		})
	}
	return entries
}

// decideInFAQ is match.DecideFAQ for an FAQ's entries.
func (c *Cache) decideInFAQ(ctx context.Context, q *match.Question, nearby []Nearby, neighbours []match.Neighbour, p match.Params) match.Decision {
	claims := make([]match.Claim, len(nearby))
	for i, n := range nearby {
		claims[i] = match.Claim{Answer: n.Entry.Text, Weight: FitOf(n.Entry), Written: n.Entry.Format == FAQFormat, Created: n.Entry.Created}
	}
	return match.DecideFAQ(q, neighbours, claims, p, func(answer string) *verifier.Reading {
		const start = 600 // bytes, which the embedder can read whole
		ctx, cancel := context.WithTimeout(ctx, c.opts.EmbedderTimeout)
		defer cancel()
		reading, _ := c.opts.Embedder.(Reader).Read(ctx, words.Head(answer, start)) // it is asked only if q has a reading
		return reading
	})
}

// learnWording keeps how the provider's answer to a question near an FAQ fits
// that FAQ's answers. A ttl that is not zero is the client's own.
func (c *Cache) learnWording(ctx context.Context, q *Query, answer *llm.Answer, ttl time.Duration) {
	if q.vector.Values == nil || q.keyed.Shaped(answer) {
		return
	}
	var row *Entry
	fit, compared := -1.0, map[string]bool{}
	for _, n := range q.nearFAQ {
		if n.Similarity < nearFAQ || compared[n.Entry.Text] {
			continue
		}
		compared[n.Entry.Text] = true
		written := match.Pair{Question: cmp.Or(n.Entry.rowQuestion, n.Entry.Question), Answer: n.Entry.Text}
		if f := match.Fit(written, match.Pair{Question: q.subject.text, Answer: answer.Text}); f > fit {
			row, fit = n.Entry.served(c.opts.Now()), f
		}
	}
	if row == nil {
		return
	}
	if answer.ExactOnly { // a tool call or a refusal is no agreement, whatever its words
		fit = 0
	}
	e := c.blankEntry(Scope{Tenant: row.Tenant, Tags: q.Scope.Tags}, q.Request.User, WordingFormat, cmp.Or(ttl, wordingTTL))
	e.Key, e.Partition, e.Question = Digest(string(row.Partition[:]), WordingFormat, q.subject.text), row.Partition, q.subject.text
	e.Format, e.Body, e.Context.Namespace = WordingFormat, append(row.Key[:], byte(fit*math.MaxUint8)), row.Context.Namespace
	if c.put(ctx, q, e) == nil { // a failure costs a wording, and shows in Health
		c.indexer.place(ctx, pointOf(e, q.vector))
		if fit >= match.SureFit {
			c.faqs.unmatched.Delete(unmatchedKey{q.Key, c.faqs.version.Load()})
		}
	}
}
