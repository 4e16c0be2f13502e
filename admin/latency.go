package admin

import (
	"math"
	"time"
)

// latencies is a histogram with two bins to each doubling, from 1 µs.
type latencies [60]uint32

func (l *latencies) count(d time.Duration) {
	l[min(int(2*math.Log2(float64(max(d.Microseconds(), 1)))), len(l)-1)]++
}

func (l *latencies) add(other *latencies) {
	for i, n := range other {
		l[i] += n
	}
}

// quantile is in milliseconds, and 0 without requests.
func (l *latencies) quantile(q float64) float64 {
	rank := 0.0
	for _, n := range l {
		rank += q * float64(n)
	}
	for i, n := range l {
		if n > 0 && rank <= float64(n) {
			return math.Exp2((float64(i)+rank/float64(n))/2) / 1000
		}
		rank -= float64(n)
	}
	return 0
}

// Latency is the time to a reply's last byte, in milliseconds.
type Latency struct {
	Median float64 `json:"median_ms"`
	P95    float64 `json:"p95_ms"`
}

func (l *latencies) summary() Latency { return Latency{l.quantile(0.5), l.quantile(0.95)} }
