package main

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
)

func roleOf(message jsontext.Value) string { return gjson.GetBytes(message, "role").Str }

func sameJSON(a, b jsontext.Value) bool {
	a, b = a.Clone(), b.Clone()
	return errors.Join(a.Canonicalize(), b.Canonicalize()) == nil && string(a) == string(b)
}

// replay sends only the new messages of each turn, and compares what the
// provider gets with the recording.
func (b *bench) replay(conversations []conversation) error {
	turns, equal := 0, 0
	for n, c := range conversations {
		sent := 0
		for i, message := range c.Messages {
			if roleOf(message) != "assistant" {
				continue
			}
			asked, _, err := b.exchange(conversation{c.Messages[sent:i], c.Tools}, message, fmt.Sprint("Reprise-Session: replay-", n))
			if err != nil {
				return fmt.Errorf("conversation %d, message %d: %w", n+1, i+1, err)
			}
			if turns, sent = turns+1, i+1; slices.EqualFunc(asked.Messages, c.Messages[:i], sameJSON) {
				equal++
			}
		}
	}
	fmt.Printf("## tau-airline, turn by turn\n\n%d of %d prompts in %d conversations reached the provider as recorded.\n\n",
		equal, turns, len(conversations))
	if equal != turns {
		return errors.New("some prompts differ from the recording")
	}
	return nil
}

// spokenTurns returns what users said and were told in the end, in pairs.
func spokenTurns(conversations []conversation) (messages []jsontext.Value) {
	for _, c := range conversations {
		var question jsontext.Value
		for _, message := range c.Messages {
			switch role := roleOf(message); {
			case role == "user":
				question = message
			case role == "assistant" && question != nil && !gjson.GetBytes(message, "tool_calls").IsArray():
				messages, question = append(messages, question, message), nil
			}
		}
	}
	return messages
}

// stretch returns n messages from the turn at, going round as often as needed.
func stretch(turns []jsontext.Value, at, n int) []jsontext.Value {
	messages := make([]jsontext.Value, n)
	for i := range messages {
		messages[i] = turns[(2*at+i)%len(turns)]
	}
	return messages
}
