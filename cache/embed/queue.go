package embed

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reprise-proxy/reprise/cache"
)

// maxCostPerCore caps the requests that wait, in tokens times layers. It is
// some forty English questions, which a core clears within a lookup's deadline.
const maxCostPerCore = 4096

// queue runs forward passes, one at a time on each core.
type queue struct {
	// Callers wait in their sends. Requests go before background work.
	requests, background chan *job
	waitingCost          atomic.Int64
	maxCost              int64

	closed  <-chan struct{}
	workers sync.WaitGroup
}

type job struct {
	run      func() (*Encoding, error)
	done     chan struct{}
	encoding *Encoding
	err      error
}

// newQueue starts workers that end with ctx.
func newQueue(ctx context.Context, cores int) *queue {
	q := &queue{requests: make(chan *job), background: make(chan *job), maxCost: int64(cores) * maxCostPerCore, closed: ctx.Done()}
	for range cores {
		q.workers.Go(func() {
			for j := q.next(); j != nil; j = q.next() {
				j.encoding, j.err = j.run()
				close(j.done)
				runtime.Gosched() // lets exact hits be served between passes
			}
		})
	}
	return q
}

// next waits for a job. It returns nil once the queue is closed.
func (q *queue) next() *job {
	select {
	case j := <-q.requests:
		return j
	default:
	}
	select {
	case j := <-q.requests:
		return j
	case j := <-q.background:
		return j
	case <-q.closed:
		return nil
	}
}

// do has a worker call run. A call with a deadline is a request, and is refused
// if the queue is full. One without is background work, and waits for its turn.
func (q *queue) do(ctx context.Context, cost int, run func() (*Encoding, error)) (*Encoding, error) {
	j := &job{run: run, done: make(chan struct{})}
	if err := q.submit(ctx, j, int64(cost)); err != nil {
		return nil, err
	}
	select {
	case <-j.done:
		return j.encoding, j.err
	case <-ctx.Done():
		return nil, contextError(ctx)
	}
}

// submit returns when a worker has taken the job.
func (q *queue) submit(ctx context.Context, j *job, cost int64) error {
	if ctx.Err() != nil {
		return contextError(ctx)
	}
	jobs := q.background
	if deadline, ok := ctx.Deadline(); ok {
		// Half of the time is kept for the pass. Otherwise each job of a slow queue
		// would start just before its deadline, and none would finish in time.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
		jobs = q.requests
		defer q.waitingCost.Add(-cost)
		if q.waitingCost.Add(cost) > q.maxCost {
			return cache.ErrBusy
		}
	}
	select {
	case jobs <- j:
		return nil
	case <-ctx.Done():
		return contextError(ctx)
	case <-q.closed:
		return errClosed
	}
}

func contextError(ctx context.Context) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return cache.ErrBusy
	}
	return ctx.Err()
}
