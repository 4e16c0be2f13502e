package proxy

import (
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/internal/bounded"
)

// pauses is a bounded set of things that are not to be tried for a while.
type pauses struct {
	until bounded.Table[cache.Key, time.Time]
}

func newPauses() pauses {
	return pauses{bounded.New[cache.Key, time.Time](10_000)}
}

func (p pauses) set(key cache.Key, until time.Time) { p.until.Set(key, until) }

func (p pauses) holds(key cache.Key, now time.Time) bool {
	until, ok := p.until.Get(key)
	return ok && now.Before(until)
}
