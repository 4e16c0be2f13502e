package main

var (
	// The hit rate is hits per lookup, as in the console.
	hit     = ofTenants("reprise_requests_total", `outcome=~"exact|semantic|collapsed|approved|stale"`)
	lookups = ofTenants("reprise_requests_total", `outcome=~"exact|semantic|collapsed|approved|stale|miss"`)

	saved        = ofTenants("reprise_dollars_saved_total")
	ownCosts     = ofTenants("reprise_overhead_dollars_total", `cause!="write_premium"`)
	readDiscount = ofTenants("reprise_provider_cache_dollars_saved_total")
	writePremium = ofTenants("reprise_overhead_dollars_total", `cause="write_premium"`)
	spent        = ofTenants("reprise_provider_dollars_total")

	wrongHits = series("reprise_wrong_hit_rate_estimate")
)

const (
	aboutHits     = "Requests that were answered from the cache, among those that were looked up. Passes and failed requests do not count."
	aboutNet      = "What hits saved, less embeddings, the judge and summaries. A model without a price counts as zero."
	aboutProvider = "The provider's discount on cached prompt tokens, less its write premiums. " +
		"It stands apart because some of it would have happened without Reprise."
	aboutWrong = "Wrong hits per semantic hit since start-up: by the judge if there is one, else a noisy estimate from audits. " +
		"It is 0 before the first audit."
)

func overview() row {
	return row{"In this time range", []panel{
		figure("Hit rate", aboutHits,
			fraction, total(hit)+" / "+total(lookups)),
		figure("Saved, net", aboutNet, dollars, total(saved)+" - "+total(ownCosts)),
		figure("Provider's cache, net", aboutProvider, dollars, total(readDiscount)+" - "+total(writePremium)),
		figure("Tokens saved", "Prompt and completion tokens of answers served from the cache.",
			count, total(ofTenants("reprise_tokens_saved_total"))),
		figure("Tokens without a price", "The dollars leave these out. REPRISE_PRICES_FILE adds prices.",
			count, total(ofTenants("reprise_unpriced_tokens_total"))),
		figure("Wrong hits, at most", "The upper end of the 95% interval on the worst instance. It is 100% before the first audit.",
			fraction, "max("+series("reprise_wrong_hit_rate_interval", `end="high"`)+")"),
		figure("Failed requests", "Requests that were forwarded and got no answer.",
			count, total(ofTenants("reprise_requests_total", `outcome="failed"`))),
		figure("Dependencies down", "Providers, stores, embedders and judges that are failing now, over all instances.",
			count, "sum(1 - "+series("reprise_dependency_up")+")"),
	}}
}

func hits() row {
	return row{"Hits", []panel{
		chart("Hit rate", aboutHits, fraction,
			line{"all", rate(hit) + " / " + rate(lookups)},
			line{"{{outcome}}", rateBy("outcome", hit) + " / scalar(" + rate(lookups) + ")"}),
		chart("Requests", "A pass is neither looked up nor stored.", perSecond,
			line{"{{outcome}}", rateBy("outcome", ofTenants("reprise_requests_total"))}),
		chart("Why not a hit", "The reasons for misses, failures and passes.", perSecond,
			line{"{{outcome}}: {{reason}}", rateBy("outcome, reason", ofTenants("reprise_requests_total", `outcome=~"miss|failed|pass"`)) + " > 0"}),
	}}
}

func savings() row {
	return row{"Savings, per hour", []panel{
		chart("Dollars by cause", "Savings are above zero, and their costs below.", dollars,
			line{"{{cause}}", hourly(rateBy("cause", saved))},
			line{"{{cause}}", "-" + hourly(rateBy("cause", ownCosts))}),
		chart("Net savings and spending", aboutNet, dollars,
			line{"saved, net", hourly(rate(saved) + " - " + rate(ownCosts))},
			line{"paid to the provider", hourly(rate(spent))},
			line{"shadow mode would have saved", hourly(rate(ofTenants("reprise_shadow_dollars_saved_total")))}),
		chart("Dollars saved by tenant", "Tenants are the names in REPRISE_CLIENT_KEYS.", dollars,
			line{"{{tenant}}", hourly(rateBy("tenant", saved))}),
		chart("Tokens by cause", "Prompt and completion tokens of answers served from the cache.", count,
			line{"{{cause}}", hourly(rateBy("cause", ofTenants("reprise_tokens_saved_total")))}),
	}}
}

func providerCache() row {
	const tokens = "reprise_provider_tokens_total"
	return row{"The provider's prompt cache", []panel{
		chart("Dollars per hour", aboutProvider, dollars,
			line{"net", hourly(rate(readDiscount) + " - " + rate(writePremium))},
			line{"discount", hourly(rate(readDiscount))},
			line{"write premium", "-" + hourly(rate(writePremium))}),
		chart("Prompt tokens read from it", "The share of forwarded prompt tokens that the provider had cached.", fraction,
			line{"{{model}}", rateBy("model", ofTenants(tokens, `kind="cache_read"`)) + " / " + rateBy("model", ofTenants(tokens, `kind!="output"`))}),
		chart("Prefix planning", "Requests that had blocks moved, had cache fields added, or had those refused.", perSecond,
			line{"{{action}}", rateBy("action", series("reprise_prefix_plans_total"))}),
	}}
}

func quality() row {
	similarity := func(decision string) string {
		return rateBy("le", series("reprise_similarity_bucket", `decision="`+decision+`"`))
	}
	return row{"Semantic hits", []panel{
		chart("Wrong hits, estimated", aboutWrong+" Low and high are the ends of its 95% interval.", fraction,
			line{"{{instance}}", wrongHits},
			line{"{{instance}}, {{end}}", series("reprise_wrong_hit_rate_interval")}),
		chart("Findings per hour", "What audits, the judge and clients' feedback said of semantic hits.", count,
			line{"{{verdict}}", hourly(rateBy("verdict", series("reprise_audits_total")))}),
		heat("Similarity, served", "The cosine between a question and the one whose answer it got.", similarity("served")),
		heat("Similarity, refused", "The cosine of the best candidate, where it was not served.", similarity("refused")),
	}}
}

func latency() row {
	spread := func(title, description, buckets string) panel {
		return chart(title, description, seconds, line{"median", quantile(0.5, buckets)}, line{"99th percentile", quantile(0.99, buckets)})
	}
	requests := func(title, outcome string) panel {
		return spread(title, "Time to the reply's last byte.", series("reprise_request_duration_seconds_bucket", `outcome="`+outcome+`"`))
	}
	return row{"Latency", []panel{
		requests("Exact hits", "exact"),
		requests("Semantic hits", "semantic"),
		requests("Misses", "miss"),
		spread("Embedding", "Time that a request waited for its vector.", series("reprise_embedding_duration_seconds_bucket")),
	}}
}

func health() row {
	return row{"Health", []panel{
		chart("Failed calls", "Calls to a dependency that failed or ran out of time, and calls that the provider failed.", perSecond,
			line{"{{dependency}}", rateBy("dependency", series("reprise_store_errors_total"))},
			line{"provider: {{class}}", rateBy("class", series("reprise_upstream_responses_total", `class=~"5xx|error"`))}),
		chart("Dependencies down", "How many instances serve without each dependency.", count,
			line{"{{dependency}}", "sum by (dependency) (1 - " + series("reprise_dependency_up") + ")"}),
		chart("Entries and open requests", "Replicas that share a store report the same entries, so this is the largest count.", count,
			line{"entries", "max(" + series("reprise_entries") + ")"},
			line{"evicted per hour", hourly(rate(series("reprise_evictions_total")))},
			line{"open requests", "sum(" + series("reprise_requests_in_flight") + ")"}),
		chart("Memory and stored bytes", "Stored bytes count against REPRISE_MAX_SIZE.", bytes,
			line{"{{instance}}", series("process_resident_memory_bytes") + " and on (job, instance) reprise_build_info"},
			line{"stored", "max(" + series("reprise_stored_bytes") + ")"}),
	}}
}
