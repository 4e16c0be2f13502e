package embed

import (
	"runtime"
	"time"
)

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
