package cache

import (
	"strings"

	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/llm"
)

// excerptBytes is how much of a question that cannot be matched is kept.
const excerptBytes = 500

// Query is one request's way through the cache. Its keys are computed once,
// so that a lookup and a save cannot disagree. One goroutine uses it at a time.
type Query struct {
	Key   Key
	Scope Scope
	// Request is nil for a Batch.
	Request *llm.Request
	// Partial says that Request lacks earlier messages, which the keys cover
	// but the guards cannot read. No rewording may match it.
	Partial bool

	context Key
	subject *subject
	vector  Vector

	// epoch is the store's as of the miss. A purge after that keeps the answer out.
	epoch    uint64
	hasEpoch bool
	// storeFailed and matcherFailed spare a request a second wait.
	storeFailed, matcherFailed bool
}

// subject is what the semantic tier reads from a request.
type subject struct {
	partition Key
	text      string
	question  *match.Question
	// exactOnly says why no rewording may match, if none may.
	exactOnly Reason
}

// NewQuery computes a request's keys.
func (c *Cache) NewQuery(scope Scope, req *llm.Request) *Query {
	q := &Query{Scope: scope, Request: req}
	q.context = c.contextKey(scope, req.Identity, c.withoutIgnored(req).WriteContext)
	q.Key = exactKey(q.context, req.QuestionKey())
	return q
}

// Question returns the text that is matched, or the start of the last user
// text where nothing is.
func (c *Cache) Question(q *Query) string { return c.subjectOf(q).text }

// Partition returns the key that a rewording must share with the request.
func (c *Cache) Partition(q *Query) Key { return c.subjectOf(q).partition }

func (c *Cache) subjectOf(q *Query) *subject {
	if q.subject == nil {
		q.subject = c.analyse(q)
	}
	return q.subject
}

func (c *Cache) analyse(q *Query) *subject {
	part, ok := q.Request.Question()
	if !ok {
		return &subject{partition: q.context, exactOnly: NoQuestion}
	}
	message := part.Text()
	exactOnly := func(reason Reason) *subject {
		excerpt := strings.ToValidUTF8(message[:min(len(message), excerptBytes)], "")
		return &subject{partition: q.context, text: strings.Clone(excerpt), exactOnly: reason}
	}
	if q.Partial {
		return exactOnly(HistoryCut)
	}
	if q.Request.Linked {
		return exactOnly(LinkedContent)
	}
	if q.Request.Structured {
		return exactOnly(StructuredOutput)
	}
	question, rest, ok := match.Split(message)
	if !ok {
		return exactOnly(LongQuestion)
	}
	if c.treatsTextAsData(q.Request, part) || match.MessageTreatsTextAsData(message) {
		return exactOnly(TextIsData)
	}
	// The copy lets go of a long message.
	question = strings.Clone(question)
	return &subject{partition: Digest(string(q.context[:]), rest), text: question, question: match.NewQuestion(question)}
}

// wordsKey names the entry with the same words in the partition, if any can.
func wordsKey(partition Key, question *match.Question) (Key, bool) {
	words := question.Words()
	return Digest(string(partition[:]), words), words != ""
}
