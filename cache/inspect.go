package cache

import (
	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/prompt/passages"
	"github.com/reprise-proxy/reprise/prompt/task"
)

// Analysed returns the query's question if the lookup has read it. Unlike
// Cache.Question, it costs nothing.
func (q *Query) Analysed() (question string, ok bool) {
	if q.subject == nil {
		return "", false
	}
	return q.subject.text, true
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
