// Package budget counts a request's tokens by layer and trims it to fit.
package budget

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Strategy says what becomes of history that no longer fits.
type Strategy string

// The strategies.
const (
	Window  Strategy = "window"  // the oldest turns are left out
	Summary Strategy = "summary" // all earlier turns give way to a summary
	Hybrid  Strategy = "hybrid"  // the oldest turns give way to a summary
)

// UnmarshalText reads a strategy's name.
func (s *Strategy) UnmarshalText(text []byte) error {
	switch name := Strategy(text); name {
	case Window, Summary, Hybrid:
		*s = name
		return nil
	}
	return errors.New("must be window, summary or hybrid")
}

func (s Strategy) summarizes() bool { return s == Summary || s == Hybrid }

// Layers holds a number of tokens for each layer of a request.
type Layers struct {
	System  int // the system prompt, the tools, and directives among earlier turns
	History int // earlier turns, and their summary
	Context int // text marked as retrieved, in the system prompt or the input
	Input   int // the question, and the tool calls and results that follow it
	Output  int
}

func (l Layers) String() string {
	return fmt.Sprintf("system=%d, history=%d, context=%d, input=%d, output=%d",
		l.System, l.History, l.Context, l.Input, l.Output)
}

// Limits is a budget. Zero means no limit.
type Limits struct {
	Layers
	// Messages limits history by its number of messages.
	Messages int
	// Window is the context window that was asked for. Without it, ModelWindow
	// applies: the one that the model is known to have.
	Window, ModelWindow int
	// ModelInput is the model's limit on the prompt, which can lie below its window.
	ModelInput int
	Strategy   Strategy
}

// Any reports whether some limit is set.
func (l Limits) Any() bool { return l.Layers != Layers{} || l.Messages != 0 || l.Window != 0 }

// MaxLimit is the largest value of a limit.
const MaxLimit = 100_000_000

// With returns the limits overridden by a list such as
// "history=3000, strategy=hybrid".
func (l Limits) With(list string) (Limits, error) {
	numbers := map[string]*int{
		"system": &l.System, "history": &l.History, "context": &l.Context, "input": &l.Input,
		"output": &l.Output, "messages": &l.Messages, "window": &l.Window,
	}
	for item := range strings.SplitSeq(list, ",") {
		name, value, _ := strings.Cut(item, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if name == "strategy" {
			if err := l.Strategy.UnmarshalText([]byte(value)); err != nil {
				return l, fmt.Errorf("strategy %w", err)
			}
			continue
		}
		limit, known := numbers[name]
		if !known {
			return l, fmt.Errorf("%.20q is not system, history, context, input, output, messages, window or strategy", name)
		}
		n, err := strconv.Atoi(value)
		if err != nil || n < 1 || n > MaxLimit {
			return l, fmt.Errorf("%s must be a whole number from 1 to %d", name, MaxLimit)
		}
		*limit = n
	}
	return l, nil
}

// Policy names what decides where history is cut. A Cut holds only for as long
// as this stays the same.
func (l Limits) Policy() string {
	window := l.window()
	if l.ModelInput > 0 {
		window = min(orUnlimited(window), l.ModelInput)
	}
	if l.History > 0 && l.History <= window/2 {
		window = 0 // the history budget decides, so a change of model keeps the summary
	}
	return fmt.Sprintf("%s/%d/%d/%d", l.Strategy, l.History, l.Messages, window)
}

func (l Limits) window() int { return cmp.Or(l.Window, l.ModelWindow) }

// OverError reports a request whose parts that are never cut do not fit.
type OverError struct {
	What   string // the limit that was passed, such as "input budget"
	Limit  int
	Counts Layers
}

func (e *OverError) Error() string {
	return fmt.Sprintf("the request does not fit the %s of %d tokens, and the system prompt and the question are never cut: %s",
		e.What, e.Limit, e.Counts)
}
