package proxy

import (
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/reprise-proxy/reprise/cache"
)

// pauses is a bounded set of things that are not to be tried for a while.
type pauses struct {
	until *otter.Cache[cache.Key, time.Time]
}

func newPauses() pauses {
	return pauses{otter.Must(&otter.Options[cache.Key, time.Time]{MaximumSize: 10_000})}
}

func (p pauses) set(key cache.Key, until time.Time) { p.until.Set(key, until) }

func (p pauses) holds(key cache.Key, now time.Time) bool {
	until, ok := p.until.GetIfPresent(key)
	return ok && now.Before(until)
}
