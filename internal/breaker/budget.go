package breaker

import (
	"context"
	"errors"
	"math"
	"time"
)

// ErrLate reports a call that its caller's budget left no time to wait for. It
// says nothing about the dependency.
var ErrLate = errors.New("no time is left to wait for the dependency")

type budgetKey struct{}

// WithBudget returns a context under which no Call waits past the deadline.
func WithBudget(ctx context.Context, deadline time.Time) context.Context {
	return context.WithValue(ctx, budgetKey{}, deadline)
}

// Remaining returns what is left of the context's budget, which may have no end.
func Remaining(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Value(budgetKey{}).(time.Time); ok {
		return time.Until(deadline)
	}
	return math.MaxInt64
}

// Within waits no longer than limit for fn, which then goes on alone.
func Within[T any](limit time.Duration, fn func() (T, error)) (result T, err error) {
	type outcome struct {
		result T
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		var o outcome
		o.err = Safely(func() (err error) {
			o.result, err = fn()
			return err
		})
		done <- o
	}()
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case o := <-done:
		return o.result, o.err
	case <-timer.C:
		return result, ErrLate
	}
}
