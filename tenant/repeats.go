package tenant

import (
	"context"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/internal/bounded"
)

// repeatWithin is how long after an answer the same request asks for another.
const repeatWithin = 5 * time.Minute

// EndUser is a person whom a tenant's application has named.
type EndUser struct{ Tenant, Name string }

func (u EndUser) key() cache.Key { return cache.Digest(u.Tenant, u.Name) }

func (u EndUser) flag(request cache.Key) string {
	return "answered:" + cache.Digest(u.Tenant, u.Name, string(request[:])).String()
}

// Repeats knows the request whose whole answer each end user was last given,
// and so recognises a press of "Regenerate". It holds only digests.
type Repeats struct {
	flags cache.GuardedFlags
	now   func() time.Time
	last  bounded.Table[cache.Key, answered]
}

type answered struct {
	request cache.Key
	at      time.Time
}

// NewRepeats returns a Repeats that replicas share through the flags.
func NewRepeats(flags cache.GuardedFlags, now func() time.Time) *Repeats {
	return &Repeats{flags, now, bounded.New[cache.Key, answered](100_000)}
}

// Answered notes that the end user has had the whole answer to a request.
func (r *Repeats) Answered(ctx context.Context, u EndUser, request cache.Key) {
	before, _ := r.last.Get(u.key())
	r.last.Set(u.key(), answered{request, r.now()})
	if !r.flags.Shared() || !r.flags.Healthy() {
		return
	}
	old := ""
	if before.request != request && r.now().Sub(before.at) < repeatWithin {
		old = u.flag(before.request)
	}
	r.flags.Replace(ctx, old, u.flag(request), repeatWithin)
}

// Is reports whether the request is the one that the end user has just had answered.
func (r *Repeats) Is(ctx context.Context, u EndUser, request cache.Key) bool {
	if r.flags.Shared() {
		return r.flags.Has(ctx, u.flag(request))
	}
	last, _ := r.last.Get(u.key())
	return last.request == request && r.now().Sub(last.at) < repeatWithin
}
