package proxy

import (
	"context"
	"sync"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/internal/breaker"
)

const (
	// streamWait is how long a stream waits for an answer that it cannot follow
	// live: one that another replica fetches, or that is not streamed.
	streamWait = 1500 * time.Millisecond
	// Another replica's call is polled for, at pauses that double.
	firstPoll = 5 * time.Millisecond
	maxPoll   = 100 * time.Millisecond
)

// calls are the provider calls that equal requests may wait for.
type calls struct {
	mu    sync.Mutex
	byKey map[cache.Key]*call
}

// call is made by the first of several equal requests, its leader.
type call struct {
	leader  context.Context
	started time.Time
	// stream is nil unless the leader asks for a stream.
	stream *streamShape
	// ctx lasts while any client, the leader too, still wants the answer.
	ctx     context.Context
	cancel  context.CancelFunc
	clients int

	// streaming is closed once live is set, and done once the answer is stored
	// or lost.
	streaming, done chan struct{}
	live            *liveStream
	// fetched is set before done is closed.
	fetched cache.Fetched
}

// join returns the key's call, and whether the caller is to lead it. A call that
// its leader gave up on, or that is older than maxAge, may be hung. It keeps its
// clients, and is replaced for newcomers, whose retries would keep it alive for
// ever. So is the call that the caller has waited for already.
func (cs *calls) join(ctx context.Context, key cache.Key, stream *streamShape, maxAge time.Duration, waitedFor *call) (c *call, leads, replaces bool) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c = cs.byKey[key]
	replaces = c != nil && (c == waitedFor || c.leader.Err() != nil || time.Since(c.started) > maxAge)
	if leads = c == nil || replaces; leads {
		c = &call{leader: ctx, started: time.Now(), stream: stream, streaming: make(chan struct{}), done: make(chan struct{})}
		c.ctx, c.cancel = context.WithCancel(context.WithoutCancel(ctx))
		cs.byKey[key] = c
	}
	c.clients++
	return c, leads, replaces
}

func (cs *calls) leave(c *call) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if c.clients--; c.clients == 0 {
		c.cancel()
	}
}

func (cs *calls) finish(key cache.Key, c *call) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.byKey[key] == c {
		delete(cs.byKey, key)
	}
	close(c.done)
}

// sharedCall is a request's part in collapsing.
type sharedCall struct {
	// ctx is the one to call the provider under.
	ctx context.Context
	// leads is the call that others may be waiting for, if any.
	leads *call
	// live, if set, is an equal request's stream, to be followed from its start.
	live *liveReader
	// finish lets the waiting requests go on. It may be called again.
	finish func()
	// leave is called when the request ends.
	leave func()
}

func (s *sharedCall) close() {
	s.finish()
	s.leave()
}

// collapse makes equal requests share one call, on this replica and across
// replicas. After waiting it asks lookAgain, and returns a hit if that finds one.
func (p *Proxy) collapse(r *request, q *cache.Query, d cache.Decision, stream *streamShape, lookAgain func() cache.Decision) (*sharedCall, cache.Decision) {
	s := &sharedCall{ctx: r.Context(), finish: func() {}, leave: func() {}}
	if d.Entry != nil || !d.Collapse || p.CollapseWait == 0 || p.unstorable.holds(q.Key, p.Now()) {
		return s, d
	}
	if masked := q.Masked(); stream != nil && masked != (cache.Key{}) {
		// A stream is followed before anyone knows whether it repeats a masked value.
		stream.echoed = cache.Digest(stream.echoed.String(), masked.String())
	}
	found := func() bool {
		again := lookAgain()
		if again.Entry != nil {
			d = again
			d.Outcome = cache.Collapsed
		}
		return again.Entry != nil
	}

	var waitedFor *call
	for range 2 {
		c, leads, replaces := p.calls.join(r.Context(), q.Key, stream, p.CollapseWait, waitedFor)
		leave := sync.OnceFunc(func() { p.calls.leave(c) })
		stop := context.AfterFunc(r.Context(), leave)
		s.leave = func() { stop(); leave() }
		if leads {
			release := func() {}
			s.ctx, s.leads, s.finish = c.ctx, c, sync.OnceFunc(func() { c.fetched = q.Fetched(); c.endStream(); p.calls.finish(q.Key, c); release() })
			if !replaces { // the old call may still hold the replicas' claim
				release = p.awaitReplicas(c.ctx, q, p.maxWait(stream), found)
			}
			break
		}
		var gaveUp bool
		if s.live, gaveUp = p.await(r.Context(), c, stream); s.live != nil {
			break
		}
		select {
		case <-c.done:
			q.Follow(c.fetched)
		default:
		}
		// Streams that gave up on a call that they cannot follow share a new one.
		// Otherwise nobody waits a second time.
		if s.leave(); r.gone() || found() || !gaveUp {
			break
		}
		waitedFor = c
	}
	return s, d
}

func (p *Proxy) maxWait(stream *streamShape) time.Duration {
	if stream != nil {
		return min(streamWait, p.CollapseWait)
	}
	return p.CollapseWait
}

// await waits for another request's call on this replica. It returns the call's
// stream if the request can follow that.
func (p *Proxy) await(ctx context.Context, c *call, stream *streamShape) (live *liveReader, gaveUp bool) {
	follows := stream != nil && c.stream != nil && stream.origin == c.stream.origin && stream.echoed == c.stream.echoed
	limit := p.maxWait(stream)
	if follows {
		limit = p.CollapseWait // its own call would begin no sooner
	}
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for streaming := c.streaming; ; streaming = nil {
		select {
		case <-streaming:
			if stream == nil {
				timer.Stop() // the call is under way, and the idle timeout ends it if it hangs
			} else if follows {
				if live = c.live.open(ctx, stream.wantsUsage); live != nil {
					return live, false
				}
				follows = false
				timer.Reset(p.maxWait(stream))
			}
		case <-timer.C:
			return nil, stream != nil && !follows
		case <-c.done:
			return nil, false
		case <-ctx.Done():
			return nil, false
		}
	}
}

// awaitReplicas waits while another replica fetches the same answer. It returns
// the function that frees this replica's claim to fetch it.
func (p *Proxy) awaitReplicas(ctx context.Context, q *cache.Query, limit time.Duration, found func() bool) (release func()) {
	deadline := time.Now().Add(limit)
	for pause := firstPoll; ; pause = min(2*pause, maxPoll) {
		claim := p.Cache.Claim(ctx, q, p.CollapseWait)
		// Even with the claim, its last holder may have just stored.
		if stored := (claim.LookAgain || pause > firstPoll) && found(); claim.Release != nil {
			return claim.Release
		} else if stored || time.Now().After(deadline) || !breaker.Sleep(ctx, pause) {
			return func() {}
		}
	}
}
