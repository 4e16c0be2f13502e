# promtool test rules alerts_test.yml. Each case has a healthy twin that must stay quiet.
rule_files:
  - alerts.yml
evaluation_interval: 1m

tests:
  - name: an instance is down, and another only restarts
    interval: 1m
    input_series:
      - series: up{job="reprise",instance="a"}
        values: 0x10
      - series: up{job="reprise",instance="b"}
        values: 1 1 1 1 0 0 1x4
    alert_rule_test:
      - eval_time: 5m
        alertname: RepriseDown
        exp_alerts:
          - exp_labels: {severity: critical, job: reprise, instance: a}
            exp_annotations:
              summary: a does not answer scrapes.
      - {eval_time: 10m, alertname: RepriseMissing}

  - name: no instance is known
    interval: 1m
    input_series:
      - series: up{job="other"}
        values: 0x10
    alert_rule_test:
      - eval_time: 6m
        alertname: RepriseMissing
        exp_alerts:
          - exp_labels: {severity: critical, job: reprise}
            exp_annotations:
              summary: Prometheus knows no instance of Reprise.
      - {eval_time: 6m, alertname: RepriseDown}

  - name: the session store is urgent, and the cache's stores are not
    interval: 1m
    input_series:
      - series: reprise_dependency_up{instance="a",dependency="sessions"}
        values: 0x30
      - series: reprise_dependency_up{instance="a",dependency="index"}
        values: 0x30
      - series: reprise_dependency_up{instance="a",dependency="store"}
        values: 1x30
    alert_rule_test:
      - eval_time: 3m
        alertname: RepriseSessionStoreDown
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, dependency: sessions}
            exp_annotations:
              summary: a cannot use the session database, so requests with a session fail.
      - {eval_time: 3m, alertname: RepriseDependencyDown}
      - eval_time: 11m
        alertname: RepriseDependencyDown
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, dependency: index}
            exp_annotations:
              summary: a serves without its index, so hits are lost. /readyz gives the cause.

  - name: the provider hangs for one instance, is dead for another, and fails once for a quiet third
    interval: 1m
    input_series:
      - series: reprise_dependency_up{instance="a",dependency="provider"}
        values: 0x30
      - series: reprise_dependency_up{instance="b",dependency="provider"}
        values: 0x30
      - series: reprise_dependency_up{instance="c",dependency="provider"}
        values: 1 0x29
      - series: reprise_requests_in_flight{instance="a"}
        values: 2x30
      - series: reprise_upstream_responses_total{instance="b",class="error"}
        values: 0+5x30
      - series: reprise_upstream_responses_total{instance="c",class="5xx"}
        values: 0 1x29
      - series: reprise_dependency_up{instance="a",dependency="ledger"}
        values: 1x30
      - series: reprise_dependency_up{instance="b",dependency="ledger"}
        values: 0x30
    alert_rule_test:
      - eval_time: 5m
        alertname: RepriseProviderDown
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, dependency: provider}
            exp_annotations:
              summary: The provider fails or hangs for a. /readyz gives the last error.
          - exp_labels: {severity: critical, instance: b, dependency: provider}
            exp_annotations:
              summary: The provider fails or hangs for b. /readyz gives the last error.
      - eval_time: 11m
        alertname: RepriseLedgerUnwritten
        exp_alerts:
          - exp_labels: {severity: warning, instance: b, dependency: ledger}
            exp_annotations:
              summary: b cannot write the ledger, so reports lack its latest figures. /readyz gives the cause.
      - {eval_time: 11m, alertname: RepriseDependencyDown}

  - name: a flaky dependency is told from a dead one
    interval: 1m
    input_series:
      - series: reprise_dependency_up{instance="a",dependency="store"}
        values: 1x30
      - series: reprise_store_errors_total{instance="a",dependency="store"}
        values: 0+30x30
      - series: reprise_dependency_up{instance="a",dependency="index"}
        values: 0x30
      - series: reprise_store_errors_total{instance="a",dependency="index"}
        values: 0+60x30
    alert_rule_test:
      - eval_time: 20m
        alertname: RepriseDependencyFlaky
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, dependency: store}
            exp_annotations:
              summary: Calls from a to its store keep failing or running out of time.

  - name: the provider fails, and clients' own errors do not count
    interval: 1m
    input_series:
      - series: reprise_upstream_responses_total{job="bad",class="2xx"}
        values: 0+75x20
      - series: reprise_upstream_responses_total{job="bad",class="5xx"}
        values: 0+15x20
      - series: reprise_upstream_responses_total{job="bad",class="error"}
        values: 0+10x20
      - series: reprise_upstream_responses_total{job="good",class="4xx"}
        values: 0+99x20
      - series: reprise_upstream_responses_total{job="good",class="5xx"}
        values: 0+1x20
    alert_rule_test:
      - eval_time: 15m
        alertname: RepriseProviderFailing
        exp_alerts:
          - exp_labels: {severity: critical, job: bad}
            exp_annotations:
              summary: 25% of calls to the provider fail.

  - name: wrong hits count only after enough audits
    interval: 1m
    input_series:
      - series: reprise_wrong_hit_rate_estimate{instance="bad"}
        values: 0.1x40
      - series: reprise_audits_total{instance="bad",verdict="agreed"}
        values: 90x40
      - series: reprise_audits_total{instance="bad",verdict="disagreed"}
        values: 10x40
      - series: reprise_wrong_hit_rate_estimate{instance="new"}
        values: 0.5x40
      - series: reprise_audits_total{instance="new",verdict="agreed"}
        values: 4x40
      - series: reprise_wrong_hit_rate_estimate{instance="good"}
        values: 0.01x40
      - series: reprise_audits_total{instance="good",verdict="agreed"}
        values: 500x40
    alert_rule_test:
      - eval_time: 35m
        alertname: RepriseWrongHits
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: An estimated 10% of semantic hits on bad are wrong. Review the audits, then calibrate.

  - name: the embedder is overloaded
    interval: 1m
    input_series:
      - series: reprise_requests_total{instance="bad",outcome="miss",reason="embedder_busy"}
        values: 0+50x30
      - series: reprise_requests_total{instance="bad",outcome="semantic",reason="none"}
        values: 0+50x30
      - series: reprise_requests_total{instance="bad",outcome="exact",reason="none"}
        values: 0+9000x30
      - series: reprise_requests_total{instance="good",outcome="miss",reason="embedder_busy"}
        values: 0+1x30
      - series: reprise_requests_total{instance="good",outcome="semantic",reason="none"}
        values: 0+99x30
    alert_rule_test:
      - eval_time: 25m
        alertname: RepriseEmbedderOverloaded
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: bad has no time to embed 50% of new questions. Add cores or replicas.

  - name: the hit rate falls, which matters only under traffic
    interval: 5m
    input_series:
      - series: reprise_requests_total{job="bad",outcome="exact"}
        values: 0+500x36 18000x24
      - series: reprise_requests_total{job="bad",outcome="miss"}
        values: 0+500x60
      - series: reprise_requests_total{job="good",outcome="exact"}
        values: 0+500x60
      - series: reprise_requests_total{job="good",outcome="miss"}
        values: 0+500x60
      - series: reprise_requests_total{job="idle",outcome="exact"}
        values: 0+500x36 18000x24
      - series: reprise_requests_total{job="idle",outcome="miss"}
        values: 0+1x60
    alert_rule_test:
      - {eval_time: 3h, alertname: RepriseHitRateHalved}
      - eval_time: 4h30m
        alertname: RepriseHitRateHalved
        exp_alerts:
          - exp_labels: {severity: warning, job: bad}
            exp_annotations:
              summary: The hit rate is under half of the last day's. A prompt may have gained a part that keeps changing.

  - name: hits are slow, and slow misses do not count
    interval: 1m
    input_series:
      - series: reprise_request_duration_seconds_bucket{instance="bad",outcome="exact",le="0.05"}
        values: 0+10x30
      - series: reprise_request_duration_seconds_bucket{instance="bad",outcome="exact",le="0.1"}
        values: 0+100x30
      - series: reprise_request_duration_seconds_bucket{instance="bad",outcome="exact",le="+Inf"}
        values: 0+100x30
      - series: reprise_request_duration_seconds_bucket{instance="good",outcome="exact",le="0.05"}
        values: 0+100x30
      - series: reprise_request_duration_seconds_bucket{instance="good",outcome="exact",le="+Inf"}
        values: 0+100x30
      - series: reprise_request_duration_seconds_bucket{instance="good",outcome="miss",le="0.1"}
        values: 0x30
      - series: reprise_request_duration_seconds_bucket{instance="good",outcome="miss",le="+Inf"}
        values: 0+900x30
    alert_rule_test:
      - eval_time: 20m
        alertname: RepriseSlowHits
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: A tenth of the exact hits on bad take over 50 ms.

  - name: overhead passes savings, with the provider's cache left apart
    interval: 5m
    input_series:
      - series: reprise_overhead_dollars_total{job="bad",cause="judge"}
        values: 0+2x30
      - series: reprise_dollars_saved_total{job="bad",cause="exact"}
        values: 0+1x30
      - series: reprise_overhead_dollars_total{job="good",cause="judge"}
        values: 0+0.5x30
      - series: reprise_overhead_dollars_total{job="good",cause="write_premium"}
        values: 0+9x30
      - series: reprise_dollars_saved_total{job="good",cause="exact"}
        values: 0+1x30
    alert_rule_test:
      - eval_time: 2h
        alertname: RepriseCostsMoreThanItSaves
        exp_alerts:
          - exp_labels: {severity: warning, job: bad}
            exp_annotations:
              summary: In the last six hours, embeddings, the judge and summaries cost over a dollar more than hits saved.

  - name: evictions go on, or happened once
    interval: 5m
    input_series:
      - series: reprise_evictions_total{job="bad"}
        values: 0+10x40
      - series: reprise_evictions_total{job="good"}
        values: 0 500x39
    alert_rule_test:
      - eval_time: 2h30m
        alertname: RepriseCacheFull
        exp_alerts:
          - exp_labels: {severity: info, job: bad}
            exp_annotations:
              summary: Answers are evicted before they expire. A larger REPRISE_MAX_SIZE would keep them.
