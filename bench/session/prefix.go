package main

import (
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"time"

	"github.com/reprise-proxy/reprise/llm/chat"
	"github.com/reprise-proxy/reprise/prompt/budget"
)

const prefixTurns = 200

// A short system prompt adds nothing to the share that repeats.
var systemPrompt = []jsontext.Value{jsontext.Value(`{"role":"system","content":"You are an airline's agent."}`)}

func tokens(messages []jsontext.Value) (n int) {
	for _, raw := range messages {
		message, _ := chat.Format{}.ParseMessage(raw) // the provider has accepted it
		n += budget.CounterFor(model).Message(message)
	}
	return n
}

// trimmer is a way to keep history within the budget.
type trimmer struct {
	name string
	// history returns what the client itself sends of the earlier messages.
	history func([]jsontext.Value) []jsontext.Value
	headers []string
}

func slidingWindow(history []jsontext.Value) []jsontext.Value {
	start := len(history)
	for start > 0 && tokens(history[start-2:]) <= historyBudget {
		start -= 2
	}
	return history[start:]
}

// prefix measures the share of prompt tokens that a provider's cache could
// serve: the leading messages that equal those of the prompt before.
func (b *bench) prefix(turns []jsontext.Value) error {
	none := func([]jsontext.Value) []jsontext.Value { return nil }
	fmt.Printf("## Prompt tokens that repeat the previous prefix\n\n%d turns, with %d tokens of history.\n\n", prefixTurns, historyBudget)
	fmt.Println("| trimming | repeated | mean prompt | median turn |\n|---|---|---|---|")
	for _, t := range []trimmer{
		{"session, window", none, []string{"Reprise-Session: prefix-window", budgetHeader}},
		{"session, hybrid", none, []string{"Reprise-Session: prefix-hybrid", budgetHeader + ", strategy=hybrid"}},
		{"session, summary", none, []string{"Reprise-Session: prefix-summary", budgetHeader + ", strategy=summary"}},
		{"no session, window", slices.Clone[[]jsontext.Value], []string{budgetHeader}},
		{"a sliding window in the client", slidingWindow, nil},
	} {
		if err := b.measurePrefix(t, stretch(turns, 0, 2*prefixTurns)); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) measurePrefix(t trimmer, messages []jsontext.Value) error {
	var before []jsontext.Value
	var times []time.Duration
	repeated, total := 0, 0
	for i := 0; i < len(messages); i += 2 {
		sent := slices.Concat(systemPrompt, t.history(messages[:i]), messages[i:i+1])
		asked, took, err := b.exchange(conversation{Messages: sent}, messages[i+1], t.headers...)
		if err != nil {
			return err
		}
		same := 0
		for same < min(len(before), len(asked.Messages)) && sameJSON(before[same], asked.Messages[same]) {
			same++
		}
		repeated, total = repeated+tokens(before[:same]), total+tokens(asked.Messages)
		before, times = asked.Messages, append(times, took)
	}
	fmt.Printf("| %s | %.1f%% | %d tokens | %s |\n", t.name, 100*float64(repeated)/float64(total), total/len(times), milliseconds(median(times)))
	return nil
}
