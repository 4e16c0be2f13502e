package embed

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache"
)

const tokenTime = 100 * time.Microsecond

// fakeModel has a token for each byte, and takes tokenTime for each.
type fakeModel struct {
	mu     sync.Mutex
	passes []fakePass
	fault  func(text string) error
}

type fakePass struct {
	texts []string
	cores int
}

func (m *fakeModel) tokenize(text string) (ids []int, _ error) {
	for _, b := range []byte(text) {
		ids = append(ids, int(b))
	}
	return ids, nil
}

func (m *fakeModel) encode(texts [][]int, cores int) (vectors [][]float32, _ error) {
	p := fakePass{cores: cores}
	for _, ids := range texts {
		var text []byte
		for _, id := range ids {
			text = append(text, byte(id))
		}
		if m.fault != nil {
			if err := m.fault(string(text)); err != nil {
				return nil, err
			}
		}
		p.texts, vectors = append(p.texts, string(text)), append(vectors, fakeValues(string(text)))
		time.Sleep(tokenTime * time.Duration(len(ids)))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.passes = append(m.passes, p)
	return vectors, nil
}

func (m *fakeModel) Close() error { return nil }

// take returns the passes that have ended since the last call.
func (m *fakeModel) take() (passes []fakePass) {
	m.mu.Lock()
	defer m.mu.Unlock()
	passes, m.passes = m.passes, nil
	return passes
}

func fakeValues(text string) (values []float32) {
	for _, b := range []byte(text) {
		values = append(values, float32(b))
	}
	return values
}

// rig is an embedder on fake models and a fake clock.
type rig struct {
	*Local
	t                     *testing.T
	english, multilingual fakeModel
	calls                 sync.WaitGroup
}

func withRig(t *testing.T, cores int, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t}
		r.Local = newLocal(LocalOptions{IsEnglish: isASCII}, func(_ context.Context, s spec) (model, error) {
			if s.name == English {
				return &r.english, nil
			}
			return &r.multilingual, nil
		}, cores)
		defer r.Close()
		require.NoError(t, r.Wait(t.Context()))
		r.english.take()
		r.multilingual.take()
		test(r)
		r.calls.Wait()
	})
}

// ask makes a background call if patience is 0. It checks any vector it gets.
func (r *rig) ask(text string, patience time.Duration) error {
	ctx := r.t.Context()
	if patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	got, err := r.Embed(ctx, text)
	if err == nil {
		want, _ := unitVector(map[bool]string{true: English, false: Multilingual}[isASCII(text)], fakeValues(text))
		assert.Equal(r.t, want, got, text)
	}
	return err
}

// start returns once the call is queued or running. The call must succeed.
func (r *rig) start(text string, patience time.Duration) {
	r.calls.Go(func() { assert.NoError(r.t, r.ask(text, patience), text) })
	synctest.Wait()
}

// batches waits for all calls, and returns the English model's passes.
func (r *rig) batches() (texts [][]string) {
	r.calls.Wait()
	for _, p := range r.english.take() {
		texts = append(texts, p.texts)
	}
	return texts
}

// slow takes 100 ms.
var slow = strings.Repeat("x", 1000)

func TestEqualTextsCostOnePass(t *testing.T) {
	withRig(t, 2, func(r *rig) {
		for range 5 {
			r.start("same", time.Second)
		}
		r.calls.Wait()
		require.NoError(r.t, r.ask("same", time.Second))
		assert.Equal(r.t, [][]string{{"same"}}, r.batches())
	})
}

func TestWaitingQuestionsShareAPassOfTheirOwnModel(t *testing.T) {
	withRig(t, 1, func(r *rig) {
		filling := strings.Repeat("y", batchTokens)
		for _, text := range []string{slow, "one", "二", "three", filling} {
			r.start(text, time.Second)
		}
		assert.Equal(r.t, [][]string{{slow}, {"one", "three"}, {filling}}, r.batches())
	})
}

func TestBackgroundWorkYieldsUnlessARequestWaitsForIt(t *testing.T) {
	withRig(t, 1, func(r *rig) {
		r.start(slow, 0)
		r.start("later", 0)
		r.start("wanted", 0)
		r.start("urgent", time.Second)
		r.start("wanted", time.Second)
		assert.Equal(r.t, [][]string{{slow}, {"urgent", "wanted"}, {"later"}}, r.batches())
	})
}

func TestBackgroundWorkLeavesHalfOfTheCores(t *testing.T) {
	withRig(t, 4, func(r *rig) {
		start := time.Now()
		for i := range 6 {
			r.start(fmt.Sprint(i, slow[1:]), 0)
		}
		assert.NoError(r.t, r.ask("urgent", time.Millisecond))
		r.calls.Wait()
		assert.Equal(r.t, 300*time.Millisecond, time.Since(start))
	})
}

func TestOnlyAPassThatIsAloneGetsEveryCore(t *testing.T) {
	withRig(t, 4, func(r *rig) {
		r.start(slow, time.Second)
		r.start("second", time.Second)
		r.calls.Wait()
		assert.Equal(r.t, []fakePass{{[]string{"second"}, 1}, {[]string{slow}, 4}}, r.english.take())
	})
}

func TestACallThatCannotBeServedInTimeIsRefusedAtOnce(t *testing.T) {
	withRig(t, 1, func(r *rig) {
		r.start(slow, time.Second)
		start := time.Now()
		assert.ErrorIs(r.t, r.ask("hurry", 50*time.Millisecond), cache.ErrBusy)
		assert.Zero(r.t, time.Since(start))
		assert.Equal(r.t, [][]string{{slow}}, r.batches())
	})
}

func TestAnIdleEmbedderPreparesWhatItHadToRefuse(t *testing.T) {
	withRig(t, 1, func(r *rig) {
		assert.ErrorIs(r.t, r.ask(slow, 50*time.Millisecond), cache.ErrBusy)
		time.Sleep(time.Second)
		assert.NoError(r.t, r.ask(slow, 50*time.Millisecond))
	})
}

func TestB33_ADeadlineThatPassesInTheQueueIsBusyAndCostsNoPass(t *testing.T) {
	withRig(t, 1, func(r *rig) {
		release := make(chan struct{})
		r.english.fault = func(string) error { <-release; return nil }
		r.start("stuck", 0)
		start := time.Now()
		assert.ErrorIs(r.t, r.ask("queued", 50*time.Millisecond), cache.ErrBusy)
		assert.Equal(r.t, 50*time.Millisecond, time.Since(start))
		close(release)
		time.Sleep(time.Second)
		assert.Equal(r.t, [][]string{{"stuck"}}, r.batches())
	})
}

func TestACallerWhoLeavesDoesNotTakeTheSharedPassAlong(t *testing.T) {
	withRig(t, 1, func(r *rig) {
		r.start(slow, 0)
		ctx, cancel := context.WithCancel(r.t.Context())
		r.calls.Go(func() {
			_, err := r.Embed(ctx, "shared")
			assert.ErrorIs(r.t, err, context.Canceled)
		})
		synctest.Wait()
		r.start("shared", 0)
		cancel()
		assert.Equal(r.t, [][]string{{slow}, {"shared"}}, r.batches())
	})
}

func TestTheQueueIsBoundedAndCloseEmptiesIt(t *testing.T) {
	withRig(t, 1, func(r *rig) {
		r.start(slow, 0)
		for i := range maxQueued {
			r.calls.Go(func() { assert.ErrorIs(r.t, r.ask(fmt.Sprint(i), 0), errClosed) })
		}
		synctest.Wait()
		assert.ErrorIs(r.t, r.ask("one too many", 0), cache.ErrBusy)
		r.Close()
		assert.ErrorIs(r.t, r.ask(slow, 0), errClosed)
	})
}

func TestOverloadTakesAQuarterOfTheCoresAndEndsWithTheFlood(t *testing.T) {
	const cores, textBytes = 2, 20
	withRig(t, cores, func(r *rig) {
		asked := 0
		// offer returns the share of the cores that was used, and the share of calls that were served.
		offer := func(timesCapacity float64) (used, served float64) {
			gap := time.Duration(float64(textBytes*tokenTime/cores) / timesCapacity)
			var ok atomic.Int64
			r.english.take()
			for range time.Second / 2 / gap {
				asked++
				text := fmt.Sprintf("%0*d", textBytes, asked)
				r.calls.Go(func() {
					if r.ask(text, 50*time.Millisecond) == nil {
						ok.Add(1)
					}
				})
				time.Sleep(gap)
			}
			embedded := len(slices.Concat(r.batches()...))
			return float64(time.Duration(embedded)*textBytes*tokenTime) / float64(cores*time.Second/2), float64(ok.Load()) / float64(time.Second/2/gap)
		}
		offer(10)
		used, _ := offer(10)
		assert.InDelta(r.t, 0.25, used, 0.07)
		offer(0.9)
		used, served := offer(0.9)
		assert.InDelta(r.t, 0.9, used, 0.01)
		assert.Equal(r.t, 1.0, served)
	})
}

func TestEveryCallGetsItsOwnVectorOrBusyByItsDeadline(t *testing.T) {
	withRig(t, 3, func(r *rig) {
		random := rand.New(rand.NewPCG(1, 2))
		for range 2000 {
			text := fmt.Sprint(random.IntN(300), strings.Repeat([]string{"a", "あ"}[random.IntN(2)], 9*random.IntN(4)))
			patience := time.Duration(random.IntN(4)) * 5 * time.Millisecond
			r.calls.Go(func() {
				start := time.Now()
				if err := r.ask(text, patience); patience == 0 {
					assert.NoError(r.t, err)
				} else {
					assert.True(r.t, err == nil || errors.Is(err, cache.ErrBusy), err)
					assert.LessOrEqual(r.t, time.Since(start), patience)
				}
			})
			time.Sleep(time.Duration(random.IntN(2000)) * time.Microsecond)
		}
	})
}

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
		r.english.fault = func(string) error { return errChanged }
		assert.ErrorIs(r.t, r.ask("question", time.Second), errChanged)
		r.english.fault = nil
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
		r.Local = newLocal(LocalOptions{IsEnglish: isASCII}, func(context.Context, spec) (model, error) {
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
		r.Local = newLocal(LocalOptions{IsEnglish: isASCII}, func(_ context.Context, s spec) (model, error) {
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
