package admin

import (
	"net/http"
	"slices"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/prompt/passages"
)

const pageLength = 100

// Weighing is how the semantic tier weighed a candidate.
type Weighing struct {
	Similarity float64 `json:"similarity"`
	Support    float64 `json:"support"`
	Neighbours int     `json:"neighbours"`
	Agreeing   int     `json:"agreeing"`
}

func weighingOf(m cache.Match) Weighing {
	return Weighing{m.Similarity, m.Support, len(m.Nearby), m.Agreeing}
}

// Ruling is what the cache made of a question, and why.
type Ruling struct {
	Outcome     cache.Outcome  `json:"outcome"`
	Reason      cache.Reason   `json:"reason" doc:"The rule that served, or the guard that vetoed."`
	Explanation string         `json:"explanation"`
	Question    []Span         `json:"question"`
	Matched     []Span         `json:"matched" doc:"The other question that was served or refused."`
	Weighing    Weighing       `json:"weighing"`
	Entry       cache.Key      `json:"entry,omitzero" doc:"The entry that was served, refused or else stored."`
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
	return PromptFindings{slices.Clone(sources[:min(len(sources), mostSources)]), m.Objection, q.Task()}
}

func (r *record) ruling() Ruling {
	out := Ruling{
		Outcome: r.outcome, Reason: r.reason, Explanation: explain(r.outcome, r.reason).Explanation,
		Weighing: r.weighing, Entry: r.matched.key, Prompt: r.findings,
	}
	if r.matched.question != "" && r.matched.key != r.asked.key {
		out.Question, out.Matched = compare(r.asked.question, r.matched.question)
	} else if r.asked.question != "" {
		out.Question = []Span{{Text: r.asked.question}}
	}
	if r.stored && !r.matched.exists() {
		out.Entry = r.asked.key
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
}

func (r *record) decision() Decision {
	return Decision{
		Ruling: r.ruling(), RequestID: r.requestID, Time: r.asked.created, Milliseconds: r.duration.Seconds() * 1000,
		Status: r.status, API: r.api, Tenant: r.asked.tenant, Model: r.asked.model, Unstored: r.unstored,
	}
}

// DecisionsQuery narrows the list.
type DecisionsQuery struct {
	Outcome cache.Outcome `json:"outcome,omitzero" doc:"Such as exact, semantic, miss or pass."`
}

// Decisions are the latest 100.
type Decisions struct {
	Enabled   bool       `json:"enabled" doc:"False with REPRISE_RECENT_DECISIONS=0."`
	Decisions []Decision `json:"decisions"`
}

func (s *Server) decisions(r *http.Request, query DecisionsQuery) (Decisions, error) {
	s.noticePurges(r.Context())
	out := Decisions{Enabled: s.journal.enabled}
	for _, rec := range s.journal.recent() {
		if len(out.Decisions) < pageLength && (query.Outcome == "" || query.Outcome == rec.outcome) {
			out.Decisions = append(out.Decisions, rec.decision())
		}
	}
	return out, nil
}
