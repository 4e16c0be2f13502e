package cache

import (
	"context"
	"errors"

	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/llm"
)

// ErrNotFound reports an entry that does not exist, or is someone else's.
var ErrNotFound = errors.New("no such entry")

// Case is a semantic hit put before a Judge.
type Case struct {
	Question       string `json:"new_question"`
	StoredQuestion string `json:"earlier_question"`
	Answer         string `json:"earlier_answer"`
}

// Judge says whether the stored answer fits the new question.
type Judge func(context.Context, Case) (fits bool, err error)

// Verdict is one finding about a semantic hit.
type Verdict string

// The verdicts: of the built-in comparison, the judge, and a client or operator.
const (
	Agreed        Verdict = "agreed"
	Disagreed     Verdict = "disagreed"
	JudgedRight   Verdict = "judged_right"
	JudgedWrong   Verdict = "judged_wrong"
	ReportedWrong Verdict = "reported_wrong"
)

// Verdicts lists every Verdict.
var Verdicts = []Verdict{Agreed, Disagreed, JudgedRight, JudgedWrong, ReportedWrong}

// Review has the last word on a semantic hit. Until the judge's labels bound
// the wrong-hit rate under MaxWrong, it sees every hit. Otherwise every Nth
// hit becomes an audit, if the request may be forwarded. A pinned answer is
// not audited: the provider's would be served, and stored, in its place.
func (c *Cache) Review(ctx context.Context, q *Query, m Match, mayForward bool) Match {
	if c.opts.Judge != nil && c.Evidence().UpperBound > c.opts.MaxWrong {
		if fits, err := c.judge(ctx, q.Scope.Tenant, caseOf(q, m)); err != nil {
			m.Serve, m.Reason = false, JudgeDown
		} else if !fits {
			m.Serve, m.Reason = false, JudgeRefused
		}
		return m
	}
	if every := int64(c.opts.AuditEvery); mayForward && !m.Candidate.Pinned && every > 0 && c.evidence.wouldHit.Add(1)%every == 0 {
		m.Serve, m.Reason = false, Audit
	}
	return m
}

func caseOf(q *Query, m Match) Case {
	return Case{Question: q.subject.text, StoredQuestion: m.Candidate.Question, Answer: m.Candidate.Text}
}

func (c *Cache) judge(ctx context.Context, tenant string, hit Case) (bool, error) {
	fits, err := call(ctx, c.judgeBreaker, func(ctx context.Context) (bool, error) { return c.opts.Judge(ctx, hit) })
	if err != nil {
		return false, err
	}
	c.evidence.judged(!fits)
	if fits {
		c.opts.Observer.Audited(JudgedRight)
	} else {
		c.opts.Observer.Audited(JudgedWrong)
		c.evidence.tighten(tenant, c.opts.Now())
	}
	return fits, nil
}

// Compare holds a would-be semantic hit against the provider's fresh answer,
// and returns how far they agree. A clear disagreement removes the entry.
func (c *Cache) Compare(ctx context.Context, q *Query, m Match, fresh *llm.Answer) (float64, Verdict) {
	agreement, verdict := match.Agreement(m.Candidate.Text, fresh.Text), Agreed
	if agreement < match.Disagreement {
		verdict = Disagreed
		// A failure is counted, and the tenant is tightened all the same.
		_ = c.retract(ctx, m.Candidate)
	}
	c.evidence.audited(verdict == Disagreed)
	c.opts.Observer.Audited(verdict)

	if c.opts.Judge != nil && m.Reason == Audit {
		tenant, hit := q.Scope.Tenant, caseOf(q, m)
		c.workers.Go(func() {
			if fits, err := c.judge(c.ctx, tenant, hit); err == nil && !fits {
				_ = c.remove(c.ctx, m.Candidate)
			}
		})
	}
	return agreement, verdict
}

// Find returns an entry by id. A tenant other than "" finds only its own.
func (c *Cache) Find(ctx context.Context, tenant string, key Key) (*Entry, error) {
	entries, err := call(ctx, c.storeBreaker, func(ctx context.Context) ([]*Entry, error) { return c.store.Get(ctx, key) })
	if err != nil {
		return nil, err
	}
	if e := entries[0]; e != nil && (tenant == "" || tenant == e.Tenant) {
		return e, nil
	}
	return nil, ErrNotFound
}

// ReportWrong removes an entry that gave a wrong answer, unless it is pinned,
// and tightens its tenant's matching for a while.
func (c *Cache) ReportWrong(ctx context.Context, e *Entry) error {
	c.opts.Observer.Audited(ReportedWrong)
	return c.retract(ctx, e)
}

func (c *Cache) retract(ctx context.Context, e *Entry) error {
	c.evidence.tighten(e.Tenant, c.opts.Now())
	return c.remove(ctx, e)
}

func (c *Cache) remove(ctx context.Context, e *Entry) error {
	// An operator may have pinned or corrected it since it was read.
	switch now, err := c.Find(ctx, "", e.Key); {
	case errors.Is(err, ErrNotFound):
		return nil
	case err != nil || now.Pinned || now.Text != e.Text:
		return err
	}
	return c.writeBreaker.do(ctx, func(ctx context.Context) error { return c.store.Delete(ctx, e.Key) })
}
