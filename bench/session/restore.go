package main

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"time"
)

const (
	historyBudget = 3000
	// Sessions grow as they are timed, so each serves only a few turns.
	sessions, turnsEach = 20, 10
)

var budgetHeader = fmt.Sprint("Reprise-Budget: history=", historyBudget)

// restoreCase is a size of session, and the times measured for it.
type restoreCase struct {
	name     string
	messages int
	headers  []string

	with, without []time.Duration
}

// restore times turns in a session against the same prompts sent whole. The
// difference holds both writes of a turn, beside restoring and fitting.
func (b *bench) restore(turns []jsontext.Value) error {
	cases := []*restoreCase{
		{name: "100 messages", messages: 100},
		{name: "100 messages, under a budget", messages: 100, headers: []string{budgetHeader}},
		{name: "10,000 messages, under a budget", messages: 10_000, headers: []string{budgetHeader}},
	}
	for n := range sessions {
		for i, c := range cases {
			if err := b.timeSession(c, fmt.Sprint("restore-", i, "-", n), stretch(turns, 37*n, c.messages+turnsEach)); err != nil {
				return err
			}
		}
	}
	fmt.Printf("## Time that a session adds\n\nMedians of %d turns; the budget is %d tokens of history.\n\n", sessions*turnsEach, historyBudget)
	fmt.Println("| session | in a session | same prompt sent whole | added | ratio |\n|---|---|---|---|---|")
	for _, c := range cases {
		with, without := median(c.with), median(c.without)
		fmt.Printf("| %s | %s | %s | %s | %.2f |\n", c.name, milliseconds(with), milliseconds(without),
			milliseconds(with-without), with.Seconds()/without.Seconds())
	}
	fmt.Println()
	return nil
}

// timeSession adds the start of messages through the API, and sends the rest.
func (b *bench) timeSession(c *restoreCase, id string, messages []jsontext.Value) error {
	// The first turn is not timed: it reads all that was added, to find the cut.
	first := len(messages) - 2*(turnsEach+1)
	body, err := json.Marshal(messages[:first])
	if err != nil {
		return err
	}
	if _, err := b.post("/reprise/v1/sessions/"+id+"/messages", body); err != nil {
		return err
	}
	for i := first; i < len(messages); i += 2 {
		asked, with, err := b.exchange(conversation{Messages: messages[i : i+1]}, messages[i+1], append(c.headers, "Reprise-Session: "+id)...)
		if err != nil {
			return err
		}
		_, without, err := b.exchange(asked, messages[i+1])
		if err != nil {
			return err
		}
		if i > first {
			c.with, c.without = append(c.with, with), append(c.without, without)
		}
	}
	return nil
}
