package cache

import (
	"cmp"
	"context"
	"errors"

	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/internal/breaker"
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

// judgesEveryHit holds until the judge's labels bound the wrong-hit rate under
// MaxWrong. From then on only audits reach it.
func (c *Cache) judgesEveryHit() bool {
	return c.opts.Judge != nil && c.Evidence().UpperBound > c.opts.MaxWrong
}

// auditDue reports whether the next semantic hit is to be forwarded instead.
func (c *Cache) auditDue() bool {
	return c.opts.AuditEvery > 0 && c.evidence.sinceAudit.Load()+1 >= int64(c.opts.AuditEvery) && !c.judgesEveryHit()
}

func caseOf(q *Query, m Match) Case {
	return Case{Question: q.subject.text, StoredQuestion: m.Candidate.Question, Answer: m.Candidate.Text}
}

func (c *Cache) judge(ctx context.Context, tenant string, hit Case) (bool, error) {
	fits, err := breaker.Call(ctx, c.judgeBreaker, func(ctx context.Context) (bool, error) { return c.opts.Judge(ctx, hit) })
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

// Comparison is how a hit that was held back agrees with the
// provider's answer. Its Verdict is empty if nothing was compared.
type Comparison struct {
	Agreement float64
	Verdict   Verdict
}

// Compare holds the decision's HeldBack against the provider's fresh answer. A
// clear disagreement removes the entry of a semantic hit. An exact hit is compared
// only if the two requests differ in text that is ignored.
func (c *Cache) Compare(ctx context.Context, q *Query, d Decision, fresh *llm.Answer) Comparison {
	reliedOnIgnored := d.HeldBackAs == Exact && d.HeldBack.Basis.WholeKey != q.wholeKey
	if d.HeldBackAs != Semantic && !reliedOnIgnored && d.Approved == nil {
		return Comparison{}
	}
	agreement, verdict := match.Agreement(cmp.Or(d.Approved, d.HeldBack).Text, fresh.Text), Agreed
	if agreement < match.Disagreement {
		verdict = Disagreed
	}
	if reliedOnIgnored || d.Approved != nil { // it judges the setting or the provider, and says nothing of matching
		return Comparison{agreement, verdict}
	}
	if verdict == Disagreed {
		// A failure is counted, and the tenant is tightened all the same.
		_ = c.retract(ctx, d.HeldBack)
	}
	c.evidence.audited(verdict == Disagreed)
	c.opts.Observer.Audited(verdict)

	if c.opts.Judge != nil && d.audit {
		tenant, hit := q.Scope.Tenant, caseOf(q, d.Match)
		c.workers.Go(func() {
			if fits, err := c.judge(c.ctx, tenant, hit); err == nil && !fits {
				_ = c.remove(c.ctx, d.HeldBack)
			}
		})
	}
	return Comparison{agreement, verdict}
}

// Find returns an entry by id. A tenant other than "" finds only its own.
func (c *Cache) Find(ctx context.Context, tenant string, key Key) (*Entry, error) {
	entries, err := breaker.Call(ctx, c.storeBreaker, func(ctx context.Context) ([]*Entry, error) { return c.store.Get(ctx, key) })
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
	return c.writeBreaker.Do(ctx, func(ctx context.Context) error { return c.store.Delete(ctx, e.Key) })
}
