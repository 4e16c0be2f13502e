package cache

import (
	"context"
	"slices"
	"time"

	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/llm"
)

// A wording is an end user's question that the provider answered as an FAQ's row
// does. It stands in the FAQ's partition, and its Body is the row's key. It is
// only ever compared with; what is served is the row.
const (
	// WordingFormat is a wording's Format, and also its Model, to select it by.
	WordingFormat = "faq_wording"
	wordingTTL    = 90 * 24 * time.Hour
)

// RowOf returns the key of the row that a wording belongs to.
func RowOf(wording *Entry) (row Key) {
	copy(row[:], wording.Body)
	return row
}

// served returns a candidate as it is served: a wording under its row's key.
func (e *Entry) served() *Entry {
	if e.Format != WordingFormat {
		return e
	}
	row := *e
	row.Key, row.Format, row.Body = RowOf(e), FAQFormat, nil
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
	for i, e := range entries {
		if e == nil || e.Format != WordingFormat {
			continue
		}
		if entries[i] = nil; rows[0] != nil && rows[0].Pinned && rows[0].Partition == e.Partition {
			e, row := *e, rows[0]
			e.Text, e.Usage, e.Pinned, e.Created, e.Expires = row.Text, row.Usage, true, row.Created, row.Expires
			entries[i] = &e
		}
		rows = rows[1:]
	}
	return entries
}

// learnWording makes the query's question a wording of the FAQ's row that the
// provider's answer agrees with, if there is one.
func (c *Cache) learnWording(ctx context.Context, q *Query, answer *llm.Answer) {
	if len(q.nearFAQ) == 0 || answer.ExactOnly || q.keyed.Shaped(answer) {
		return
	}
	row := c.agreeingRow(ctx, q, answer.Text)
	if row == nil {
		return
	}
	e := c.blankEntry(Scope{Tenant: row.Tenant, Tags: q.Scope.Tags}, q.Request.User, WordingFormat, wordingTTL)
	e.Key, e.Partition, e.Question = Digest(string(row.Partition[:]), WordingFormat, q.subject.text), row.Partition, q.subject.text
	e.Format, e.Body, e.Text, e.Context.Namespace = WordingFormat, row.Key[:], row.Text, row.Context.Namespace
	if c.put(ctx, q, e) == nil { // a failure costs a wording, and shows in Health
		c.indexer.place(ctx, pointOf(e, q.vector))
		c.faqs.unmatched.Delete(unmatchedKey{q.Key, c.faqs.version.Load()})
	}
}

func (c *Cache) agreeingRow(ctx context.Context, q *Query, answer string) *Entry {
	i := slices.IndexFunc(q.nearFAQ, func(n Nearby) bool { return match.Agreement(n.Entry.Text, answer) >= 0.5 })
	if i < 0 {
		return nil
	}
	return q.nearFAQ[i].Entry.served()
}
