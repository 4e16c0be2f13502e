package embed

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache"
)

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

func TestTheWorseTheOverloadTheLessOfTheCoresItTakesAndItEndsWithTheFlood(t *testing.T) {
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
		// Text that is shed is weighed by its bytes, and the rig has a token for each.
		for _, c := range []struct{ timesCapacity, least, most float64 }{{1.2, 0.95, 1.2}, {40, 0.01, 0.03}, {12, 0.1, 0.3}} {
			offer(c.timesCapacity)
			used, _ := offer(c.timesCapacity)
			assert.True(r.t, c.least < used && used < c.most, "%v at %v times the capacity", used, c.timesCapacity)
		}
		offer(0.9)
		used, served := offer(0.9)
		assert.InDelta(r.t, 0.9, used, 0.01)
		assert.Equal(r.t, 1.0, served)
	})
}

func TestUnderOverloadATextIsRefusedWithoutBeingTokenized(t *testing.T) {
	withRig(t, 1, func(r *rig) {
		for i := range 5 {
			r.start(fmt.Sprint(i, slow), time.Minute)
		}
		assert.ErrorIs(r.t, r.ask("first refusal", time.Millisecond), cache.ErrBusy)
		r.start("spends the share", time.Minute)
		before := r.english.tokenized.Load()
		assert.ErrorIs(r.t, r.ask("second refusal", time.Millisecond), cache.ErrBusy)
		assert.Equal(r.t, before, r.english.tokenized.Load())
		assert.NoError(r.t, r.ask("background", 0))
	})
}

func TestAFloodEndsTheWaitOfThoseWhoAreQueuedButABurstDoesNot(t *testing.T) {
	const patience, queued = 90 * time.Millisecond, 30
	for _, floodGoesOn := range []bool{false, true} {
		withRig(t, 1, func(r *rig) {
			var served atomic.Int64
			for i := range 10 * queued {
				r.calls.Go(func() {
					if r.ask(fmt.Sprintf("%020d", i), patience) == nil {
						served.Add(1)
					}
				})
				synctest.Wait()
			}
			start := time.Now()
			for i := 0; floodGoesOn && time.Since(start) < patience*2/3; i++ {
				time.Sleep(time.Millisecond)
				r.calls.Go(func() { _ = r.ask(fmt.Sprint(i, slow), patience) })
			}
			r.calls.Wait()
			assert.Equal(r.t, floodGoesOn, time.Since(start) <= patience*2/3, time.Since(start))
			assert.Equal(r.t, floodGoesOn, served.Load() < queued, served.Load())
		})
	}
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

// A client that is refused waits for the provider, and one that is served comes
// back at once. Together they ask for little more than the cores can do.
func TestABurstOfClientsThatStayKeepsTheCoresBusy(t *testing.T) {
	const cores, clients, provider, length = 2, 64, 500 * time.Millisecond, 2 * time.Second
	for _, textBytes := range []int{40, 80} {
		withRig(t, cores, func(r *rig) {
			var asked, served atomic.Int64
			start := time.Now()
			for range clients {
				r.calls.Go(func() {
					for time.Since(start) < length {
						if r.ask(fmt.Sprintf("%0*d", textBytes, asked.Add(1)), 90*time.Millisecond) == nil {
							served.Add(int64(textBytes))
						} else {
							time.Sleep(provider)
						}
					}
				})
			}
			r.calls.Wait()
			assert.Greater(r.t, time.Duration(served.Load())*tokenTime, cores*length*9/10)
		})
	}
}
