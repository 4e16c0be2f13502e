package embed

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/reprise-proxy/reprise/cache"
)

const (
	// maxQueued bounds the urgent line and the background line, each.
	maxQueued = 1024
	// batchTokens fills a pass. Beyond it, sharing the weights saves no more
	// time and the first in the batch waits longer.
	batchTokens = 64
)

// job is a text that one or more calls are waiting for.
type job struct {
	engine  *engine
	text    string
	ids     []int
	cost    time.Duration // the estimated time on one core
	line    *line         // nil once it runs
	waiters int

	done   chan struct{}
	vector cache.Vector
	err    error
}

// line is jobs in order of arrival.
type line struct {
	jobs []*job
	cost time.Duration
}

func (l *line) push(j *job) {
	l.jobs, l.cost, j.line = append(l.jobs, j), l.cost+j.cost, l
}

func (l *line) remove(j *job) {
	i := slices.Index(l.jobs, j)
	l.jobs, l.cost, j.line = slices.Delete(l.jobs, i, i+1), l.cost-j.cost, nil
}

// takeBatch removes the first job, and later ones that can share its pass.
func (l *line) takeBatch() (batch []*job) {
	tokens := 0
	for _, j := range l.jobs {
		if len(batch) > 0 && j.engine != batch[0].engine {
			continue
		}
		if tokens += len(j.ids); len(batch) > 0 && tokens > batchTokens {
			break
		}
		batch = append(batch, j)
	}
	for _, j := range batch {
		l.remove(j)
	}
	return batch
}

// queue runs passes, at most one on each core.
type queue struct {
	cores   int
	recent  *otter.Cache[string, cache.Vector]
	workers sync.WaitGroup

	mu                 sync.Mutex
	jobs               map[string]*job // queued or running, by text
	urgent, background line
	working            int           // workers that are alive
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
	line := &q.urgent
	if deadline.IsZero() {
		line = &q.background
	}
	j, known := q.jobs[text]
	if !known {
		j = &job{engine: e, text: text, ids: ids, cost: e.perToken * time.Duration(len(ids))}
		q.load.ask(j.cost)
	}
	if promote := j.line == &q.background && line == &q.urgent; known && !promote {
		j.waiters++
		return j, nil
	}
	if len(line.jobs) >= maxQueued || line == &q.urgent && q.timeToFinish(j) > time.Until(deadline) {
		q.load.refuse()
		if q.working == 0 {
			// Only a pass can correct an estimate that is too high, and
			// the vector will be remembered for the next call.
			q.add(j, &q.background)
		}
		return nil, cache.ErrBusy
	}
	q.add(j, line)
	j.waiters++
	return j, nil
}

// timeToFinish estimates when j would be done if it joined the urgent line now.
func (q *queue) timeToFinish(j *job) time.Duration {
	if q.working < q.cores {
		return j.cost
	}
	return (q.running+q.urgent.cost)/time.Duration(q.cores)*q.load.slowdown() + j.cost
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
	if q.working < q.cores {
		q.working++
		first := q.takeBatch()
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

func (q *queue) takeBatch() []*job {
	batch := q.urgent.takeBatch()
	if batch == nil {
		batch = q.background.takeBatch()
	}
	for _, j := range batch {
		q.running += j.cost
	}
	return batch
}

// work runs batches until none is left.
func (q *queue) work(batch []*job) {
	for batch != nil {
		time.Sleep(q.run(batch))
		runtime.Gosched() // the callers that were just woken go first
		q.mu.Lock()
		if batch = q.takeBatch(); batch == nil {
			q.working--
		}
		q.mu.Unlock()
	}
}

// run makes one pass, and returns how long its worker should rest.
func (q *queue) run(batch []*job) (rest time.Duration) {
	engine, texts, tokens := batch[0].engine, make([][]int, len(batch)), 0
	for i, j := range batch {
		texts[i] = j.ids
		tokens += len(j.ids)
	}
	cores := q.coresForPass()
	start := time.Now()
	vectors, err := engine.encode(texts, cores)
	took := time.Since(start)
	for i, vector := range vectors {
		batch[i].vector = vector
		q.recent.Set(batch[i].text, vector)
	}

	q.mu.Lock()
	defer q.mu.Unlock()
	if err == nil {
		engine.observe(took, tokens)
	}
	for _, j := range batch {
		q.running -= j.cost
		q.finish(j, err)
	}
	return took * (q.load.slowdown() - 1)
}

// coresForPass gives all cores to a pass that is alone. Several passes are
// better off with one each.
func (q *queue) coresForPass() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.working == 1 && q.load.slowdown() == 1 {
		return q.cores
	}
	return 1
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
