// Package breaker stops calls to a dependency that keeps failing.
package breaker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"
)

// ErrOpen reports a call that was not made, because the last ones failed.
var ErrOpen = errors.New("dependency is unavailable")

const (
	failuresToOpen = 3
	// ProbeInterval is the shortest pause between two probes.
	ProbeInterval = time.Second
)

// Options configure a Breaker.
type Options struct {
	Name string
	// Timeout is the deadline of each call.
	Timeout time.Duration
	// Probe tests whether the dependency works again. The pause between probes
	// doubles up to MaxPause.
	Probe    func(context.Context) error
	MaxPause time.Duration
	// IsFault tells a broken dependency from one that properly said no.
	IsFault func(error) bool
	// OnFault is told of each fault, with Name.
	OnFault func(name string)
	Logger  *slog.Logger
}

// Breaker puts a deadline on a dependency's calls, and stops making them once
// they keep failing. It tests for recovery in the background, where the usual
// half-open breaker would make a client's request wait for the trial.
type Breaker struct {
	Options

	open     atomic.Bool
	failures atomic.Int32
	lastErr  atomic.Pointer[error]
	failed   chan struct{}
}

// New returns a closed Breaker. Run Watch, or it never closes again.
func New(opts Options) *Breaker { return &Breaker{Options: opts, failed: make(chan struct{}, 1)} }

// Call runs fn under the breaker. A cancelled ctx does not cut the call short,
// since a client's hanging up would then count against the dependency. Nor does
// the end of a budget: Call then returns ErrLate, and fn goes on alone.
func Call[T any](ctx context.Context, b *Breaker, fn func(context.Context) (T, error)) (none T, _ error) {
	call := func() (result T, err error) {
		err = b.DoFor(ctx, b.Timeout, func(ctx context.Context) (err error) {
			result, err = fn(ctx)
			return err
		})
		return result, err
	}
	switch left := Remaining(ctx); {
	case left >= b.Timeout || b.Open():
		return call()
	case left > 0:
		return Within(left, call)
	}
	return none, ErrLate
}

// DoFor is Do with a deadline of its own, and no regard for a budget.
func (b *Breaker) DoFor(ctx context.Context, timeout time.Duration, fn func(context.Context) error) error {
	if b.Open() {
		return ErrOpen
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	err := Safely(func() error { return fn(ctx) })
	b.Record(err)
	return err
}

// Do is Call for a function without a result.
func (b *Breaker) Do(ctx context.Context, fn func(context.Context) error) error {
	_, err := Call(ctx, b, func(ctx context.Context) (struct{}, error) { return struct{}{}, fn(ctx) })
	return err
}

// Try runs fn under the deadline, and does not count its result.
func (b *Breaker) Try(ctx context.Context, fn func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, b.Timeout)
	defer cancel()
	return Safely(func() error { return fn(ctx) })
}

// Safely turns a client library's panic into an error. The value is left out,
// since it may quote a prompt.
func Safely(fn func() error) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("panic of type %T", v)
		}
	}()
	return fn()
}

// Record counts the result of a call that was made without the breaker.
func (b *Breaker) Record(err error) {
	if err == nil || !b.IsFault(err) {
		if b.failures.Load() != 0 {
			b.failures.Store(0)
		}
		return
	}
	b.OnFault(b.Name)
	b.lastErr.Store(new(err))
	if b.failures.Add(1) >= failuresToOpen && b.open.CompareAndSwap(false, true) {
		b.Logger.Warn("serving without a dependency", "name", b.Name, "error", err)
	}
	select {
	case b.failed <- struct{}{}:
	default:
	}
}

// Watch probes after each failure until the dependency works again. It returns
// when ctx ends.
func (b *Breaker) Watch(ctx context.Context) {
	for pause := ProbeInterval; ; {
		select {
		case <-ctx.Done():
			return
		case <-b.failed:
		}
		if !Sleep(ctx, pause) || b.Health() == nil {
			pause = ProbeInterval
			continue
		}
		err := b.Try(ctx, b.Probe)
		if ctx.Err() != nil {
			return
		}
		if b.Record(err); err != nil && b.IsFault(err) {
			pause = max(min(2*pause, b.MaxPause), ProbeInterval)
		} else if pause = ProbeInterval; b.open.CompareAndSwap(true, false) {
			b.Logger.Info("dependency is back", "name", b.Name)
		}
	}
}

// Open reports whether calls are being refused.
func (b *Breaker) Open() bool { return b.open.Load() }

// Health returns the last fault, or nil if the dependency has worked since.
func (b *Breaker) Health() error {
	if b.failures.Load() == 0 && !b.Open() {
		return nil
	}
	return *b.lastErr.Load()
}

// Sleep reports whether the whole time passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return false
	case <-timer.C:
		return true
	}
}
