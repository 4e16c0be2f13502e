package server

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/reprise-proxy/reprise/cache"
)

// idleAfter is the pause in traffic from which the cores count as free.
const idleAfter = 100 * time.Millisecond

// traffic knows when a client was last served. It goes by the real clock,
// since it shares out real cores.
type traffic struct{ last atomic.Int64 }

func (t *traffic) note() { t.last.Store(time.Now().UnixNano()) }

func (t *traffic) idle() bool { return time.Since(time.Unix(0, t.last.Load())).Abs() > idleAfter }

// eagerWhenIdle gives a warm, an import or a calibration every core while no
// client needs them. The local models hold a call without a deadline to half.
type eagerWhenIdle struct {
	cache.Embedder
	clients *traffic
}

func (e eagerWhenIdle) Embed(ctx context.Context, text string) (cache.Vector, error) {
	if _, urgent := ctx.Deadline(); !urgent && e.clients.idle() {
		eager, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		// Such a call is refused where the other would wait, as for a model to load.
		if vector, err := e.Embedder.Embed(eager, text); !errors.Is(err, cache.ErrBusy) {
			return vector, err
		}
	}
	return e.Embedder.Embed(ctx, text)
}
