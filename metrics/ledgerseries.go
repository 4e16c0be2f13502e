package metrics

import (
	"slices"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
)

// maxTenantLabels bounds the values of the tenant label.
const maxTenantLabels = 100

// tenantLabels holds the label of each named tenant. It is empty if there are none.
type tenantLabels map[string]string

// newTenantLabels goes by the alphabet, so that replicas agree on who keeps a name.
func newTenantLabels(names []string) tenantLabels {
	labels := tenantLabels{}
	for _, name := range slices.Sorted(slices.Values(names)) {
		if _, ok := labels[name]; !ok && len(labels) < maxTenantLabels && utf8.ValidString(name) {
			labels[name] = name
		} else if !ok {
			labels[name] = other
		}
	}
	return labels
}

func (t tenantLabels) names(labels ...string) []string { return t.with("tenant", labels) }

func (t tenantLabels) values(tenant string, values ...string) []string {
	return t.with(t[tenant], values)
}

func (t tenantLabels) with(last string, list []string) []string {
	if len(t) == 0 {
		return list
	}
	return append(list, last)
}

type ledgerSeries struct {
	tokensSaved, dollarsSaved                             *prometheus.Desc
	providerTokens, providerDollars, providerCacheDollars *prometheus.Desc
	overheadTokens, overheadDollars                       *prometheus.Desc
	shadowTokens, shadowDollars                           *prometheus.Desc
	unpricedTokens                                        *prometheus.Desc
}

func newLedgerSeries(tenants tenantLabels) ledgerSeries {
	perModel := func(name, help string, labels ...string) *prometheus.Desc {
		return describe(name, help, tenants.names(append(labels, "model")...)...)
	}
	return ledgerSeries{
		tokensSaved: perModel("tokens_saved_total",
			"Prompt and completion tokens of answers served from the cache.", "cause"),
		dollarsSaved: perModel("dollars_saved_total",
			"What answers served from the cache would have cost.", "cause"),
		providerTokens: perModel("provider_tokens_total",
			"Tokens that the provider billed, each under one kind: input (at the full rate), cache_read, cache_write or output.", "kind"),
		providerDollars: perModel("provider_dollars_total",
			"What forwarded requests cost."),
		providerCacheDollars: perModel("provider_cache_dollars_saved_total",
			"The provider's discount on cached prompt tokens, before write premiums."),
		overheadTokens: perModel("overhead_tokens_total",
			"Tokens behind the costs that savings are net of.", "cause"),
		overheadDollars: perModel("overhead_dollars_total",
			"Costs that savings are net of: write_premium, embedding, judge and summary.", "cause"),
		shadowTokens: perModel("shadow_tokens_saved_total",
			"Tokens that shadow mode would have saved."),
		shadowDollars: perModel("shadow_dollars_saved_total",
			"Dollars that shadow mode would have saved."),
		unpricedTokens: perModel("unpriced_tokens_total",
			"Tokens that the dollars leave out, because their model has no price."),
	}
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(namespace+"_"+name, help, labels, nil)
}

// Describe implements prometheus.Collector.
func (l *Ledger) Describe(ch chan<- *prometheus.Desc) { prometheus.DescribeByCollect(l, ch) }

// Collect implements prometheus.Collector.
func (l *Ledger) Collect(ch chan<- prometheus.Metric) {
	for key, a := range l.copyAccounts() {
		count := func(desc *prometheus.Desc, value float64, labels ...string) {
			ch <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, value, l.tenants.with(key.tenant, append(labels, key.model))...)
		}
		for _, cause := range l.hitCauses {
			count(l.series.tokensSaved, float64(a.Saved[cause].Tokens), string(cause))
			count(l.series.dollarsSaved, a.Saved[cause].Dollars, string(cause))
		}
		for _, cause := range costCauses {
			count(l.series.overheadTokens, float64(a.Costs[cause].Tokens), string(cause))
			count(l.series.overheadDollars, a.Costs[cause].Dollars, string(cause))
		}
		count(l.series.providerTokens, float64(a.Provider.Input-a.Provider.CacheRead-a.Provider.CacheWrite), "input")
		count(l.series.providerTokens, float64(a.Provider.CacheRead), "cache_read")
		count(l.series.providerTokens, float64(a.Provider.CacheWrite), "cache_write")
		count(l.series.providerTokens, float64(a.Provider.Output), "output")
		count(l.series.providerDollars, a.Spent)
		count(l.series.providerCacheDollars, a.Saved[SavedProviderCache].Dollars)
		count(l.series.shadowTokens, float64(a.Shadow.Tokens))
		count(l.series.shadowDollars, a.Shadow.Dollars)
		count(l.series.unpricedTokens, float64(a.Unpriced))
	}
}
