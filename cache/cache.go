package cache

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"regexp"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/internal/bounded"
	"github.com/reprise-proxy/reprise/internal/breaker"
	"github.com/reprise-proxy/reprise/prompt/task"
	"github.com/reprise-proxy/reprise/prompt/volatile"
)

// Options configure a Cache.
type Options struct {
	// OpenStore and OpenIndex receive the hooks that keep the two in step.
	OpenStore func(onRemove func(Removal, []Key)) (Store, error)
	OpenIndex func(onEmpty func()) (Index, error)
	// SharedIndex says that the index outlives this process and is reached
	// over the network.
	SharedIndex bool
	// Embedder is nil for a cache that matches exactly only.
	Embedder Embedder
	// Models are the names that Embedder puts in its vectors.
	Models []string
	// Params returns the matching parameters for one of Models.
	Params func(model string) match.Params

	TTL       time.Duration
	KeepStale time.Duration
	// Share and Ignore hold for requests whose Scope has none of its own.
	Share  Share
	Ignore volatile.Kinds
	// ExactPassages keeps retrieved passages in the partition.
	ExactPassages bool
	// IgnoreContext matches context that is left out of keys. It may be nil.
	IgnoreContext *regexp.Regexp

	// Shadow holds back every hit.
	Shadow bool
	// AuditEvery is how many would-be semantic hits there are to one audit.
	AuditEvery int
	// Judge labels semantic hits, to hold them under MaxWrong. It may be nil.
	Judge    Judge
	MaxWrong float64

	StoreTimeout    time.Duration
	EmbedderTimeout time.Duration
	JudgeTimeout    time.Duration

	Observer Observer
	Logger   *slog.Logger
	Now      func() time.Time
}

// Observer counts what happens inside a Cache.
type Observer interface {
	Removed(cause Removal, entries int)
	DependencyFailed(name string)
	Embedded(took time.Duration)
	Audited(verdict Verdict)
}

// Cache answers queries from its Store and Index. A dependency that fails or
// is slow costs hits, and nothing else.
type Cache struct {
	opts  Options
	store Store
	index Index

	// The store's writes have a breaker of their own, since its reads may work
	// while they hang.
	storeBreaker, writeBreaker, indexBreaker, embedderBreaker, judgeBreaker *breaker.Breaker

	indexer  *indexer
	faqs     *faqs
	evidence *evidence
	// These remember work that can be done again.
	known        bounded.Table[knownKey, *match.Known]
	byWords      bounded.Table[Key, Key]
	instructions bounded.Table[xxh3.Uint128, task.Signs]

	// ctx ends when the Cache is closed.
	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup
}

// Open returns a Cache. Its index fills in the background; see Ready.
func Open(opts Options) (*Cache, error) {
	c := &Cache{
		opts:         opts,
		evidence:     newEvidence(),
		faqs:         newFAQs(),
		known:        bounded.New[knownKey, *match.Known](5_000),
		byWords:      bounded.New[Key, Key](100_000),
		instructions: bounded.New[xxh3.Uint128, task.Signs](100_000),
	}
	c.ctx, c.stop = context.WithCancel(context.Background())
	c.indexer = newIndexer(c)
	c.addBreakers()

	var err error
	if c.index, err = opts.OpenIndex(c.indexer.requestRebuild); err != nil {
		c.stop()
		return nil, err
	}
	if c.store, err = opts.OpenStore(c.removed); err != nil {
		c.stop()
		c.index.Close()
		return nil, err
	}
	c.indexer.start()
	if c.Flags().Shared() {
		c.workers.Go(c.followFAQs)
	}
	return c, nil
}

func (c *Cache) addBreakers() {
	c.storeBreaker = c.newBreaker("store", c.opts.StoreTimeout, func(ctx context.Context) error {
		_, err := c.store.Epoch(ctx)
		return err
	})
	c.writeBreaker = c.newBreaker("store", c.opts.StoreTimeout, func(ctx context.Context) error {
		return c.store.SetFlag(ctx, "probe", time.Second)
	})
	c.indexBreaker = c.newBreaker("index", c.opts.StoreTimeout, func(ctx context.Context) error {
		_, err := c.index.Populated(ctx, Key{})
		return err
	})
	c.embedderBreaker = c.newBreaker("embedder", c.opts.EmbedderTimeout, func(ctx context.Context) error {
		// A text of its own each time, since recent vectors are remembered.
		_, err := c.opts.Embedder.Embed(ctx, "Are you there at "+time.Now().Format(time.StampMilli)+"?")
		return err
	})
	c.judgeBreaker = c.newBreaker("judge", c.opts.JudgeTimeout, func(ctx context.Context) error {
		_, err := c.opts.Judge(ctx, Case{Question: "Are you there?", StoredQuestion: "Are you there?", Answer: "Yes."})
		return err
	})
	c.judgeBreaker.MaxPause = 5 * time.Minute // each probe is paid for
}

func (c *Cache) newBreaker(name string, timeout time.Duration, probe func(context.Context) error) *breaker.Breaker {
	b := breaker.New(breaker.Options{
		Name: name, Timeout: timeout, Probe: probe, IsFault: isFault, OnFault: c.opts.Observer.DependencyFailed, Logger: c.opts.Logger,
	})
	c.workers.Go(func() { b.Watch(c.ctx) })
	return b
}

// isFault tells a broken dependency from one that properly said no.
func isFault(err error) bool {
	return err != nil && !errors.Is(err, ErrPurged) && !errors.Is(err, ErrTooLarge) &&
		!errors.Is(err, ErrBusy) && !errors.Is(err, ErrUnembeddable)
}

func (c *Cache) removed(cause Removal, keys []Key) {
	c.opts.Observer.Removed(cause, len(keys))
	c.indexer.forget(keys)
}

// Ready is closed once the store and the index have opened or failed.
func (c *Cache) Ready() <-chan struct{} { return c.indexer.ready }

// Health returns the last error of each dependency by name, nil if it works.
func (c *Cache) Health() map[string]error {
	health := map[string]error{"store": cmp.Or(c.storeBreaker.Health(), c.writeBreaker.Health())}
	if c.opts.Embedder != nil {
		health["index"], health["embedder"] = c.indexBreaker.Health(), c.embedderBreaker.Health()
	}
	if c.opts.Judge != nil {
		health["judge"] = c.judgeBreaker.Health()
	}
	return health
}

// Store returns the entry store, for an operator's reads. Changes go through
// the Cache, which keeps the index in step.
func (c *Cache) Store() Store { return c.store }

// Stats returns the size of the store.
func (c *Cache) Stats(ctx context.Context) (StoreStats, error) {
	return breaker.Call(ctx, c.storeBreaker, c.store.Stats)
}

// Close stops background work, and closes the store and the index.
func (c *Cache) Close() error {
	c.stop()
	c.workers.Wait()
	return cmp.Or(c.store.Close(), c.index.Close())
}
