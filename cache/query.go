package cache

import (
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/prompt/passages"
	"github.com/reprise-proxy/reprise/prompt/template"
	"github.com/reprise-proxy/reprise/prompt/words"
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

	// given is the request that the keys were asked for, and keyed what is left
	// of it without the text that is ignored.
	given *llm.Request
	keyed template.Masked
	// wholeKey is the Key that the request would have if nothing were ignored.
	// It is zero unless something is.
	wholeKey Key

	context Key
	subject *subject
	vector  Vector
	// nearFAQ are the rows and wordings of FAQs that were weighed and not served.
	nearFAQ []Nearby

	// approvals is the version of the approved answers as of the lookup.
	approvals uint64

	// epoch is the store's as of the miss. A purge after that keeps the answer out.
	epoch    uint64
	hasEpoch bool
	// storeFailed and matcherFailed spare a request a second wait.
	storeFailed, matcherFailed bool
	// deadline ends the lookup's budget.
	deadline time.Time
	// fetched is this request's answer, and leader that of one that it waited for.
	fetched, leader Fetched
}

// subject is what the semantic tier reads from a request.
type subject struct {
	partition Key
	text      string
	question  *match.Question
	// exactOnly says why no rewording may match, if none may, and task is the
	// sentence that makes the text data.
	exactOnly Reason
	task      string

	// passages is nil for a prompt that has none.
	passages *passages.List
	// asker is set in a partition that end users have in common.
	asker string
	// reduced says that the partition leaves out passages or pleasantries.
	reduced bool

	// template is the request without those, and opening says that an FAQ may
	// answer it.
	template *llm.Request
	opening  bool
	// approvedOnly leaves the provider's answers out of the vote.
	approvedOnly bool
	// faq says that the partition is an FAQ's.
	faq bool

	// earlier are the grounds of the entries that the lookup weighed, and same
	// those of the ones that ask this question.
	earlier, same []*passages.Grounds
}

// NewQuery computes a request's keys.
func (c *Cache) NewQuery(scope Scope, req *llm.Request) *Query {
	scope = c.withDefaults(scope)
	q := &Query{Scope: scope, Request: req, given: req, keyed: template.Mask(c.withoutIgnored(req), *scope.Ignore)}
	q.context = contextKey(scope, req.Identity, q.keyed.Request.WriteContext)
	q.Key = exactKey(q.context, q.keyed.Request.QuestionKey())
	if q.keyed.Request != req {
		q.wholeKey = exactKey(contextKey(scope, req.Identity, req.WriteContext), req.QuestionKey())
	}
	return q
}

// Masked tells apart requests with one Key that differ in a masked value. It is
// zero for a request that has none.
func (q *Query) Masked() Key {
	if len(q.keyed.Values) == 0 {
		return Key{}
	}
	return q.wholeKey
}

// Rewordable reports whether the lookup has found a question that a rewording may match.
func (q *Query) Rewordable() bool { return q.subject != nil && q.subject.template != nil }

// Template returns the request without what its partition leaves out.
func (q *Query) Template() *llm.Request {
	if q.Rewordable() {
		return q.subject.template
	}
	return q.keyed.Request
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
	if _, keyed := q.keyed.Request.Question(); !ok || !keyed {
		return &subject{partition: q.context, exactOnly: NoQuestion}
	}
	exactOnly := func(reason Reason, task string) *subject {
		return &subject{partition: q.context, text: strings.Clone(words.Head(part.Text(), excerptBytes)), exactOnly: reason, task: task}
	}
	switch {
	case q.Scope.Match == MatchExact:
		return exactOnly(ExactAsked, "")
	case q.Partial:
		return exactOnly(HistoryCut, "")
	case q.Request.Linked:
		return exactOnly(LinkedContent, "")
	case q.Request.Structured:
		return exactOnly(StructuredOutput, "")
	}
	prompt := template.Split(q.keyed.Request, !c.opts.ExactPassages)
	if prompt.Question == "" {
		return exactOnly(LongQuestion, "")
	}
	if task := c.taskOf(q, prompt); task != "" {
		return exactOnly(TextIsData, task)
	}
	return newSubject(q, prompt)
}

func newSubject(q *Query, prompt template.Prompt) *subject {
	// The copy lets go of a long message.
	s := &subject{text: strings.Clone(prompt.Question), reduced: prompt.Context != q.keyed.Request}
	s.question, s.template, s.opening = match.NewQuestion(s.text), prompt.Context, opensConversation(prompt)

	context, identity, kind := q.context, q.given.Identity, ""
	if len(prompt.Passages) > 0 {
		s.passages, kind = passages.NewList(prompt.Passages), "passages "
	}
	if q.Scope.Share == ShareCommon {
		s.asker, identity, kind = askerDigest(identity), "", kind+"common"
	}
	if s.reduced || kind != "" {
		context = contextKey(q.Scope, identity, prompt.Context.WriteContext)
	}
	if s.partition = Digest(string(context[:]), prompt.Rest); kind != "" {
		s.partition = Digest(string(s.partition[:]), kind)
	}
	return s
}

// whole returns the query with passages and pleasantries in its partition, or
// nil if it has them there already. That is where their entries stand if they
// were stored with ExactPassages, or by the first version.
func (q *Query) whole() *Query {
	if !q.subject.reduced || q.subject.asker != "" || len(q.keyed.Values) > 0 {
		return nil
	}
	part, _ := q.Request.Question()
	text, rest, ok := passages.Question(part.Text())
	if !ok {
		return nil
	}
	whole := *q
	whole.subject = &subject{partition: Digest(string(q.context[:]), rest), text: text, question: q.subject.question}
	if text != q.subject.text {
		whole.subject.question, whole.vector = match.NewQuestion(text), Vector{}
	}
	return &whole
}

// wordsKey names the entry with the same words in the partition, if any can.
func wordsKey(partition Key, question *match.Question) (Key, bool) {
	words := question.Words()
	return Digest(string(partition[:]), words), words != ""
}
