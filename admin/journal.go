package admin

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/proxy"
)

// maxLabelled is as many pairs as a calibration uses.
const maxLabelled = 10_000

// source is a question with what a purge selects it by.
type source struct {
	key                 cache.Key
	tenant, user, model string
	tags                []string
	created             time.Time
	question            string
}

func sourceOf(e *cache.Entry) source {
	return source{e.Key, e.Tenant, e.User, clip(e.Model, maxName), e.Tags, e.Created, clip(e.Question, maxQuestion)}
}

func (s *source) exists() bool { return !s.created.IsZero() }

func (s *source) selectedBy(sel cache.Selector) bool {
	return s.exists() && sel.Matches(&cache.Entry{Key: s.key, Tenant: s.tenant, User: s.user, Model: s.model, Tags: s.tags, Created: s.created})
}

// record is what is kept of a request.
type record struct {
	number         int64
	requestID, api string
	status         int
	duration       time.Duration
	outcome        cache.Outcome
	reason         cache.Reason
	unstored       string

	// asked is the request, and matched the entry that was served or refused.
	asked, matched source
	stored         bool
	weighing       Weighing
	findings       PromptFindings
}

func (r *record) selectedBy(sel cache.Selector) bool {
	return r.asked.selectedBy(sel) || r.matched.selectedBy(sel)
}

// pair is a semantic hit that was held back, with both answers.
type pair struct {
	record
	storedAnswer, freshAnswer string
	agreement                 float64
	verdict                   cache.Verdict
	same                      *bool
}

// journal keeps the text of recent requests, in memory only.
type journal struct {
	enabled bool

	mu    sync.Mutex
	count int64
	// Exact hits have a ring of their own, or a flood of them would push out
	// every decision that is worth a look.
	exact, others     ring[record]
	pending, labelled ring[pair]
	// forgotten is the time of the last purge. A request that was in flight
	// then may hold what was purged.
	forgotten time.Time
}

func newJournal(size int) *journal {
	j := &journal{enabled: size > 0}
	j.exact.size, j.others.size = size/4, size-size/4
	j.pending.size, j.labelled.size = size, maxLabelled
	return j
}

func (j *journal) record(r *proxy.Report) {
	if !j.enabled {
		return
	}
	rec := newRecord(r)
	if r.NoStore {
		// The question that it matched would give it away.
		rec.asked.question, rec.matched.question, rec.findings = "", "", PromptFindings{}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if r.Time.Before(j.forgotten) {
		return
	}
	j.count++
	rec.number = j.count
	if r.Outcome == cache.Exact && j.exact.size > 0 {
		j.exact.add(rec)
		return
	}
	j.others.add(rec)
	if r.Verdict != "" && r.HeldBack != nil && r.Fresh != nil && !r.NoStore && !j.hasPair(&rec) {
		j.pending.add(pair{
			record: rec, agreement: r.Agreement, verdict: r.Verdict,
			storedAnswer: clip(r.HeldBack.Text, maxAnswer), freshAnswer: strings.Clone(clip(r.Fresh.Text, maxAnswer)),
		})
	}
}

// hasPair spares the operator the repeats that shadow mode brings.
func (j *journal) hasPair(rec *record) bool {
	for _, pairs := range [][]pair{j.pending.items, j.labelled.items} {
		for i := range pairs {
			if pairs[i].asked.key == rec.asked.key && pairs[i].matched.key == rec.matched.key {
				return true
			}
		}
	}
	return false
}

func newRecord(r *proxy.Report) record {
	rec := record{
		requestID: r.ID, api: r.API, status: r.Status, duration: r.Duration, outcome: r.Outcome, reason: r.Reason, unstored: string(r.Unstored), stored: r.Stored != nil,
		asked: source{tenant: r.Tenant, created: r.Time}, weighing: weighingOf(r.Match),
	}
	matched := cmp.Or(r.Entry, r.HeldBack, r.Match.Candidate)
	if matched != nil {
		rec.matched = sourceOf(matched)
		rec.asked.model, rec.asked.tags = rec.matched.model, matched.Tags // a partition has one of each
	} else {
		rec.asked.model = strings.Clone(r.Model)
	}
	if r.Query == nil {
		return rec
	}
	rec.asked.key = r.Query.Key
	if matched == nil {
		for _, tag := range r.Query.Scope.Tags {
			rec.asked.tags = append(rec.asked.tags, strings.Clone(tag))
		}
	}
	if r.Query.Request != nil {
		rec.asked.user, rec.asked.question = cache.UserDigest(r.Query.Request.User), questionOf(r.Query, &rec.matched)
		rec.findings = findingsOf(r.Query, r.Match, cmp.Or(matched, r.Stored))
	} else if e := cmp.Or(r.Entry, r.Stored); e != nil {
		rec.asked.key, rec.asked.user = e.Key, e.User
	}
	return rec
}

// questionOf takes the text from wherever it has been decoded already.
func questionOf(q *cache.Query, matched *source) string {
	if matched.key == q.Key {
		return matched.question
	}
	if question, _, ok := q.Analysed(); ok {
		return clip(question, maxQuestion)
	}
	part, _ := q.Request.Question()
	return excerpt(unquoted(part.Literal))
}

// recent returns the decisions, newest first.
func (j *journal) recent() []record {
	j.mu.Lock()
	records := slices.Concat(j.exact.items, j.others.items)
	j.mu.Unlock()
	slices.SortFunc(records, func(a, b record) int { return cmp.Compare(b.number, a.number) })
	return records
}

// pairs returns both kinds of pair, oldest first.
func (j *journal) pairs() (pending, labelled []pair) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.pending.list(), j.labelled.list()
}

// label moves a pair to where new ones do not push it out.
func (j *journal) label(number int64, same bool) (found pair, ok bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	take := func(p pair) bool {
		if p.number == number {
			found, ok = p, true
		}
		return p.number == number
	}
	j.pending.drop(take)
	j.labelled.drop(take)
	if ok {
		found.same = &same
		j.labelled.add(found)
	}
	return found, ok
}

// forget drops all that came from, or shows, what the selector picks.
func (j *journal) forget(sel cache.Selector, now time.Time) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.forgotten = now
	for _, records := range []*ring[record]{&j.exact, &j.others} {
		records.drop(func(r record) bool { return r.selectedBy(sel) })
	}
	for _, pairs := range []*ring[pair]{&j.pending, &j.labelled} {
		pairs.drop(func(p pair) bool { return p.selectedBy(sel) })
	}
}
