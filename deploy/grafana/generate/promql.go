package main

import (
	"fmt"
	"strings"
)

// Grafana's names for a point's span of time, and for the whole dashboard's.
const (
	step  = "$__rate_interval"
	whole = "$__range"
)

// series selects by the dashboard's variables and any further matchers.
func series(name string, matchers ...string) string {
	return name + "{" + strings.Join(append([]string{`job=~"$job"`, `instance=~"$instance"`}, matchers...), ", ") + "}"
}

// ofTenants is series for those that have a tenant label.
func ofTenants(name string, matchers ...string) string {
	return series(name, append(matchers, `tenant=~"$tenant"`)...)
}

func rate(selector string) string { return fmt.Sprintf("sum(rate(%s[%s]))", selector, step) }

func rateBy(label, selector string) string {
	return fmt.Sprintf("sum by (%s) (rate(%s[%s]))", label, selector, step)
}

func total(selector string) string { return fmt.Sprintf("sum(increase(%s[%s]))", selector, whole) }

func hourly(expr string) string { return "3600 * (" + expr + ")" }

func quantile(q float64, buckets string) string {
	return fmt.Sprintf("histogram_quantile(%g, %s)", q, rateBy("le", buckets))
}
