package codec

import (
	"math"
	"time"

	"github.com/reprise-proxy/reprise/cache"
)

// WithDefaults fills in the options that are zero: no cap, no share, no
// listener and the real clock.
func WithDefaults(opts cache.StoreOptions) cache.StoreOptions {
	if opts.MaxBytes <= 0 {
		opts.MaxBytes = math.MaxInt64
	}
	if opts.OnRemove == nil {
		opts.OnRemove = func(cache.Removal, []cache.Key) {}
	}
	if opts.Now == nil {
		opts.Now = time.Now
	}
	return opts
}

// ShareBytes returns a tenant's share of the cap.
func ShareBytes(opts cache.StoreOptions) int64 {
	if opts.TenantShare <= 0 || opts.TenantShare >= 1 {
		return opts.MaxBytes
	}
	return int64(opts.TenantShare * float64(opts.MaxBytes))
}

// LastOfEachKey drops the entries of a batch that a later one replaces.
func LastOfEachKey(entries []*cache.Entry) []*cache.Entry {
	if len(entries) < 2 {
		return entries
	}
	last := make(map[cache.Key]int, len(entries))
	for i, e := range entries {
		last[e.Key] = i
	}
	kept := make([]*cache.Entry, 0, len(last))
	for i, e := range entries {
		if last[e.Key] == i {
			kept = append(kept, e)
		}
	}
	return kept
}
