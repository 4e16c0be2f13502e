package config

import (
	"time"

	"github.com/reprise-proxy/reprise/prompt/budget"
	"github.com/reprise-proxy/reprise/session"
)

// Sessions holds the settings of conversation memory and budgets.
type Sessions struct {
	SessionDB        SessionDB     `env:"SESSION_DB" secret:"true"`
	SessionRetention time.Duration `env:"SESSION_RETENTION"`
	SessionMask      bool          `env:"SESSION_MASK" envDefault:"false"`

	SystemTokens    int             `env:"SYSTEM_TOKENS"`
	HistoryTokens   int             `env:"HISTORY_TOKENS"`
	HistoryMessages int             `env:"HISTORY_MESSAGES"`
	RetrievedTokens int             `env:"RETRIEVED_TOKENS"`
	InputTokens     int             `env:"INPUT_TOKENS"`
	OutputTokens    int             `env:"OUTPUT_TOKENS"`
	ContextWindow   int             `env:"CONTEXT_WINDOW"`
	ContextStrategy budget.Strategy `env:"CONTEXT_STRATEGY" envDefault:"window"`
	SummaryModel    string          `env:"SUMMARY_MODEL"`
}

// Budget returns the limits that hold for every request.
func (s *Sessions) Budget() budget.Limits {
	return budget.Limits{
		Layers: budget.Layers{
			System: s.SystemTokens, History: s.HistoryTokens, Context: s.RetrievedTokens, Input: s.InputTokens, Output: s.OutputTokens,
		},
		Messages: s.HistoryMessages, Window: s.ContextWindow, Strategy: s.ContextStrategy,
	}
}

// SessionDB is the address of the session database. It may hold a password.
type SessionDB string

// UnmarshalText implements encoding.TextUnmarshaler.
func (db *SessionDB) UnmarshalText(text []byte) error {
	*db = SessionDB(text)
	return session.CheckURL(string(text))
}
