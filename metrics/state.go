package metrics

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/reprise-proxy/reprise/cache"
)

var (
	entries       = describe("entries", "Stored answers. Replicas that share a store report the same figure.")
	storedBytes   = describe("stored_bytes", "The size of the stored answers.")
	responseIDs   = describe("stored_responses", "Responses hits whose ids can be fetched or continued.")
	responseBytes = describe("stored_response_bytes", "Their size. At REPRISE_MAX_SIZE, such requests are forwarded.")
	wrongEstimate = describe("wrong_hit_rate_estimate",
		"Wrong hits per semantic hit: by the judge if there is one, else a noisy estimate from audits.")
	wrongBound   = describe("wrong_hit_rate_upper_bound", "The 95% upper bound from the judge's labels; 1 without any.")
	dependencyUp = describe("dependency_up", "Whether a dependency works.", "dependency")
	buildInfo    = describe("build_info", "Always 1.", "version")
)

// Watch adds the series that are read from the server's state at each scrape.
func (m *Metrics) Watch(c *cache.Cache, health func() map[string]error, version string) {
	m.Registry.MustRegister(prometheus.CollectorFunc(func(ch chan<- prometheus.Metric) {
		gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
			ch <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
		}
		// A store that is down reads as empty, beside a dependency_up of 0.
		stats, _ := c.Stats(context.Background())
		gauge(entries, float64(stats.Entries))
		gauge(storedBytes, float64(stats.Bytes))

		evidence := c.Evidence()
		gauge(wrongEstimate, evidence.Estimate())
		gauge(wrongBound, evidence.UpperBound)

		for name, err := range health() {
			up := 0.0
			if err == nil {
				up = 1
			}
			gauge(dependencyUp, up, name)
		}
		gauge(buildInfo, 1, version)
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
