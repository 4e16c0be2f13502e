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

// briefOf keeps an entry's question, and what a purge selects it by.
func briefOf(e *cache.Entry) cache.Entry {
	return cache.Entry{
		Key: e.Key, Tenant: e.Tenant, User: e.User, Model: clip(e.Model, maxName), Tags: e.Tags,
		Created: e.Created, Pinned: e.Pinned, Question: clip(e.Question, maxQuestion),
	}
}

// record is what is kept of a request.
type record struct {
	number               int64
	requestID, api, path string
	status               int
	duration             time.Duration
	outcome              cache.Outcome
	reason               cache.Reason
	unstored             string

	// asked is the request, and matched the entry that was served, refused or nearest.
	asked, matched cache.Entry
	stored         bool
	weighing       Weighing
	findings       PromptFindings
	// differs is how the request differs from an earlier one with the same question.
	differs []string
}

// journal keeps the text of recent requests in memory.
type journal struct {
	enabled bool
	purges  *purgeLog

	mu    sync.Mutex
	count int64
	// Exact hits have a ring of their own, or a flood of them would push out
	// every decision that is worth a look.
	exact, others ring[record]
	pairs         ring[*heldBack]
}

func newJournal(size int, purges *purgeLog) *journal {
	j := &journal{enabled: size > 0, purges: purges}
	j.exact.size, j.others.size, j.pairs.size = size/4, size-size/4, size
	return j
}

// record reports whether the request gave a pair to review.
func (j *journal) record(r *proxy.Report, differs []string) (paired bool) {
	if !j.enabled {
		return false
	}
	rec := newRecord(r)
	if rec.differs = differs; r.NoStore {
		// The question that it matched would give it away.
		rec.asked.Question, rec.matched.Question, rec.findings = "", "", PromptFindings{}
		rec.weighing.Unmatched = nil
	}
	var fresh string
	if paired = r.Verdict != "" && r.HeldBack != nil && r.Fresh != nil && !r.NoStore; paired {
		rec.matched.Text, fresh = clip(r.HeldBack.Text, maxAnswer), strings.Clone(clip(r.Fresh.Text, maxAnswer))
	}
	rec.asked.Text = rec.findings.text() + "\n" + fresh // for a purge by words
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.purges.covers(r.Time, &rec.asked, &rec.matched) {
		return false
	}
	j.count++
	rec.number = j.count
	if r.Outcome == cache.Exact && j.exact.size > 0 {
		j.exact.add(rec)
	} else {
		j.others.add(rec)
	}
	if paired {
		j.pairs.add(&heldBack{rec, fresh, r.Agreement, r.Verdict})
	}
	return paired
}

func newRecord(r *proxy.Report) record {
	rec := record{
		requestID: r.ID, api: r.API, status: r.Status, duration: r.Duration, outcome: r.Outcome, reason: r.Reason, unstored: string(r.Unstored), stored: r.Stored != nil,
		asked: cache.Entry{Tenant: r.Tenant, Model: strings.Clone(r.Model), Created: r.Time}, weighing: weighingOf(r.Match),
	}
	if matched := matchedBy(r.Decision); matched != nil {
		rec.matched = briefOf(matched)
		rec.asked.Model = cmp.Or(rec.asked.Model, rec.matched.Model)
	}
	if r.Query == nil {
		rec.path = r.Method + " " + clip(r.Path, maxExcerpt)
		return rec
	}
	rec.asked.Key = r.Query.Key
	for _, tag := range r.Query.Scope.Tags {
		rec.asked.Tags = append(rec.asked.Tags, strings.Clone(tag))
	}
	if r.Query.Request != nil {
		rec.asked.User, rec.asked.Question = cache.UserDigest(r.Query.Request.User), questionOf(r.Query, &rec.matched)
		rec.findings = findingsOf(r.Query, r.Match, cmp.Or(r.Entry, r.HeldBack, r.Match.Candidate, r.Stored))
	} else if e := cmp.Or(r.Entry, r.Stored); e != nil {
		rec.asked.Key, rec.asked.User = e.Key, e.User
	}
	return rec
}

// matchedBy returns the entry that was served or refused, or else the nearest.
func matchedBy(d cache.Decision) *cache.Entry {
	e := cmp.Or(d.Entry, d.HeldBack, d.Match.Candidate)
	if e == nil && len(d.Match.Nearby) > 0 {
		return d.Match.Nearby[0].Entry
	}
	return e
}

// questionOf takes the text from wherever it has been decoded already.
func questionOf(q *cache.Query, matched *cache.Entry) string {
	if matched.Key == q.Key {
		return matched.Question
	}
	if question, ok := q.Analysed(); ok {
		return clip(question, maxQuestion)
	}
	part, _ := q.Request.Question()
	return excerpt(unquoted(part.Literal))
}

// recent returns the decisions, newest first, and how many there have been.
func (j *journal) recent() (records []record, total int64) {
	j.mu.Lock()
	records, total = slices.Concat(j.exact.items, j.others.items), j.count
	j.mu.Unlock()
	slices.SortFunc(records, func(a, b record) int { return cmp.Compare(b.number, a.number) })
	return records, total
}

// unsaved returns the pairs that are not in the store yet, oldest first.
func (j *journal) unsaved() []*heldBack {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.pairs.list()
}

// saved drops a batch that unsaved returned.
func (j *journal) saved(batch []*heldBack) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.pairs.drop(func(h *heldBack) bool { return len(batch) > 0 && h.number <= batch[len(batch)-1].number })
}

// forget drops all that came from, or shows, what the purge selects.
func (j *journal) forget(p pastPurge) {
	covered := func(r record) bool { return p.covers(r.asked.Created, &r.asked, &r.matched) }
	j.mu.Lock()
	defer j.mu.Unlock()
	j.exact.drop(covered)
	j.others.drop(covered)
	j.pairs.drop(func(h *heldBack) bool { return covered(h.record) })
}
