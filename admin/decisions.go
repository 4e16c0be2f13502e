package admin

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/prompt/passages"
	"github.com/reprise-proxy/reprise/prompt/words"
)

const pageLength = 100

// Weighing is how the semantic tier weighed a candidate.
type Weighing struct {
	Similarity float64  `json:"similarity"`
	Support    float64  `json:"support"`
	Neighbours int      `json:"neighbours"`
	Agreeing   int      `json:"agreeing"`
	Unmatched  []string `json:"unmatched,omitempty" doc:"The words of either question that the verifier could not match."`
}

func weighingOf(m cache.Match) Weighing {
	if m.Candidate == nil && len(m.Nearby) > 0 {
		m.Similarity = m.Nearby[0].Similarity
	}
	return Weighing{m.Similarity, m.Support, len(m.Nearby), m.Agreeing, m.Unmatched}
}

// Ruling is what the cache made of a question, and why.
type Ruling struct {
	Outcome     cache.Outcome  `json:"outcome"`
	Reason      cache.Reason   `json:"reason" doc:"The rule that served, or the guard that vetoed."`
	Explanation string         `json:"explanation"`
	Question    []Span         `json:"question"`
	Matched     []Span         `json:"matched" doc:"The other question: the one that was served or refused, or else the nearest."`
	Weighing    Weighing       `json:"weighing"`
	Entry       cache.Key      `json:"entry,omitzero" doc:"The entry that was served, refused, nearest or else stored."`
	Prompt      PromptFindings `json:"prompt,omitzero"`
}

// PromptFindings is what a decision made of the prompt around the question.
type PromptFindings struct {
	Sources   []passages.Reference `json:"sources,omitempty" doc:"The first 16 retrieved passages that the entry's answer rests on."`
	StoppedBy *passages.Objection  `json:"stopped_by,omitzero" doc:"The passage that kept the entry from being served."`
	Task      string               `json:"task,omitzero" doc:"The sentence that made the prompt a task."`
}

func findingsOf(q *cache.Query, m cache.Match, e *cache.Entry) PromptFindings {
	const mostSources = 16
	sources := q.Sources(e)
	return PromptFindings{slices.Clone(sources[:min(len(sources), mostSources)]), m.Objection, strings.Clone(clip(q.Task(), maxExcerpt))}
}

// text returns all that the findings quote.
func (f PromptFindings) text() string {
	text := f.Task
	for _, source := range f.Sources {
		text += "\n" + source.Excerpt
	}
	if f.StoppedBy != nil {
		text += "\n" + f.StoppedBy.Passage.Excerpt
	}
	return text
}

func (r *record) ruling() Ruling {
	out := Ruling{
		Outcome: r.outcome, Reason: r.reason, Explanation: explain(r.outcome, r.reason).Explanation,
		Weighing: r.weighing, Entry: r.matched.Key, Prompt: r.findings,
	}
	if r.matched.Question != "" && r.matched.Key != r.asked.Key {
		out.Question, out.Matched = compare(r.asked.Question, r.matched.Question)
	} else if r.asked.Question != "" {
		out.Question = []Span{{Text: r.asked.Question}}
	}
	if r.stored && r.matched.Created.IsZero() {
		out.Entry = r.asked.Key
	}
	return out
}

// Decision is what became of one request.
type Decision struct {
	Ruling
	RequestID    string    `json:"request_id"`
	Time         time.Time `json:"time"`
	Milliseconds float64   `json:"duration_ms"`
	Status       int       `json:"status"`
	API          string    `json:"api"`
	Tenant       string    `json:"tenant"`
	Model        string    `json:"model"`
	Unstored     string    `json:"unstored,omitzero" doc:"Why the fresh answer was not kept."`
	Path         string    `json:"path,omitzero" doc:"The method and path of a request that was not looked up."`
	Differs      []string  `json:"differs,omitempty" doc:"What parts a miss from an earlier request with the same question."`
}

func (r *record) decision() Decision {
	return Decision{
		Ruling: r.ruling(), RequestID: r.requestID, Time: r.asked.Created, Milliseconds: r.duration.Seconds() * 1000,
		Status: r.status, API: r.api, Tenant: r.asked.Tenant, Model: r.asked.Model, Unstored: r.unstored, Path: r.path, Differs: r.differs,
	}
}

// DecisionsQuery narrows the list.
type DecisionsQuery struct {
	Outcome cache.Outcome `json:"outcome,omitzero" doc:"Such as exact, semantic, miss, failed or pass."`
	Text    string        `json:"text,omitzero" doc:"Words that the questions, the request id, the path, the model, the tenant or the reason must hold."`
	Cursor  string        `json:"cursor,omitzero" doc:"The next of the page before."`
}

// Decisions are a page of at most 100, newest first.
type Decisions struct {
	Enabled   bool       `json:"enabled" doc:"False with REPRISE_RECENT_DECISIONS=0."`
	Decisions []Decision `json:"decisions"`
	Found     int        `json:"found" doc:"How many meet the query, on all pages."`
	Kept      int        `json:"kept" doc:"How many this replica still has."`
	Total     int64      `json:"total" doc:"How many it has had since it started."`
	Next      string     `json:"next,omitzero" doc:"Absent on the last page."`
}

func (s *Server) decisions(r *http.Request, query DecisionsQuery) (Decisions, error) {
	before, err := strconv.ParseInt(cmp.Or(query.Cursor, strconv.FormatInt(math.MaxInt64, 10)), 10, 64)
	if err != nil {
		return Decisions{}, invalid("the cursor is not one that a page gave")
	}
	_ = s.noticePurges(r.Context()) // the page is most needed while the store is down
	records, total := s.journal.recent()
	out := Decisions{Enabled: s.journal.enabled, Kept: len(records), Total: total}
	for _, rec := range records {
		if query.Outcome != "" && query.Outcome != rec.outcome || query.Text != "" && !words.HoldsAll(rec.searchText(), query.Text) {
			continue
		}
		switch out.Found++; {
		case rec.number >= before:
		case len(out.Decisions) < pageLength:
			out.Decisions, before = append(out.Decisions, rec.decision()), rec.number
		default:
			out.Next = strconv.FormatInt(before, 10)
		}
	}
	return out, nil
}

func (r *record) searchText() string {
	return strings.Join([]string{r.asked.Question, r.matched.Question, r.requestID, r.path, r.asked.Model, r.asked.Tenant, string(r.reason)}, "\n")
}
