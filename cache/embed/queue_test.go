package embed

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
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
	withRig(t, 1, func(r *rig) {
		for range 5 {
			r.start("same", time.Second)
		}
		r.calls.Wait()
		require.NoError(r.t, r.ask("same", time.Second))
		_, err := r.Encode(r.t.Context(), "same")
		require.NoError(r.t, err)
		assert.Equal(r.t, []string{"same"}, r.passes())
	})
}

func TestBackgroundWorkYieldsToRequests(t *testing.T) {
	withRig(t, 1, func(r *rig) {
		r.start(slow, 0)
		r.start("later", 0)
		r.start("wanted", 0)
		r.start("urgent", time.Second)
		r.start("wanted", time.Second)
		assert.Equal(r.t, []string{slow, "urgent", "wanted", "later"}, r.passes())
	})
}

func TestBackgroundWorkUsesEveryIdleCore(t *testing.T) {
	withRig(t, 4, func(r *rig) {
		start := time.Now()
		for i := range 8 {
			r.start(fmt.Sprint(i, slow[1:]), 0)
		}
		r.calls.Wait()
		assert.Equal(r.t, 200*time.Millisecond, time.Since(start))
	})
}

func TestAFullQueueRefusesRequestsAtOnceAndRecovers(t *testing.T) {
	withRig(t, 1, func(r *rig) {
		const textBytes = 20
		r.start(slow, 0)
		for i := range maxCostPerCore / englishSpec.cost(slow[:textBytes]) {
			r.start(fmt.Sprintf("%0*d", textBytes, i), time.Second)
		}
		start, extra := time.Now(), strings.Repeat("y", textBytes)
		assert.ErrorIs(r.t, r.ask(extra, time.Second), cache.ErrBusy)
		assert.Zero(r.t, time.Since(start))
		r.start("background work waits", 0)
		r.calls.Wait()
		assert.NoError(r.t, r.ask(extra, time.Second))
	})
}

func TestARequestThatWaitsHalfItsTimeIsBusyAndCostsNoPass(t *testing.T) {
	withRig(t, 1, func(r *rig) {
		release := make(chan struct{})
		r.english.fault = func(string) error { <-release; return nil }
		r.start("stuck", 0)
		start := time.Now()
		assert.ErrorIs(r.t, r.ask("queued", 50*time.Millisecond), cache.ErrBusy)
		assert.Equal(r.t, 25*time.Millisecond, time.Since(start))
		close(release)
		time.Sleep(time.Second)
		assert.Equal(r.t, []string{"stuck"}, r.passes())
	})
}

func TestACallerWhoLeavesDoesNotFailAnEqualCall(t *testing.T) {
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
		assert.Equal(r.t, []string{slow, "shared"}, r.passes())
	})
}

func TestAFloodIsServedAtTheFullRateOfTheCores(t *testing.T) {
	withRig(t, 1, func(r *rig) {
		const textBytes, length = 50, time.Second
		var served atomic.Int64
		for i := range length / time.Millisecond {
			r.calls.Go(func() {
				if r.ask(fmt.Sprintf("%0*d", textBytes, i), 30*time.Millisecond) == nil {
					served.Add(1)
				}
			})
			time.Sleep(time.Millisecond)
		}
		r.calls.Wait()
		assert.GreaterOrEqual(r.t, time.Duration(served.Load())*textBytes*tokenTime, length)
	})
}

func TestCloseFailsTheQueuedCalls(t *testing.T) {
	withRig(t, 1, func(r *rig) {
		r.start(slow, 0)
		for i := range 10 {
			r.calls.Go(func() { assert.ErrorIs(r.t, r.ask(fmt.Sprint(i), time.Duration(i%2)*time.Second), errClosed) })
		}
		synctest.Wait()
		r.Close()
		assert.ErrorIs(r.t, r.ask("late", 0), errClosed)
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
