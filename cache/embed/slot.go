package embed

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reprise-proxy/reprise/cache"
)

const (
	firstRetry = 2 * time.Second
	lastRetry  = 10 * time.Minute
)

type loadFunc func(context.Context, spec) (model, error)

// slot keeps one model loaded, or knows why it is not.
type slot struct {
	spec     spec
	onDemand bool // is not loaded until a text needs it
	load     loadFunc
	log      *slog.Logger
	state    atomic.Pointer[slotState]

	wanted, tried event // loading has been asked for; its first try has ended
}

type slotState struct {
	engine *engine
	err    error
}

// event happens once.
type event struct {
	done chan struct{}
	set  func()
}

func newEvent() event {
	done := make(chan struct{})
	return event{done, sync.OnceFunc(func() { close(done) })}
}

func (e event) wait(ctx context.Context) error {
	select {
	case <-e.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (e event) isSet() bool {
	select {
	case <-e.done:
		return true
	default:
		return false
	}
}

func newSlot(s spec, onDemand bool, load loadFunc, log *slog.Logger) *slot {
	slot := &slot{spec: s, onDemand: onDemand, load: load, log: log.With("model", s.name), wanted: newEvent(), tried: newEvent()}
	slot.fail(fmt.Errorf("still loading: %w", cache.ErrBusy))
	if !onDemand {
		slot.wanted.set()
	}
	return slot
}

func (s *slot) get() (*engine, error) {
	state := s.state.Load()
	return state.engine, state.err
}

func (s *slot) fail(err error) {
	s.state.Store(&slotState{err: fmt.Errorf("%s: %w", s.spec.name, err)})
}

// keepLoaded loads the model once it is wanted, and again after each failure, until ctx ends.
func (s *slot) keepLoaded(ctx context.Context) {
	defer s.tried.set()
	defer s.fail(errClosed)
	_ = s.wanted.wait(ctx) // the loop sees that ctx has ended
	for pause := firstRetry; ctx.Err() == nil; pause = min(2*pause, lastRetry) {
		err := s.serve(ctx)
		if ctx.Err() != nil {
			return
		}
		s.fail(err)
		s.tried.set()
		s.log.Warn("the embedding model is unavailable, so its questions get exact hits only", "error", err, "retry_in", pause)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// serve loads the model and offers it until ctx ends or its file changes.
func (s *slot) serve(ctx context.Context) (err error) {
	defer catchPanic(&err)
	start := time.Now()
	m, err := s.load(ctx, s.spec)
	if err != nil {
		return err
	}
	defer m.Close()
	e := &engine{spec: s.spec, model: m, stale: make(chan struct{}, 1)}
	s.state.Store(&slotState{engine: e})
	s.log.Info("embedding model ready", "took", time.Since(start).Round(time.Millisecond))
	debug.FreeOSMemory() // loading leaves more garbage than model
	s.tried.set()
	select {
	case <-e.stale:
		return errChanged
	case <-ctx.Done():
		return ctx.Err()
	}
}

// engine is a loaded model whose panics become errors.
type engine struct {
	spec
	model model
	stale chan struct{} // asks the slot to load the model again
}

func (e *engine) tokenize(text string) (tokens []Token, err error) {
	defer catchPanic(&err)
	return e.model.tokenize(text)
}

func (e *engine) encode(tokens []Token) (_ *Encoding, err error) {
	defer catchPanic(&err)
	states, err := e.model.encode(tokens)
	if errors.Is(err, errChanged) {
		select {
		case e.stale <- struct{}{}:
		default:
		}
	}
	if err != nil {
		return nil, err
	}
	vector, err := unitVector(e.name, states.Mean())
	if err != nil {
		return nil, err
	}
	return &Encoding{Vector: vector, Tokens: tokens, Word: states.Word, Middle: states.Middle, Last: states.Last}, nil
}
