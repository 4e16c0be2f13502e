package main

import (
	"fmt"
	"testing"
	"time"
)

func heading(format string, args ...any) { fmt.Printf("\n"+format+"\n", args...) }

type number interface{ int | float64 | time.Duration }

// note prints a figure that has no target.
func note[T number](what string, value T) { fmt.Printf("  %-52s %9s\n", what, show(value)) }

func atMost[T number](t *testing.T, what string, value, target T) {
	judge(t, value <= target, what, show(value), "≤ "+show(target))
}

func atLeast[T number](t *testing.T, what string, value, target T) {
	judge(t, value >= target, what, show(value), "≥ "+show(target))
}

func judge(t *testing.T, met bool, what, value, target string) {
	verdict := "ok"
	if !met {
		verdict = "MISSED"
		t.Fail()
	}
	fmt.Printf("  %-52s %9s   %-9s %s\n", what, value, target, verdict)
}

func show(value any) string {
	switch value := value.(type) {
	case time.Duration:
		if value > time.Second {
			return value.Round(10 * time.Millisecond).String()
		}
		return value.Round(100 * time.Microsecond).String()
	case float64:
		return fmt.Sprintf("%.0f", value)
	}
	return fmt.Sprint(value)
}

// timeUntil polls done, and returns how long it took to hold. It gives up
// once the limit has passed.
func timeUntil(limit time.Duration, done func() bool) time.Duration {
	start := time.Now()
	for !done() && time.Since(start) <= limit {
		time.Sleep(100 * time.Millisecond)
	}
	return time.Since(start)
}
