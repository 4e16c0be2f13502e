package embed

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/reprise-proxy/reprise/cache"
)

// maxQueued bounds the urgent line and the background line, each.
const maxQueued = 1024

// queue runs passes, at most one on each core.
type queue struct {
	cores   int
	recent  *otter.Cache[string, cache.Vector]
	workers sync.WaitGroup

	mu                 sync.Mutex
	jobs               map[string]*job // queued or running, by text
	urgent, background line
	working            int // workers that are alive
	backgroundPasses   int
	running            time.Duration // the cost of the passes under way
	load               load
	closed             bool
}

func newQueue(cores int) *queue {
	return &queue{cores: cores, recent: newRecent(), jobs: map[string]*job{}, load: load{cores: cores}}
}

func (q *queue) embed(ctx context.Context, e *engine, text string, ids []int) (cache.Vector, error) {
	if ctx.Err() != nil {
		return cache.Vector{}, whyEnded(ctx)
	}
	deadline, _ := ctx.Deadline()
	j, err := q.join(e, text, ids, deadline)
	if err != nil {
		return cache.Vector{}, err
	}
	select {
	case <-j.done:
		return j.vector, j.err
	case <-ctx.Done():
		q.leave(j)
		return cache.Vector{}, whyEnded(ctx)
	}
}

func whyEnded(ctx context.Context) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return cache.ErrBusy
	}
	return ctx.Err()
}

// join finds or queues the job for a text. Background work has a zero deadline.
func (q *queue) join(e *engine, text string, ids []int, deadline time.Time) (*job, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return nil, errClosed
	}
	line := q.lineFor(deadline)
	j, known := q.jobs[text]
	if known {
		j.halfway = time.Time{}
	} else {
		j = &job{engine: e, text: text, ids: ids, cost: e.perToken * time.Duration(len(ids))}
		q.load.ask(j.cost)
		if line == &q.urgent {
			j.halfway = time.Now().Add(time.Until(deadline) / 2)
		}
	}
	if promote := j.line == &q.background && line == &q.urgent; known && !promote {
		j.waiters++
		return j, nil
	}
	if !q.hasRoom(j.cost, deadline) {
		q.load.refuse()
		if q.working == 0 && !q.load.isOverloaded() {
			// Only a pass can correct an estimate that is too high, and
			// the vector will be remembered for the next call.
			q.add(j, &q.background)
		}
		return nil, cache.ErrBusy
	}
	if line == &q.urgent {
		q.load.spend(j.cost)
	}
	q.add(j, line)
	j.waiters++
	return j, nil
}

// sheds refuses a request's text unread while the embedder rests, so that a
// flood is not tokenized only to be turned away.
func (q *queue) sheds(e *engine, text string) bool {
	const bytesPerToken = 4
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.load.isOverloaded() {
		q.dropLate()
	}
	if !q.load.isResting() || q.jobs[text] != nil {
		return false
	}
	q.load.ask(e.perToken * time.Duration(len(text)/bytesPerToken+2))
	q.load.refuse()
	return true
}

// dropLate refuses the jobs that have waited for half of their time. They were
// let in before the flood began, which has slowed the line since.
func (q *queue) dropLate() {
	for _, j := range slices.Backward(q.urgent.jobs) {
		if !j.halfway.IsZero() && time.Now().After(j.halfway) {
			q.urgent.remove(j)
			q.finish(j, cache.ErrBusy)
		}
	}
}

func (q *queue) lineFor(deadline time.Time) *line {
	if deadline.IsZero() {
		return &q.background
	}
	return &q.urgent
}

func (q *queue) hasRoom(cost time.Duration, deadline time.Time) bool {
	return len(q.lineFor(deadline).jobs) < maxQueued &&
		(deadline.IsZero() || !q.load.isResting() && q.wait()+cost <= time.Until(deadline))
}

// wait estimates how long a job that joined the urgent line now would stay there.
func (q *queue) wait() time.Duration {
	if q.working < q.cores {
		return 0
	}
	wait := (q.running + q.urgent.cost) / time.Duration(q.cores)
	// Without a margin, half of the passes at the end of a full line come too late.
	return wait + wait/4
}

// add puts a new job in a line, or moves a queued one there.
func (q *queue) add(j *job, l *line) {
	if j.line != nil {
		j.line.remove(j)
	} else {
		j.text = strings.Clone(j.text) // or it may keep a whole request alive
		j.done = make(chan struct{})
		q.jobs[j.text] = j
	}
	l.push(j)
	q.hire()
}

// leave drops a queued job that nobody waits for any more.
func (q *queue) leave(j *job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if j.waiters--; j.waiters == 0 && j.line != nil {
		j.line.remove(j)
		delete(q.jobs, j.text)
	}
}

func (q *queue) finish(j *job, err error) {
	j.err = err
	delete(q.jobs, j.text)
	close(j.done)
}

// close fails the queued jobs and waits for the running ones.
func (q *queue) close() {
	q.mu.Lock()
	q.closed = true
	for _, j := range q.jobs {
		if j.line != nil {
			j.line.remove(j)
			q.finish(j, errClosed)
		}
	}
	q.mu.Unlock()
	q.workers.Wait()
	q.recent.InvalidateAll()
}
