package cache

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// ErrUnavailable reports a call that was not made, because the last ones failed.
var ErrUnavailable = errors.New("dependency is unavailable")

const (
	failuresToOpen = 3
	probeInterval  = time.Second
)

// breaker puts a deadline on a dependency's calls, and stops making them once
// they keep failing. It tests for recovery in the background, where the usual
// half-open breaker would make a client's request wait for the trial.
type breaker struct {
	cache   *Cache
	name    string
	timeout time.Duration
	probe   func(context.Context) error
	// maxPause is how far the pause between probes doubles.
	maxPause time.Duration

	open     atomic.Bool
	failures atomic.Int32
	lastErr  atomic.Pointer[error]
	suspect  chan struct{}
}

func (c *Cache) newBreaker(name string, timeout time.Duration, probe func(context.Context) error) *breaker {
	b := &breaker{cache: c, name: name, timeout: timeout, probe: probe, maxPause: probeInterval, suspect: make(chan struct{}, 1)}
	c.workers.Go(b.watch)
	return b
}

// call runs fn under the breaker. The client's hanging up does not cut the
// call short, since that would count against the dependency.
func call[T any](ctx context.Context, b *breaker, fn func(context.Context) (T, error)) (result T, err error) {
	if b.open.Load() {
		return result, ErrUnavailable
	}
	err = b.try(context.WithoutCancel(ctx), func(ctx context.Context) (err error) {
		result, err = fn(ctx)
		return err
	})
	b.record(err)
	return result, err
}

// do is call for a function without a result.
func (b *breaker) do(ctx context.Context, fn func(context.Context) error) error {
	_, err := call(ctx, b, func(ctx context.Context) (struct{}, error) { return struct{}{}, fn(ctx) })
	return err
}

func (b *breaker) try(ctx context.Context, fn func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	return safely(func() error { return fn(ctx) })
}

// safely turns a client library's panic into an error. The value is left out,
// since it may quote a prompt.
func safely(fn func() error) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("panic of type %T", v)
		}
	}()
	return fn()
}

// isFault tells a broken dependency from one that properly said no.
func isFault(err error) bool {
	return err != nil && !errors.Is(err, ErrPurged) && !errors.Is(err, ErrTooLarge) &&
		!errors.Is(err, ErrBusy) && !errors.Is(err, ErrUnembeddable)
}

func (b *breaker) record(err error) {
	if !isFault(err) {
		if b.failures.Load() != 0 {
			b.failures.Store(0)
		}
		return
	}
	b.cache.opts.Observer.DependencyFailed(b.name)
	b.lastErr.Store(new(err))
	if b.failures.Add(1) >= failuresToOpen && b.open.CompareAndSwap(false, true) {
		b.cache.opts.Logger.Warn("serving without a dependency", "name", b.name, "error", err)
	}
	select {
	case b.suspect <- struct{}{}:
	default:
	}
}

// watch probes after a failure until the dependency works again.
func (b *breaker) watch() {
	for pause := probeInterval; ; {
		select {
		case <-b.cache.ctx.Done():
			return
		case <-b.suspect:
		}
		if !sleep(b.cache.ctx, pause) || b.health() == nil {
			pause = probeInterval
			continue
		}
		err := b.try(b.cache.ctx, b.probe)
		if b.cache.ctx.Err() != nil {
			return
		}
		if b.record(err); isFault(err) {
			pause = min(2*pause, b.maxPause)
		} else if pause = probeInterval; b.open.CompareAndSwap(true, false) {
			b.cache.opts.Logger.Info("dependency is back", "name", b.name)
		}
	}
}

func (b *breaker) health() error {
	if b.failures.Load() == 0 && !b.open.Load() {
		return nil
	}
	return *b.lastErr.Load()
}

// sleep reports whether the whole time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return false
	case <-timer.C:
		return true
	}
}
