package admin

import (
	"slices"
	"sync"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/metrics"
	"github.com/reprise-proxy/reprise/proxy"
)

const (
	slotLength = 10 * time.Second
	keptFor    = 24 * time.Hour
	// seriesLength is how many points a chart has.
	seriesLength = 60
)

// Counts are requests by outcome.
type Counts struct {
	Exact     int64 `json:"exact"`
	Semantic  int64 `json:"semantic"`
	Collapsed int64 `json:"collapsed"`
	Stale     int64 `json:"stale"`
	Miss      int64 `json:"miss"`
	Pass      int64 `json:"pass"`
	Rejected  int64 `json:"rejected"`
	// WouldHit counts the misses that shadow mode could have served.
	WouldHit int64 `json:"would_hit"`
}

// Hits counts the requests that were answered from the cache.
func (c Counts) Hits() int64 { return c.Exact + c.Semantic + c.Collapsed + c.Stale }

// Lookups counts the requests that the cache could have answered.
func (c Counts) Lookups() int64 { return c.Hits() + c.Miss }

func (c *Counts) count(r *proxy.Report) {
	switch r.Outcome {
	case cache.Exact:
		c.Exact++
	case cache.Semantic:
		c.Semantic++
	case cache.Collapsed:
		c.Collapsed++
	case cache.Stale:
		c.Stale++
	case cache.Miss:
		c.Miss++
	case cache.Pass:
		c.Pass++
	default:
		c.Rejected++
	}
	if r.Shadowed() {
		c.WouldHit++
	}
}

func (c *Counts) add(d Counts) {
	*c = Counts{
		c.Exact + d.Exact, c.Semantic + d.Semantic, c.Collapsed + d.Collapsed, c.Stale + d.Stale,
		c.Miss + d.Miss, c.Pass + d.Pass, c.Rejected + d.Rejected, c.WouldHit + d.WouldHit,
	}
}

// Savings are what was saved, by cause.
type Savings struct {
	Exact         metrics.Amount `json:"exact"`
	Semantic      metrics.Amount `json:"semantic"`
	Collapsed     metrics.Amount `json:"collapsed"`
	ProviderCache metrics.Amount `json:"provider_cache"`
}

func (s *Savings) add(d Savings, times int64) {
	add := func(to *metrics.Amount, a metrics.Amount) {
		to.Tokens += times * a.Tokens
		to.Dollars += float64(times) * a.Dollars
	}
	add(&s.Exact, d.Exact)
	add(&s.Semantic, d.Semantic)
	add(&s.Collapsed, d.Collapsed)
	add(&s.ProviderCache, d.ProviderCache)
}

// Period is what happened from its Start to that of the next.
type Period struct {
	Start       time.Time `json:"start"`
	Requests    Counts    `json:"requests"`
	Saved       Savings   `json:"saved"`
	HitLatency  Latency   `json:"hit_latency"`
	MissLatency Latency   `json:"miss_latency"`
	// WrongRate is the estimate as it stood at the end, if there was one.
	WrongRate *float64 `json:"wrong_hit_rate,omitzero"`
	// Degraded says that a dependency was down at some time.
	Degraded bool `json:"degraded"`
}

type slot struct {
	Period
	hits, misses latencies
}

func (s *slot) add(other *slot) {
	s.Requests.add(other.Requests)
	s.Saved.add(other.Saved, 1)
	s.hits.add(&other.hits)
	s.misses.add(&other.misses)
	s.Degraded = s.Degraded || other.Degraded
	if other.WrongRate != nil {
		s.WrongRate = other.WrongRate
	}
}

func (s *slot) period() Period {
	p := s.Period
	p.HitLatency, p.MissLatency = s.hits.summary(), s.misses.summary()
	return p
}

// history keeps the last day's traffic, for the charts.
type history struct {
	mu    sync.Mutex
	slots []*slot // oldest first
	total Counts
	// saved is the ledger as of the last sample.
	saved Savings
}

// at returns the newest slot, even for a time before it.
func (h *history) at(t time.Time) *slot {
	if n := len(h.slots); n > 0 && t.Sub(h.slots[n-1].Start) < slotLength {
		return h.slots[n-1]
	}
	h.slots = slices.DeleteFunc(h.slots, func(s *slot) bool { return t.Sub(s.Start) > keptFor })
	h.slots = append(h.slots, &slot{Period: Period{Start: t.Truncate(slotLength)}})
	return h.slots[len(h.slots)-1]
}

func (h *history) count(r *proxy.Report) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.at(r.Time.Add(r.Duration))
	h.total.count(r)
	s.Requests.count(r)
	switch r.Outcome {
	case cache.Exact, cache.Semantic:
		s.hits.count(r.Duration)
	case cache.Miss:
		s.misses.count(r.Duration)
	}
}

// sample reads the ledger under the lock, so that samples stay in order.
func (h *history) sample(now time.Time, ledger *metrics.Ledger, wrongRate *float64, degraded bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	by := ledger.Statement().Saved
	saved := Savings{by[metrics.SavedExact], by[metrics.SavedSemantic], by[metrics.SavedCollapsed], by[metrics.SavedProviderCache]}
	s := h.at(now)
	if saved != h.saved {
		s.Saved.add(saved, 1)
		s.Saved.add(h.saved, -1)
	}
	h.saved, s.WrongRate, s.Degraded = saved, wrongRate, s.Degraded || degraded
}

// read returns the window that ends now, whole and in parts, and all requests
// since start-up.
func (h *history) read(now time.Time, window time.Duration) (whole Period, series []Period, total Counts) {
	step := max((window / seriesLength).Truncate(slotLength), slotLength)
	start := now.Truncate(step).Add(-(seriesLength - 1) * step)
	parts := make([]slot, seriesLength)
	h.mu.Lock()
	for _, s := range h.slots {
		if !s.Start.Before(start) {
			parts[min(s.Start.Sub(start)/step, seriesLength-1)].add(s)
		}
	}
	total = h.total
	h.mu.Unlock()

	sum := slot{Period: Period{Start: start}}
	for i := range parts {
		parts[i].Start = start.Add(time.Duration(i) * step)
		sum.add(&parts[i])
		series = append(series, parts[i].period())
	}
	return sum.period(), series, total
}
