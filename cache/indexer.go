package cache

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/reprise-proxy/reprise/internal/breaker"
)

const (
	indexWorkers = 4
	// queueLength bounds the entries that wait for a vector, and maxMissed
	// those that wait for a second try. Any more match exactly only.
	queueLength = 4096
	maxMissed   = 50_000
	// shortQueue is the backlog up to which a request may wait for it.
	shortQueue    = 8
	rebuildBatch  = 256
	sweepInterval = time.Minute
	// upkeepTimeout bounds a background call to a dependency.
	upkeepTimeout = 30 * time.Second
)

// indexer keeps the index in step with the store, off the path of requests.
type indexer struct {
	*Cache
	queue    chan *Entry
	removals chan []Key
	rebuilds chan struct{}
	ready    chan struct{}

	mu      sync.Mutex
	pending map[Key]*pendingWork // by partition
	missed  []Key
}

type pendingWork struct {
	entries int
	done    chan struct{}
}

func newIndexer(c *Cache) *indexer {
	return &indexer{
		Cache: c, queue: make(chan *Entry, queueLength), removals: make(chan []Key, 1024),
		rebuilds: make(chan struct{}, 1), ready: make(chan struct{}), pending: map[Key]*pendingWork{},
	}
}

func (x *indexer) start() {
	x.workers.Go(x.keepUp)
	if x.opts.Embedder != nil {
		x.workers.Go(x.rebuildOnRequest)
		for range indexWorkers {
			x.workers.Go(x.work)
		}
	}
}

// enqueue has the entry embedded and indexed. The channel is closed once its
// partition has no such work left; it is nil if the entry was not queued.
func (x *indexer) enqueue(e *Entry) <-chan struct{} {
	if x.embedderBreaker.Open() || x.indexBreaker.Open() {
		x.miss(e.Key)
		return nil
	}
	// The answer is not needed, and would be held for as long as the queue is.
	e = &Entry{Key: e.Key, Partition: e.Partition, Question: e.Question, Expires: e.Expires}
	done := x.offer(e)
	if done == nil {
		x.miss(e.Key)
	}
	return done
}

// offer returns nil if the queue is full.
func (x *indexer) offer(e *Entry) <-chan struct{} {
	x.mu.Lock()
	defer x.mu.Unlock()
	select {
	case x.queue <- e:
	default:
		return nil
	}
	work := x.pending[e.Partition]
	if work == nil {
		work = &pendingWork{done: make(chan struct{})}
		x.pending[e.Partition] = work
	}
	work.entries++
	return work.done
}

// pendingIn returns nil if no entry of the partition waits for a vector.
func (x *indexer) pendingIn(partition Key) <-chan struct{} {
	x.mu.Lock()
	defer x.mu.Unlock()
	if work := x.pending[partition]; work != nil {
		return work.done
	}
	return nil
}

func (x *indexer) await(ctx context.Context, done <-chan struct{}, limit time.Duration) {
	if done == nil || len(x.queue) > shortQueue || x.indexBreaker.Open() {
		return
	}
	timer := time.NewTimer(min(limit, breaker.Remaining(ctx)))
	defer timer.Stop()
	select {
	case <-done:
	case <-timer.C:
	case <-ctx.Done():
	}
}

func (x *indexer) work() {
	for {
		select {
		case <-x.ctx.Done():
			return
		case e := <-x.queue:
			if isFault(x.embedAndPlace(x.ctx, e)) {
				x.miss(e.Key)
			}
			x.mu.Lock()
			work := x.pending[e.Partition]
			if work.entries--; work.entries == 0 {
				close(work.done)
				delete(x.pending, e.Partition)
			}
			x.mu.Unlock()
		}
	}
}

// embedAndPlace sets no deadline on the embedding, which marks it as
// background work that waits for a model to load.
func (x *indexer) embedAndPlace(ctx context.Context, e *Entry) error {
	var vector Vector
	err := breaker.Safely(func() (err error) {
		vector, err = x.opts.Embedder.Embed(ctx, e.Question)
		return err
	})
	if err != nil {
		if isFault(err) && ctx.Err() == nil {
			x.embedderBreaker.Record(err)
		} else if errors.Is(err, ErrBusy) {
			x.miss(e.Key)
		}
		return err
	}
	point := pointOf(e, vector)
	if err := x.upkeep(x.writeBreaker, func(ctx context.Context) error { return x.store.PutPoint(ctx, point) }); err != nil {
		return err
	}
	return x.upkeep(x.indexBreaker, func(ctx context.Context) error { return x.index.Add(ctx, point) })
}

// place indexes a point while its request waits.
func (x *indexer) place(ctx context.Context, point Point) {
	err := x.write(ctx, func(ctx context.Context) error { return x.store.PutPoint(ctx, point) })
	if err == nil {
		err = x.indexBreaker.Do(ctx, func(ctx context.Context) error { return x.index.Add(ctx, point) })
	}
	if isFault(err) {
		x.miss(point.Key)
	}
}

// miss notes an entry that an outage or an overload kept out of the index.
func (x *indexer) miss(key Key) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if len(x.missed) < maxMissed {
		x.missed = append(x.missed, key)
	}
}

// takeMissed returns those entries, once everything works again.
func (x *indexer) takeMissed() (keys []Key) {
	if x.healthy() {
		x.mu.Lock()
		defer x.mu.Unlock()
		keys, x.missed = x.missed, nil
	}
	return keys
}

// upkeep makes a background call, which may be slow without being a fault.
func (x *indexer) upkeep(b *breaker.Breaker, fn func(context.Context) error) error {
	if b.Open() {
		return breaker.ErrOpen
	}
	ctx, cancel := context.WithTimeout(x.ctx, upkeepTimeout)
	defer cancel()
	err := breaker.Safely(func() error { return fn(ctx) })
	if err != nil && x.ctx.Err() == nil {
		b.Record(err)
	}
	return err
}

// forget drops points whose entries are gone. One that is missed here is
// found out by the next search that returns it.
func (x *indexer) forget(keys []Key) {
	if len(keys) > 0 && x.opts.Embedder != nil {
		select {
		case x.removals <- slices.Clone(keys):
		default:
		}
	}
}

// keepUp makes first contact with the dependencies, then removes dead points.
func (x *indexer) keepUp() {
	_ = x.reachStore() // Health shows the result
	if x.opts.Embedder == nil {
		close(x.ready)
		return
	}
	sweep := time.NewTicker(sweepInterval)
	defer sweep.Stop()
	for {
		select {
		case <-x.ctx.Done():
			return
		case keys := <-x.removals:
			_ = x.upkeep(x.indexBreaker, func(ctx context.Context) error { return x.removeDead(ctx, keys) })
		case <-sweep.C:
			_ = x.upkeep(x.indexBreaker, x.index.Sweep)
		}
	}
}

// removeDead spares the points of entries that have been stored again since.
func (x *indexer) removeDead(ctx context.Context, keys []Key) error {
	for batch := range slices.Chunk(keys, rebuildBatch) {
		entries, err := x.store.Get(ctx, batch...)
		if err != nil {
			return nil //nolint:nilerr // the store's fault, not the index's; a search finds these again
		}
		var dead []Key
		for i, e := range entries {
			if e == nil {
				dead = append(dead, batch[i])
			}
		}
		if err := x.index.Remove(ctx, dead...); err != nil {
			return err
		}
	}
	return nil
}
