package cache

import (
	"context"
	"time"

	"github.com/maypok86/otter/v2"
)

const (
	// trustFor is how long a success at the provider vouches for a credential.
	trustFor = time.Hour
	// refusedFor is how long a credential that stopped working is remembered.
	refusedFor = 30 * 24 * time.Hour
	// recheckAfter bounds both the reads and writes of a credential's flag,
	// and the time that a 401 takes to reach other replicas.
	recheckAfter = time.Second
)

// credentialState is this process's view of a credential that has worked.
type credentialState struct {
	read, written time.Time
	// refused holds even if the store could not be told.
	refused time.Time
}

func trustedFlag(credential Key) string { return "trusted:" + credential.String() }
func refusedFlag(credential Key) string { return "refused:" + credential.String() }

func (c *Cache) hasFlag(ctx context.Context, name string) bool {
	has, err := call(ctx, c.storeBreaker, func(ctx context.Context) (bool, error) { return c.store.HasFlag(ctx, name) })
	return has && err == nil
}

// Trusted reports whether the provider accepted the credential within the
// last hour, and has not refused it since. A hit never reaches the provider,
// so without this a revoked key would go on reading the cache.
func (c *Cache) Trusted(ctx context.Context, credential Key) bool {
	now := c.opts.Now()
	state, _ := c.credentials.GetIfPresent(credential)
	if !state.refused.IsZero() {
		return false
	}
	if now.Sub(state.read) < recheckAfter {
		return true
	}
	if !c.hasFlag(ctx, trustedFlag(credential)) {
		return false
	}
	state, _ = c.credentials.Compute(credential, func(state credentialState, _ bool) (credentialState, otter.ComputeOp) {
		state.read = now
		return state, otter.WriteOp
	})
	return state.refused.IsZero()
}

// Refused reports whether a credential that once worked has since had a 401.
// It means something only for a credential that is not Trusted.
func (c *Cache) Refused(ctx context.Context, credential Key) bool {
	state, _ := c.credentials.GetIfPresent(credential)
	return !state.refused.IsZero() || c.hasFlag(ctx, refusedFlag(credential))
}

// Trust records a success at the provider, of a request that was sent at the
// given time. A long stream that ends after a 401 does not undo the 401.
func (c *Cache) Trust(ctx context.Context, credential Key, sent time.Time) {
	now := c.opts.Now()
	state, _ := c.credentials.GetIfPresent(credential)
	if now.Sub(state.written) < recheckAfter || sent.Before(state.refused) {
		return
	}
	c.credentials.Set(credential, credentialState{read: now, written: now})
	if c.storeBreaker.health() != nil || c.writeBreaker.health() != nil {
		return // the request has waited for the store once already
	}
	// If this fails, a later request is forwarded and tries again.
	_ = c.writeBreaker.do(ctx, func(ctx context.Context) error {
		if now.Sub(state.written) > trustFor {
			if err := c.store.ClearFlag(ctx, refusedFlag(credential)); err != nil {
				return err
			}
		}
		return c.store.SetFlag(ctx, trustedFlag(credential), trustFor)
	})
}

// Distrust records a 401. A credential that never worked leaves nothing behind.
func (c *Cache) Distrust(ctx context.Context, credential Key) {
	if _, seen := c.credentials.GetIfPresent(credential); !seen && !c.hasFlag(ctx, trustedFlag(credential)) {
		return
	}
	c.credentials.Set(credential, credentialState{refused: c.opts.Now()})
	// If this fails, each replica learns at its own next 401, or within the hour.
	_ = c.writeBreaker.do(ctx, func(ctx context.Context) error {
		if err := c.store.ClearFlag(ctx, trustedFlag(credential)); err != nil {
			return err
		}
		return c.store.SetFlag(ctx, refusedFlag(credential), refusedFor)
	})
}
