package embed

import (
	"slices"
	"time"

	"github.com/reprise-proxy/reprise/cache"
)

// batchTokens fills a pass. Beyond it, sharing the weights saves no more time
// and the first in the batch waits longer.
const batchTokens = 64

// job is a text that one or more calls are waiting for.
type job struct {
	engine  *engine
	text    string
	ids     []int
	cost    time.Duration // the estimated time on one core
	line    *line         // nil once it runs
	waiters int
	// halfway is when its first caller has used half of its time. It is zero if
	// others wait for the job too, or its caller has no deadline.
	halfway time.Time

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
