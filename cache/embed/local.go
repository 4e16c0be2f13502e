package embed

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"runtime"
	"slices"
	"sync"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/internal/bounded"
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
	// Serving is for a process with clients. There no request waits for a model
	// to load, and no call at all for one that is downloaded on demand.
	Serving bool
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
	serving   bool
	slots     []*slot // English first
	queue     *queue
	vectors   bounded.Table[cache.Key, cache.Vector]
	encodings bounded.Table[cache.Key, *Encoding] // by model and text
	stop      context.CancelFunc
	loaders   sync.WaitGroup
}

var _ cache.Embedder = (*Local)(nil)

// NewLocal returns at once. The models are downloaded and loaded in the
// background, English first, and one that fails is tried again with backoff.
// A multilingual model that is not on disk waits for the first text that needs it.
func NewLocal(o LocalOptions) *Local {
	if !SIMD {
		o.logger().Warn("this build has no SIMD, so embedding is many times slower; build with GOEXPERIMENT=simd")
	}
	return newLocal(o, o.load, runtime.GOMAXPROCS(0))
}

func newLocal(o LocalOptions, load loadFunc, cores int) *Local {
	ctx, stop := context.WithCancel(context.Background())
	l := &Local{isEnglish: o.IsEnglish, serving: o.Serving, queue: newQueue(ctx, cores), stop: stop, vectors: newRecent()}
	l.encodings = bounded.NewWeighted[cache.Key](recentEncodingBytes, func(e *Encoding) int { return 3 * 4 * len(e.Last) })
	var previous *slot
	for _, s := range o.specs() {
		current, after := newSlot(s, o.onDemand(s), load, o.logger()), previous
		l.slots = append(l.slots, current)
		l.loaders.Go(func() {
			if after != nil {
				<-after.tried.done
			}
			current.keepLoaded(ctx)
		})
		previous = current
	}
	return l
}

// Embed returns the vector of Encode. Vectors are remembered for longer than encodings.
func (l *Local) Embed(ctx context.Context, text string) (cache.Vector, error) {
	if len(text) > maxTextBytes {
		return cache.Vector{}, cache.ErrUnembeddable
	}
	if vector, ok := l.vectors.Get(cache.Digest(text)); ok {
		return vector, nil
	}
	encoding, err := l.Encode(ctx, text)
	if err != nil {
		return cache.Vector{}, err
	}
	l.vectors.Set(cache.Digest(text), encoding.Vector)
	return encoding.Vector, nil
}

// Encode runs the model for the text's language, as EncodeWith does.
func (l *Local) Encode(ctx context.Context, text string) (*Encoding, error) {
	if len(text) <= maxTextBytes && l.isEnglish != nil && !l.isEnglish(text) {
		return l.EncodeWith(ctx, Multilingual, text)
	}
	return l.EncodeWith(ctx, English, text)
}

// EncodeWith runs the named model, unless it has just done so for this text.
// It returns cache.ErrBusy if the queue is too long for the deadline of ctx.
// A call without a deadline is background work: it gives way to calls that have one.
func (l *Local) EncodeWith(ctx context.Context, model, text string) (*Encoding, error) {
	i := slices.IndexFunc(l.slots, func(s *slot) bool { return s.spec.name == model })
	if i < 0 || len(text) > maxTextBytes {
		return nil, cache.ErrUnembeddable
	}
	slot, key := l.slots[i], cache.Digest(model, text)
	if encoding, ok := l.encodings.Get(key); ok {
		return encoding, nil
	}
	engine, err := l.engineOf(ctx, slot)
	if err != nil {
		return nil, err
	}
	// The worker tokenizes, so that a text that the queue refuses costs little.
	return l.queue.do(ctx, engine.cost(text), func() (*Encoding, error) {
		if encoding, ok := l.encodings.Get(key); ok {
			return encoding, nil // an equal text was ahead in the queue
		}
		tokens, err := engine.tokenize(text)
		if err != nil {
			return nil, err
		}
		encoding, err := engine.encode(tokens)
		if err == nil {
			l.encodings.Set(key, encoding)
		}
		return encoding, err
	})
}

// engineOf waits for the model's first try at loading, unless that would stall clients.
func (l *Local) engineOf(ctx context.Context, s *slot) (*engine, error) {
	s.wanted.set()
	_, request := ctx.Deadline()
	if waits := !l.serving || !request && !s.onDemand; waits && s.tried.wait(ctx) != nil {
		return nil, contextError(ctx)
	}
	e, err := s.get()
	if err != nil && l.serving && !request && s.onDemand {
		err = errors.Join(err, cache.ErrBusy) // so the entry is offered again, even if this download has failed
	}
	return e, err
}

// Wait returns Health once each model that is wanted has loaded or failed its
// first try, or the error of ctx if that ends first.
func (l *Local) Wait(ctx context.Context) error {
	for _, s := range l.slots {
		if s.wanted.isSet() && s.tried.wait(ctx) != nil {
			return ctx.Err()
		}
	}
	return l.Health()
}

// Health returns nil, or names each model that is loading or has failed.
func (l *Local) Health() error {
	var errs []error
	for _, s := range l.slots {
		if _, err := s.get(); s.wanted.isSet() {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// Close fails the calls that are queued, stops downloads and frees the models.
func (l *Local) Close() {
	l.stop()
	l.queue.workers.Wait()
	l.loaders.Wait()
	l.vectors.Clear()
	l.encodings.Clear()
}
