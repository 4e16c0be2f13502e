package embed

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"runtime"
	"sync"

	"github.com/reprise-proxy/reprise/cache"
)

// LocalOptions configures the models that run in this process.
type LocalOptions struct {
	// ModelDir is a Hugging Face cache, or holds a plain folder named after
	// each model. It defaults to DefaultModelDir.
	ModelDir string
	// EnglishOnly leaves out the multilingual model.
	EnglishOnly bool
	// IsEnglish picks the model for a text. Without it, all text is English.
	IsEnglish func(string) bool
	// Logger and Progress, which gets a download's progress lines, may be nil.
	Logger   *slog.Logger
	Progress io.Writer
}

func (o LocalOptions) specs() []spec {
	if o.EnglishOnly {
		return []spec{englishSpec}
	}
	return []spec{englishSpec, multilingualSpec}
}

func (o LocalOptions) logger() *slog.Logger { return cmp.Or(o.Logger, slog.New(slog.DiscardHandler)) }

// maxTextBytes is more than either model reads.
const maxTextBytes = 256 * maxTokenBytes

var errClosed = errors.New("the embedder is closed")

// Local embeds with the English and the multilingual model.
type Local struct {
	isEnglish func(string) bool
	slots     []*slot // English first
	queue     *queue
	stop      context.CancelFunc
	keepers   sync.WaitGroup
}

var _ cache.Embedder = (*Local)(nil)

// NewLocal returns at once. The models are downloaded and loaded in the
// background, English first, and one that fails is tried again with backoff.
func NewLocal(o LocalOptions) *Local {
	if !SIMD {
		o.logger().Warn("this build has no SIMD, so embedding is many times slower; build with GOEXPERIMENT=simd")
	}
	return newLocal(o, o.load, runtime.GOMAXPROCS(0))
}

func newLocal(o LocalOptions, load loadFunc, cores int) *Local {
	ctx, stop := context.WithCancel(context.Background())
	l := &Local{isEnglish: o.IsEnglish, queue: newQueue(cores), stop: stop}
	var previous *slot
	for _, s := range o.specs() {
		current, after := newSlot(s, load, o.logger()), previous
		l.slots = append(l.slots, current)
		l.keepers.Go(func() {
			if after != nil {
				<-after.tried
			}
			current.keepLoaded(ctx)
		})
		previous = current
	}
	return l
}

// Embed returns cache.ErrBusy rather than miss the deadline of ctx. A call
// without a deadline is background work: it waits for a model's first try at
// loading, and gives way to calls that have one.
func (l *Local) Embed(ctx context.Context, text string) (cache.Vector, error) {
	if len(text) > maxTextBytes {
		return cache.Vector{}, cache.ErrUnembeddable
	}
	if vector, ok := l.queue.recent.GetIfPresent(text); ok {
		return vector, nil
	}
	_, urgent := ctx.Deadline()
	slot := l.slots[0]
	if english, _ := slot.get(); urgent && english != nil && l.queue.sheds(english, text) {
		return cache.Vector{}, cache.ErrBusy
	}
	if l.isEnglish != nil && !l.isEnglish(text) {
		if len(l.slots) == 1 {
			return cache.Vector{}, cache.ErrUnembeddable
		}
		slot = l.slots[1]
	}
	if !urgent {
		if err := slot.wait(ctx); err != nil {
			return cache.Vector{}, err
		}
	}
	engine, err := slot.get()
	if err != nil {
		return cache.Vector{}, err
	}
	ids, err := engine.tokenize(text)
	if err != nil {
		return cache.Vector{}, err
	}
	return l.queue.embed(ctx, engine, text, ids)
}

// Wait returns Health once each model has loaded or failed its first try, or
// the error of ctx if that ends first.
func (l *Local) Wait(ctx context.Context) error {
	for _, s := range l.slots {
		if err := s.wait(ctx); err != nil {
			return err
		}
	}
	return l.Health()
}

// Health returns nil, or names each model that is loading or has failed.
func (l *Local) Health() error {
	var errs []error
	for _, s := range l.slots {
		_, err := s.get()
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// Close fails the calls that are queued, stops downloads and frees the models.
func (l *Local) Close() {
	l.queue.close()
	l.stop()
	l.keepers.Wait()
}
