package cache

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/reprise-proxy/reprise/internal/stats"
)

const (
	// A wrong hit tightens its tenant's matching until either of these is used up.
	strictFor       = 15 * time.Minute
	strictDecisions = 50
	maxStrictness   = 3

	// judgeWindow is how many of the judge's latest labels count.
	judgeWindow = 2000
)

// Evidence is what is known about the rate of wrong semantic hits.
type Evidence struct {
	// Audits compared a stored answer with a fresh one, by their wording.
	Audits    int `json:"audits"`
	Disagreed int `json:"disagreed"`
	// Judged counts the judge's recent labels.
	Judged      int `json:"judged"`
	JudgedWrong int `json:"judged_wrong"`
	// UpperBound is the 95% bound on the judge's rate; 1 without labels.
	UpperBound float64 `json:"upper_bound"`
}

// Estimate returns wrong hits per semantic hit, from the judge if it has spoken.
func (e Evidence) Estimate() float64 {
	if e.Judged > 0 {
		return float64(e.JudgedWrong) / float64(e.Judged)
	}
	return float64(e.Disagreed) / float64(max(e.Audits, 1))
}

// Interval returns the 95% interval of Estimate, and how many checks it rests on.
func (e Evidence) Interval() (low, high float64, checks int) {
	wrong, checks := e.Disagreed, e.Audits
	if e.Judged > 0 {
		wrong, checks = e.JudgedWrong, e.Judged
	}
	low, high = stats.Interval(wrong, checks)
	return low, high, checks
}

type evidence struct {
	// sinceAudit counts the semantic hits since the last audit.
	sinceAudit atomic.Int64

	mu     sync.Mutex
	totals Evidence
	labels []bool // true for wrong, oldest first
	strict map[string]*tightening
}

type tightening struct {
	level, decisionsLeft int
	until                time.Time
}

func newEvidence() *evidence {
	return &evidence{totals: Evidence{UpperBound: 1}, strict: map[string]*tightening{}}
}

// Evidence returns what audits and the judge have found since start-up.
func (c *Cache) Evidence() Evidence {
	c.evidence.mu.Lock()
	defer c.evidence.mu.Unlock()
	return c.evidence.totals
}

func (e *evidence) audited(disagreed bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.totals.Audits++
	if disagreed {
		e.totals.Disagreed++
	}
}

func (e *evidence) judged(wrong bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.labels) == judgeWindow {
		if e.labels[0] {
			e.totals.JudgedWrong--
		}
		e.labels = e.labels[1:]
	}
	if e.labels = append(e.labels, wrong); wrong {
		e.totals.JudgedWrong++
	}
	e.totals.Judged = len(e.labels)
	e.totals.UpperBound = stats.UpperBound(e.totals.JudgedWrong, e.totals.Judged)
}

func (e *evidence) tighten(tenant string, now time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for name, t := range e.strict {
		if now.After(t.until) {
			delete(e.strict, name)
		}
	}
	level := 1
	if t := e.strict[tenant]; t != nil {
		level = min(t.level+1, maxStrictness)
	}
	e.strict[tenant] = &tightening{level, strictDecisions, now.Add(strictFor)}
}

// strictness returns the tenant's level, which is 0 unless a hit was wrong.
func (e *evidence) strictness(tenant string, now time.Time) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	if t := e.strict[tenant]; t != nil && !now.After(t.until) {
		return t.level
	}
	return 0
}

// useStrictness counts a request that was decided at a level above 0.
func (e *evidence) useStrictness(tenant string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if t := e.strict[tenant]; t != nil {
		if t.decisionsLeft--; t.decisionsLeft == 0 {
			delete(e.strict, tenant)
		}
	}
}
