package embed

import (
	"context"
	"errors"
	"runtime"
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
	if !known {
		j = &job{engine: e, text: text, ids: ids, cost: e.perToken * time.Duration(len(ids))}
		q.load.ask(j.cost)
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
	if !q.load.isResting() || q.jobs[text] != nil {
		return false
	}
	q.load.ask(e.perToken * time.Duration(len(text)/bytesPerToken+2))
	q.load.refuse()
	return true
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
	// The requests that fill the line compete with it for the processor.
	return wait + wait/2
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

// hire starts a worker, if there is a core and a pass for one.
func (q *queue) hire() {
	if q.working == q.cores {
		return
	}
	q.working++
	if first := q.nextPass(); first != nil {
		q.workers.Go(func() { q.work(first) })
	}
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

// pass is a batch that a worker has taken.
type pass struct {
	jobs       []*job
	cores      int
	background bool
}

// nextPass finds a worker its next pass, or counts the worker out.
func (q *queue) nextPass() *pass {
	p := &pass{jobs: q.urgent.takeBatch(), cores: 1}
	switch {
	case p.jobs != nil:
		// Several passes are better off with a core each.
		if q.working == 1 && !q.load.isOverloaded() {
			p.cores = q.cores
		}
	case len(q.background.jobs) > 0 && q.backgroundPasses < max(1, q.cores/2):
		// Background work waits rather than be refused, so a flood of it never
		// shows as overload. It gets half of the cores at most.
		p.jobs, p.background = q.background.takeBatch(), true
		q.backgroundPasses++
	default:
		q.working--
		return nil
	}
	for _, j := range p.jobs {
		q.running += j.cost
	}
	return p
}

// work runs passes until none is left for it.
func (q *queue) work(p *pass) {
	for p != nil {
		q.run(p)
		runtime.Gosched() // the callers that were just woken go first
		q.mu.Lock()
		p = q.nextPass()
		q.mu.Unlock()
	}
}

func (q *queue) run(p *pass) {
	engine, texts, tokens := p.jobs[0].engine, make([][]int, len(p.jobs)), 0
	for i, j := range p.jobs {
		texts[i] = j.ids
		tokens += len(j.ids)
	}
	start := time.Now()
	vectors, err := engine.encode(texts, p.cores)
	took := time.Since(start)
	for i, vector := range vectors {
		p.jobs[i].vector = vector
		q.recent.Set(p.jobs[i].text, vector)
	}

	q.mu.Lock()
	defer q.mu.Unlock()
	if err == nil {
		engine.observe(took, tokens)
	}
	if p.background {
		q.endBackgroundPass(took)
	}
	for _, j := range p.jobs {
		q.running -= j.cost
		q.finish(j, err)
	}
}

// endBackgroundPass makes way for the next one, under overload after a rest.
func (q *queue) endBackgroundPass(took time.Duration) {
	if !q.load.isOverloaded() {
		q.backgroundPasses--
		return
	}
	time.AfterFunc(q.load.stretch(took)-took, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.backgroundPasses--
		q.hire() // a closed queue has no pass for it
	})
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
