package embed

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/reprise-proxy/reprise/cache"
)

func TestAPanicInTheModelFailsOneCall(t *testing.T) {
	withRig(t, 1, func(r *rig) {
		r.english.fault = func(string) error { panic("broken") }
		assert.ErrorContains(r.t, r.ask("question", time.Second), "broken")
		r.english.fault = nil
		assert.NoError(r.t, r.ask("question", time.Second))
	})
}

func TestAVectorOfZerosIsAnError(t *testing.T) {
	withRig(t, 1, func(r *rig) { assert.ErrorContains(r.t, r.ask("\x00\x00", time.Second), "zero") })
}

func TestAModelWhoseFileChangedIsLoadedAgain(t *testing.T) {
	withRig(t, 1, func(r *rig) {
		var changed atomic.Bool
		r.english.fault = func(string) error {
			if changed.CompareAndSwap(false, true) {
				return errChanged
			}
			return nil
		}
		assert.ErrorIs(r.t, r.ask("question", time.Second), errChanged)
		synctest.Wait()
		assert.ErrorIs(r.t, r.Health(), errChanged)
		time.Sleep(2 * firstRetry)
		assert.NoError(r.t, r.Health())
		assert.NoError(r.t, r.ask("question", time.Second))
	})
}

func TestWhileAModelLoadsRequestsAreBusyAndBackgroundWorkWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t}
		r.Local = newLocal(bothAtStart(t), func(context.Context, spec) (model, error) {
			time.Sleep(time.Minute)
			return new(fakeModel), nil
		}, 1)
		defer r.Close()
		start := time.Now()
		assert.ErrorIs(t, r.ask("early", time.Hour), cache.ErrBusy)
		assert.ErrorIs(t, r.ask(strings.Repeat("huge ", 1<<20), 0), cache.ErrUnembeddable)
		assert.Zero(t, time.Since(start))
		assert.NoError(t, r.ask("patient", 0))
		assert.ErrorIs(t, r.ask("早い", time.Hour), cache.ErrBusy, "English loads first")
		assert.EqualError(t, r.Health(), Multilingual+": still loading: "+cache.ErrBusy.Error())
		assert.NoError(t, r.Wait(t.Context()))
	})
}

func TestAFailedModelIsNamedAndRetriedWithBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, r := time.Now(), &rig{t: t}
		var tries []time.Duration
		r.Local = newLocal(bothAtStart(t), func(_ context.Context, s spec) (model, error) {
			if s.name == English {
				if tries = append(tries, time.Since(start)); len(tries) < 4 {
					panic("no network")
				}
			}
			return new(fakeModel), nil
		}, 1)
		assert.ErrorContains(t, r.Wait(t.Context()), English)
		for _, patience := range []time.Duration{0, time.Second} {
			err := r.ask("question", patience)
			assert.ErrorContains(t, err, "no network")
			assert.NotErrorIs(t, err, cache.ErrBusy)
		}
		assert.NoError(t, r.ask("質問", time.Second))
		time.Sleep(time.Minute)
		assert.NoError(t, r.Health())
		r.Close()
		assert.Equal(t, []time.Duration{0, firstRetry, 3 * firstRetry, 7 * firstRetry}, tries)
	})
}

func TestEnglishOnlyRefusesOtherText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t}
		r.Local = newLocal(LocalOptions{EnglishOnly: true, IsEnglish: isASCII}, func(_ context.Context, s spec) (model, error) {
			assert.Equal(t, English, s.name)
			return new(fakeModel), nil
		}, 1)
		defer r.Close()
		assert.ErrorIs(t, r.ask("質問", 0), cache.ErrUnembeddable)
		assert.NoError(t, r.ask("question", 0))
	})
}

// slowHub takes a minute over the multilingual model, and fails as often as told.
func slowHub(loads *atomic.Int64, failures int64) loadFunc {
	return func(_ context.Context, s spec) (model, error) {
		if s.name == Multilingual {
			try := loads.Add(1)
			time.Sleep(time.Minute)
			if try <= failures {
				return nil, errors.New("no network")
			}
		}
		return new(fakeModel), nil
	}
}

func TestAServerFetchesTheMultilingualModelOnFirstNeedAndNothingWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var loads atomic.Int64
		r := &rig{t: t, Local: newLocal(LocalOptions{ModelDir: t.TempDir(), IsEnglish: isASCII, Serving: true}, slowHub(&loads, 1), 1)}
		defer r.Close()
		assert.NoError(t, r.Wait(t.Context()))
		assert.NoError(t, r.ask("question", time.Second))
		time.Sleep(time.Hour)
		assert.Zero(t, loads.Load())

		start := time.Now()
		assert.ErrorIs(t, r.ask("質問", time.Hour), cache.ErrBusy)
		assert.ErrorIs(t, r.ask("質問", 0), cache.ErrBusy)
		assert.Zero(t, time.Since(start))
		assert.ErrorContains(t, r.Health(), Multilingual+": still loading")
		assert.NoError(t, r.ask("another question", time.Second))

		assert.ErrorContains(t, r.Wait(t.Context()), "no network")
		assert.NotErrorIs(t, r.ask("質問", time.Hour), cache.ErrBusy)
		assert.ErrorIs(t, r.ask("質問", 0), cache.ErrBusy, "an entry must be offered again")

		time.Sleep(2 * time.Minute)
		assert.NoError(t, r.Health())
		assert.NoError(t, r.ask("質問", time.Second))
	})
}

func TestACommandWaitsForTheMultilingualModelOnFirstNeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var loads atomic.Int64
		r := &rig{t: t, Local: newLocal(LocalOptions{ModelDir: t.TempDir(), IsEnglish: isASCII}, slowHub(&loads, 0), 1)}
		defer r.Close()
		assert.NoError(t, r.ask("question", 0))
		assert.Zero(t, loads.Load())
		assert.ErrorIs(t, r.ask("質問", time.Second), cache.ErrBusy)
		assert.NoError(t, r.ask("質問", 0))
	})
}
