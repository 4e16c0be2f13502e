package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
)

var (
	entries       = describe("entries", "Stored answers. Replicas that share a store report the same figure.")
	storedBytes   = describe("stored_bytes", "The size of the stored answers.")
	responseIDs   = describe("stored_responses", "Responses hits whose ids can be fetched or continued.")
	responseBytes = describe("stored_response_bytes", "Their size. At REPRISE_MAX_SIZE, such requests are forwarded.")
	wrongEstimate = describe("wrong_hit_rate_estimate",
		"Wrong hits per semantic hit: by the judge if there is one, else a noisy estimate from audits.")
	wrongInterval = describe("wrong_hit_rate_interval", "The ends of the estimate's 95% interval; 0 and 1 before the first audit.", "end")
	wrongBound    = describe("wrong_hit_rate_upper_bound", "The 95% upper bound from the judge's labels; 1 without any.")
	dependencyUp  = describe("dependency_up", "Whether a dependency works.", "dependency")
	buildInfo     = describe("build_info", "Always 1.", "version")
)

// State is what is read from the server at each scrape.
type State struct {
	Entries, Bytes int64
	// WrongRate lies between WrongLow and WrongHigh. JudgedBound rests on the judge alone.
	WrongRate, WrongLow, WrongHigh, JudgedBound float64
	Health                                      map[string]error
	Version                                     string
}

// Watch adds the series that are read from the server's state at each scrape.
func (m *Metrics) Watch(state func() State) {
	m.Registry.MustRegister(prometheus.CollectorFunc(func(ch chan<- prometheus.Metric) {
		gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
			ch <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
		}
		s := state()
		gauge(entries, float64(s.Entries))
		gauge(storedBytes, float64(s.Bytes))
		gauge(wrongEstimate, s.WrongRate)
		gauge(wrongInterval, s.WrongLow, "low")
		gauge(wrongInterval, s.WrongHigh, "high")
		gauge(wrongBound, s.JudgedBound)

		for name, err := range s.Health {
			up := 0.0
			if err == nil {
				up = 1
			}
			gauge(dependencyUp, up, name)
		}
		gauge(buildInfo, 1, s.Version)
	}))
}

// WatchResponses adds the size of the store of Responses ids.
func (m *Metrics) WatchResponses(usage func() (ids, bytes int64)) {
	m.Registry.MustRegister(prometheus.CollectorFunc(func(ch chan<- prometheus.Metric) {
		ids, bytes := usage()
		ch <- prometheus.MustNewConstMetric(responseIDs, prometheus.GaugeValue, float64(ids))
		ch <- prometheus.MustNewConstMetric(responseBytes, prometheus.GaugeValue, float64(bytes))
	}))
}
