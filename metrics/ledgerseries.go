package metrics

import "github.com/prometheus/client_golang/prometheus"

var (
	tokensSaved = describe("tokens_saved_total",
		"Prompt and completion tokens of answers served from the cache.", "model", "cause")
	dollarsSaved = describe("dollars_saved_total",
		"What answers served from the cache would have cost.", "model", "cause")
	providerTokens = describe("provider_tokens_total",
		"Tokens that the provider billed, each under one kind: input (at the full rate), cache_read, cache_write or output.", "model", "kind")
	providerDollars = describe("provider_dollars_total",
		"What forwarded requests cost.", "model")
	providerCacheDollars = describe("provider_cache_dollars_saved_total",
		"The provider's discount on cached prompt tokens, before write premiums.", "model")
	overheadTokens = describe("overhead_tokens_total",
		"Tokens behind the costs that savings are net of.", "model", "cause")
	overheadDollars = describe("overhead_dollars_total",
		"Costs that savings are net of: write_premium, embedding, judge and summary.", "model", "cause")
	shadowTokens = describe("shadow_tokens_saved_total",
		"Tokens that shadow mode would have saved.", "model")
	shadowDollars = describe("shadow_dollars_saved_total",
		"Dollars that shadow mode would have saved.", "model")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(namespace+"_"+name, help, labels, nil)
}

// Describe implements prometheus.Collector.
func (l *Ledger) Describe(ch chan<- *prometheus.Desc) { prometheus.DescribeByCollect(l, ch) }

// Collect implements prometheus.Collector.
func (l *Ledger) Collect(ch chan<- prometheus.Metric) {
	for _, a := range l.Statement().Accounts {
		count := func(desc *prometheus.Desc, value float64, labels ...string) {
			ch <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, value, append([]string{a.Model}, labels...)...)
		}
		for _, cause := range hitCauses {
			count(tokensSaved, float64(a.Saved[cause].Tokens), string(cause))
			count(dollarsSaved, a.Saved[cause].Dollars, string(cause))
		}
		for _, cause := range costCauses {
			count(overheadTokens, float64(a.Costs[cause].Tokens), string(cause))
			count(overheadDollars, a.Costs[cause].Dollars, string(cause))
		}
		count(providerTokens, float64(a.Provider.Input-a.Provider.CacheRead-a.Provider.CacheWrite), "input")
		count(providerTokens, float64(a.Provider.CacheRead), "cache_read")
		count(providerTokens, float64(a.Provider.CacheWrite), "cache_write")
		count(providerTokens, float64(a.Provider.Output), "output")
		count(providerDollars, a.Spent)
		count(providerCacheDollars, a.Saved[SavedProviderCache].Dollars)
		count(shadowTokens, float64(a.Shadow.Tokens))
		count(shadowDollars, a.Shadow.Dollars)
	}
}
