package admin

import (
	"bytes"
	"cmp"
	"maps"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/internal/bounded"
	"github.com/reprise-proxy/reprise/proxy"
)

const (
	maxCounted = 20_000
	// topicsWeighed is how many of the most asked entries are sorted into topics.
	topicsWeighed = 200
	topicsShown   = 20
	wordingsShown = 20
)

// Use is how an entry has fared on this replica since it started.
type Use struct {
	Hits      int64 `json:"hits"`
	Compared  int64 `json:"compared" doc:"How often the provider answered a question that it matches: after no-cache, in a key check or in shadow mode."`
	Disagreed int64 `json:"disagreed"`
}

func (u Use) plus(v Use) Use {
	return Use{u.Hits + v.Hits, u.Compared + v.Compared, u.Disagreed + v.Disagreed}
}

// uses counts by entry. It holds no text, so a purge need not reach it.
type uses struct {
	approved bounded.Table[cache.Key, Use]
	// asked counts the opening questions that the provider's answers served.
	asked bounded.Table[cache.Key, *atomic.Int64]
}

func newUses() uses {
	return uses{bounded.New[cache.Key, Use](maxCounted), bounded.New[cache.Key, *atomic.Int64](maxCounted)}
}

func (u uses) count(r *proxy.Report) {
	if r.Approved != nil {
		var use Use
		if r.Outcome == cache.Approved {
			use.Hits++
		}
		if r.Verdict != "" {
			use.Compared++
		}
		if r.Verdict == cache.Disagreed {
			use.Disagreed++
		}
		u.approved.Update(r.Approved.Key, use.plus)
	} else if e := cmp.Or(r.Entry, r.HeldBack, r.Stored); e != nil && e.Context.Opening && !e.ExactOnly {
		count, found := u.asked.Get(e.Key)
		if !found {
			count = u.asked.Update(e.Key, func(old *atomic.Int64) *atomic.Int64 { return cmp.Or(old, new(atomic.Int64)) })
		}
		count.Add(1)
	}
}

// Wording is a question that an approved answer is stored under.
type Wording struct {
	Entry    cache.Key `json:"entry"`
	Question string    `json:"question"`
	Learned  bool      `json:"learned" doc:"An end user asked it, and the provider's answer agreed."`
}

// ApprovedAnswer is one text with the entries that hold it.
type ApprovedAnswer struct {
	Use
	Answer    string    `json:"answer"`
	Tenant    string    `json:"tenant"`
	Namespace string    `json:"namespace,omitzero"`
	FAQ       bool      `json:"faq" doc:"It serves the whole tenant or namespace, and not one context."`
	Wordings  []Wording `json:"wordings" doc:"The first 20."`
	More      int       `json:"more_wordings"`
}

// ApprovedQuery narrows the list.
type ApprovedQuery struct {
	Text string `json:"text,omitzero" doc:"Words that a wording or the answer must hold."`
}

// ApprovedAnswers are the 100 with the most hits.
type ApprovedAnswers struct {
	Total   int               `json:"total"`
	Answers []*ApprovedAnswer `json:"answers"`
}

func (s *Server) approved(r *http.Request, in ApprovedQuery) (out ApprovedAnswers, err error) {
	type group struct {
		cache.FAQ
		isFAQ bool
		text  string
	}
	answers, byEntry := map[group]*ApprovedAnswer{}, map[cache.Key]*ApprovedAnswer{}
	wanted, found := cache.Selector{Text: in.Text}, map[*ApprovedAnswer]bool{}
	add := func(a *ApprovedAnswer, e *cache.Entry) {
		if len(a.Wordings) < wordingsShown {
			a.Wordings = append(a.Wordings, Wording{e.Key, clip(e.Question, maxQuestion), !e.Pinned})
		} else {
			a.More++
		}
		found[a] = found[a] || wanted.Matches(e)
	}
	err = s.cache.Scan(r.Context(), cache.Selector{Pinned: true}, func(e *cache.Entry) error {
		g := group{cache.FAQOf(e), e.Format == cache.FAQFormat, e.Text}
		if answers[g] == nil {
			answers[g] = &ApprovedAnswer{Answer: clip(e.Text, maxAnswer), Tenant: e.Tenant, Namespace: g.Namespace, FAQ: g.isFAQ}
			out.Answers = append(out.Answers, answers[g])
		}
		use, _ := s.uses.approved.Get(e.Key)
		answers[g].Use, byEntry[e.Key] = answers[g].plus(use), answers[g]
		add(answers[g], e)
		return nil
	})
	err = cmp.Or(err, s.cache.Scan(r.Context(), cache.Selector{Model: cache.WordingFormat}, func(e *cache.Entry) error {
		if a := byEntry[cache.RowOf(e)]; a != nil && e.Format == cache.WordingFormat && cache.FitOf(e) >= match.SureFit {
			add(a, e)
		}
		return nil
	}))
	out.Answers = slices.DeleteFunc(out.Answers, func(a *ApprovedAnswer) bool { return !found[a] })
	slices.SortStableFunc(out.Answers, func(a, b *ApprovedAnswer) int { return cmp.Compare(b.Hits, a.Hits) })
	out.Total, out.Answers = len(out.Answers), out.Answers[:min(len(out.Answers), pageLength)]
	return out, err
}

// Topic is what end users often ask, and no approved answer covers.
type Topic struct {
	Entry  EntryView `json:"entry" doc:"The most asked of its questions."`
	Asked  int64     `json:"asked" doc:"On this replica since it started."`
	Others []string  `json:"others" doc:"Some of its other wordings."`
}

// Topics are the 20 most asked.
type Topics struct {
	Topics []Topic `json:"topics"`
}

func (s *Server) topics(r *http.Request, _ none) (out Topics, err error) {
	asked := map[cache.Key]int64{}
	for key, count := range s.uses.asked.All() {
		asked[key] = count.Load()
	}
	keys := slices.SortedFunc(maps.Keys(asked), func(a, b cache.Key) int { return cmp.Or(cmp.Compare(asked[b], asked[a]), bytes.Compare(a[:], b[:])) })
	entries, err := s.cache.Store().Get(r.Context(), keys[:min(len(keys), topicsWeighed)]...)
	if err != nil {
		return out, err
	}
	entries = slices.DeleteFunc(entries, func(e *cache.Entry) bool { return e == nil || e.Pinned || s.cache.CoveredByFAQ(r.Context(), e) })
	for _, wordings := range s.cache.Topics(r.Context(), entries) {
		topic := Topic{Entry: viewOf(wordings[0])}
		for _, e := range wordings {
			if topic.Asked += asked[e.Key]; e.Question != topic.Entry.Question && len(topic.Others) < 3 && !slices.Contains(topic.Others, e.Question) {
				topic.Others = append(topic.Others, e.Question)
			}
		}
		out.Topics = append(out.Topics, topic)
	}
	slices.SortStableFunc(out.Topics, func(a, b Topic) int { return cmp.Compare(b.Asked, a.Asked) })
	out.Topics = out.Topics[:min(len(out.Topics), topicsShown)]
	return out, nil
}

// Approval names an entry whose answer is to join the FAQ of its tenant or namespace.
type Approval struct {
	Entry    string `json:"entry"`
	Revision string `json:"revision,omitzero" doc:"The entry's, as it was read. If it has changed since, nothing is approved."`
}

func (s *Server) approve(r *http.Request, in Approval) (EntryView, error) {
	e, err := s.find(r, in.Entry)
	switch {
	case err != nil:
		return EntryView{}, err
	case !e.Context.Opening || e.ExactOnly:
		return EntryView{}, invalid("only the plain answer to an opening question can join an FAQ; pin this entry instead")
	case in.Revision != "" && in.Revision != revisionOf(e):
		return EntryView{}, errChangedMeanwhile
	}
	row := s.faqEntry(cache.FAQOf(e), e.Question, e.Text)
	row.Model = cmp.Or(e.Model, "unknown")
	return viewOf(row), s.cache.Put(r.Context(), []*cache.Entry{row}, nil)
}
