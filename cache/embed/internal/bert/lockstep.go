package bert

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// spinTime is how long a worker waits awake. Waking a sleeping core takes a
// good part of the time of a step.
const spinTime = 100 * time.Microsecond

// lockstep has each worker run each step, and starts none before all workers
// have finished the one before. Between steps other goroutines get a turn.
func lockstep(workers, steps int, run func(worker, step int)) error {
	gates := make([]gate, steps)
	for i := range gates {
		gates[i].missing.Store(int32(workers))
		gates[i].open = make(chan struct{})
	}
	errs := make([]error, workers)
	work := func(worker int) {
		for step := range gates {
			if errs[worker] == nil {
				errs[worker] = try(func() { run(worker, step) })
			}
			gates[step].pass()
		}
	}
	var group sync.WaitGroup
	for worker := range workers {
		group.Go(func() { work(worker) })
	}
	group.Wait()
	return errors.Join(errs...)
}

func try(f func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic in the forward pass: %v", cause)
		}
	}()
	f()
	return nil
}

// gate opens when the last worker arrives.
type gate struct {
	missing atomic.Int32
	open    chan struct{}
}

func (g *gate) pass() {
	if g.missing.Add(-1) == 0 {
		close(g.open)
	}
	runtime.Gosched()
	for start := time.Now(); g.missing.Load() > 0 && time.Since(start) < spinTime; {
		runtime.Gosched()
	}
	if g.missing.Load() > 0 {
		<-g.open
	}
}
