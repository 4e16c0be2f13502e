package proxy

import (
	"context"
	"sync"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/metrics"
)

const (
	// unstorableFor is how long a key whose answer could not be stored stops queueing.
	unstorableFor = 2 * time.Minute
	// Another replica's fetch is polled for, at pauses that double.
	firstPoll = 5 * time.Millisecond
	maxPoll   = 100 * time.Millisecond
)

// flights tracks the requests that equal ones may wait for.
type flights struct {
	mu     sync.Mutex
	byKey  map[cache.Key]*flight
	futile pauses
}

type flight struct {
	landed chan struct{}
	// waiting counts the clients that still want the answer, the leader too.
	waiting int
	cancel  context.CancelFunc
	// leader is the context of the first client, which started at that time.
	leader  context.Context
	started time.Time
}

func newFlights() *flights {
	return &flights{byKey: map[cache.Key]*flight{}, futile: newPauses()}
}

// join returns the key's flight. To the first caller, who leads it, it also
// returns a context that lasts while anyone waits. A flight that its leader gave
// up on, or that is older than maxAge, may be hung: it keeps its waiters, and
// is replaced for newcomers, or their retries would keep it alive for ever.
func (fs *flights) join(ctx context.Context, key cache.Key, maxAge time.Duration) (f *flight, lead context.Context, replaced bool) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f = fs.byKey[key]
	replaced = f != nil && (f.leader.Err() != nil || time.Since(f.started) > maxAge)
	if f == nil || replaced {
		f = &flight{landed: make(chan struct{}), leader: ctx, started: time.Now()}
		lead, f.cancel = context.WithCancel(context.WithoutCancel(ctx))
		fs.byKey[key] = f
	}
	f.waiting++
	return f, lead, replaced
}

func (fs *flights) leave(f *flight) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if f.waiting--; f.waiting == 0 {
		f.cancel()
	}
}

func (fs *flights) land(key cache.Key, f *flight) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if fs.byKey[key] == f {
		delete(fs.byKey, key)
	}
	close(f.landed)
}

// collapses reports whether the request may wait for an equal one, and be waited for.
func (x *exchange) collapses() bool {
	c := &x.controls
	if x.CollapseWait == 0 || x.Shadow || c.noCache || c.noStore || c.onlyIfCached || (c.limits.HasMaxAge && c.limits.MaxAge == 0) {
		return false
	}
	return !x.flights.futile.holds(x.Query.Key, x.Now())
}

// collapse makes equal requests share one fetch. It returns the context to
// fetch under, and a function to call once the answer is stored or lost.
func (x *exchange) collapse(serveStored func(metrics.Outcome) bool) (ctx context.Context, land func(), served bool) {
	ctx, land = x.r.Context(), func() {}
	if !x.collapses() {
		return ctx, land, false
	}
	key := x.Query.Key
	f, lead, replaced := x.flights.join(ctx, key, x.CollapseWait)
	if lead != nil {
		x.waited = replaced // the old flight may still hold the replicas' claim
		stop := context.AfterFunc(ctx, func() { x.flights.leave(f) })
		return lead, func() {
			stop()
			x.flights.land(key, f)
			f.cancel()
		}, false
	}

	timer := time.NewTimer(x.CollapseWait)
	defer timer.Stop()
	select {
	case <-f.landed:
	case <-timer.C:
	case <-ctx.Done():
	}
	x.flights.leave(f)
	if ctx.Err() != nil {
		x.Status = statusClientGone
		return ctx, land, true
	}
	// Whatever became of the first, the rest do not queue a second time.
	x.waited = true
	return ctx, land, serveStored(metrics.Collapsed)
}

// awaitReplicas waits while another replica fetches the same answer.
func (x *exchange) awaitReplicas(ctx context.Context, serveStored func(metrics.Outcome) bool) (release func(), served bool) {
	release = func() {}
	if x.waited || !x.collapses() {
		return release, false
	}
	deadline := x.started.Add(x.CollapseWait)
	for pause := firstPoll; ; pause = min(2*pause, maxPoll) {
		free, claimed := x.Cache.Claim(ctx, x.Query, x.CollapseWait)
		if claimed {
			release = free
		}
		// Look again even with the claim, since its last holder may have just stored.
		if serveStored(metrics.Collapsed) {
			return release, true
		}
		if claimed || time.Now().After(deadline) {
			return release, false
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return release, false
		}
	}
}
