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
	Approved  int64 `json:"approved"`
	Stale     int64 `json:"stale"`
	Miss      int64 `json:"miss"`
	Failed    int64 `json:"failed" doc:"Forwarded and not answered. These are neither misses nor lookups."`
	Pass      int64 `json:"pass"`
	Rejected  int64 `json:"rejected"`
	// WouldHit counts the misses that shadow mode could have served.
	WouldHit int64 `json:"would_hit"`
}

// Hits counts the requests that were answered from the cache.
func (c Counts) Hits() int64 { return c.Exact + c.Semantic + c.Collapsed + c.Approved + c.Stale }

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
	case cache.Approved:
		c.Approved++
	case cache.Failed:
		c.Failed++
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
		c.Exact + d.Exact, c.Semantic + d.Semantic, c.Collapsed + d.Collapsed, c.Approved + d.Approved, c.Stale + d.Stale,
		c.Miss + d.Miss, c.Failed + d.Failed, c.Pass + d.Pass, c.Rejected + d.Rejected, c.WouldHit + d.WouldHit,
	}
}

// Savings are what was saved, by cause.
type Savings struct {
	Exact         metrics.Amount `json:"exact"`
	Semantic      metrics.Amount `json:"semantic"`
	Collapsed     metrics.Amount `json:"collapsed"`
	Approved      metrics.Amount `json:"approved"`
	ProviderCache metrics.Amount `json:"provider_cache"`
}

// Money is what the ledger gained over some time.
type Money struct {
	Saved       Savings        `json:"saved"`
	Shadow      metrics.Amount `json:"shadow"`
	Spent       float64        `json:"spent_dollars"`
	Net         float64        `json:"net_saved_dollars"`
	ProviderNet float64        `json:"provider_cache_net_dollars"`
}

func moneyOf(s metrics.Statement) Money {
	by := func(outcome cache.Outcome) metrics.Amount { return s.Saved[metrics.Cause(outcome)] }
	saved := Savings{by(cache.Exact), by(cache.Semantic), by(cache.Collapsed), by(cache.Approved), s.Saved[metrics.SavedProviderCache]}
	return Money{saved, s.Shadow, s.Spent, s.Net, s.ProviderNet}
}

func (m *Money) add(d Money, times int64) {
	add := func(to *metrics.Amount, a metrics.Amount) {
		to.Tokens += times * a.Tokens
		to.Dollars += float64(times) * a.Dollars
	}
	add(&m.Saved.Exact, d.Saved.Exact)
	add(&m.Saved.Semantic, d.Saved.Semantic)
	add(&m.Saved.Collapsed, d.Saved.Collapsed)
	add(&m.Saved.Approved, d.Saved.Approved)
	add(&m.Saved.ProviderCache, d.Saved.ProviderCache)
	add(&m.Shadow, d.Shadow)
	m.Spent += float64(times) * d.Spent
	m.Net += float64(times) * d.Net
	m.ProviderNet += float64(times) * d.ProviderNet
}

// WrongHits is the estimate of wrong hits per semantic hit. It is absent before the first audit.
type WrongHits struct {
	WrongRate     *float64  `json:"wrong_hit_rate,omitzero" doc:"Estimated wrong hits per semantic hit; absent before the first audit."`
	WrongInterval *Interval `json:"wrong_hit_interval,omitzero"`
}

// Interval holds the true rate with 95% confidence, if the checks were right.
type Interval struct {
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
	Checks int     `json:"checks"`
}

func wrongHitsOf(e cache.Evidence) WrongHits {
	low, high, checks := e.Interval()
	if checks == 0 {
		return WrongHits{}
	}
	return WrongHits{new(e.Estimate()), &Interval{low, high, checks}}
}

// Period is what happened from its Start to that of the next.
type Period struct {
	Start    time.Time `json:"start"`
	Requests Counts    `json:"requests"`
	Money
	HitLatency  Latency `json:"hit_latency"`
	MissLatency Latency `json:"miss_latency"`
	// WrongHits is as it stood at the end.
	WrongHits
	// Degraded says that a dependency was down at some time.
	Degraded bool `json:"degraded"`
}

type slot struct {
	Period
	hits, misses latencies
}

func (s *slot) add(other *slot) {
	s.Requests.add(other.Requests)
	s.Money.add(other.Money, 1)
	s.hits.add(&other.hits)
	s.misses.add(&other.misses)
	s.Degraded = s.Degraded || other.Degraded
	if other.WrongRate != nil {
		s.WrongHits = other.WrongHits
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
	// money is the ledger as of the last sample.
	money Money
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
	case cache.Exact, cache.Semantic, cache.Approved:
		s.hits.count(r.Duration)
	case cache.Miss:
		s.misses.count(r.Duration)
	}
}

// sample reads the ledger under the lock, so that samples stay in order.
func (h *history) sample(now time.Time, ledger *metrics.Ledger, wrong WrongHits, degraded bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	money, s := moneyOf(ledger.Statement()), h.at(now)
	if money != h.money {
		s.Money.add(money, 1)
		s.Money.add(h.money, -1)
	}
	h.money, s.WrongHits, s.Degraded = money, wrong, s.Degraded || degraded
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
