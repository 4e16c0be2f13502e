package cache

import (
	"context"
	"time"

	"github.com/reprise-proxy/reprise/internal/breaker"
)

// GuardedFlags are the store's Flags under the cache's deadlines and breakers,
// so that a request may use them.
type GuardedFlags struct{ c *Cache }

// Flags returns the store's flags.
func (c *Cache) Flags() GuardedFlags { return GuardedFlags{c} }

// Has reports whether the flag is set. It is false if the store fails.
func (f GuardedFlags) Has(ctx context.Context, name string) bool {
	has, err := breaker.Call(ctx, f.c.storeBreaker, func(ctx context.Context) (bool, error) { return f.c.store.HasFlag(ctx, name) })
	return has && err == nil
}

// Replace clears the flag old, unless that is empty, and sets name. A failure
// shows in the cache's health.
func (f GuardedFlags) Replace(ctx context.Context, old, name string, ttl time.Duration) {
	_ = f.c.writeBreaker.Do(ctx, func(ctx context.Context) error {
		if old != "" {
			if err := f.c.store.ClearFlag(ctx, old); err != nil {
				return err
			}
		}
		return f.c.store.SetFlag(ctx, name, ttl)
	})
}

// Healthy is false while calls to the store fail.
func (f GuardedFlags) Healthy() bool {
	return f.c.storeBreaker.Health() == nil && f.c.writeBreaker.Health() == nil
}

// Shared reports whether other replicas may see the flags.
func (f GuardedFlags) Shared() bool {
	_, shared := f.c.store.(Claimer)
	return shared
}
