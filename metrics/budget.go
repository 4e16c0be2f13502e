package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
)

const (
	// SessionStore names the session database as a dependency.
	SessionStore = "sessions"
	// TurnDiscarded is how a turn ends whose credential the provider refused.
	TurnDiscarded = "discarded"
)

// budgetSeries are those of sessions and budgets.
type budgetSeries struct{ layers, trimmed, summaries, turns *prometheus.CounterVec }

func newBudgetSeries(m *Metrics) budgetSeries {
	return budgetSeries{
		layers: counters(m, "layer_tokens_total", "Prompt tokens forwarded under a session or a budget, as Reprise counts them.",
			"layer", "system", "history", "context", "input"),
		trimmed:   counters(m, "trimmed_tokens_total", "Tokens that budgets left out of prompts.", "layer", "history", "context"),
		summaries: counters(m, "summaries_total", "Calls for a summary of history.", "result", "made", "failed"),
		turns: counters(m, "session_turns_total", "Turns of sessions by how they ended.",
			"status", "complete", "unanswered", "aborted", "rejected", TurnDiscarded),
	}
}

// Layers are a prompt's tokens, by their part of it.
type Layers struct{ System, History, Context, Input int }

// Fitted counts the tokens that a request kept and lost.
func (m *Metrics) Fitted(kept, trimmed Layers) {
	m.budget.layers.WithLabelValues("system").Add(float64(kept.System))
	m.budget.layers.WithLabelValues("history").Add(float64(kept.History))
	m.budget.layers.WithLabelValues("context").Add(float64(kept.Context))
	m.budget.layers.WithLabelValues("input").Add(float64(kept.Input))
	m.budget.trimmed.WithLabelValues("history").Add(float64(trimmed.History))
	m.budget.trimmed.WithLabelValues("context").Add(float64(trimmed.Context))
}

// Summarized counts a call for a summary.
func (m *Metrics) Summarized(made bool) {
	result := "failed"
	if made {
		result = "made"
	}
	m.budget.summaries.WithLabelValues(result).Inc()
}

// TurnEnded counts a session's turn.
func (m *Metrics) TurnEnded(status string) { m.budget.turns.WithLabelValues(status).Inc() }
