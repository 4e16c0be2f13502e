# Only RepriseDown and RepriseMissing depend on the job being named "reprise".
groups:
  - name: reprise-requests-fail
    rules:
      - alert: RepriseDown
        expr: up{job="reprise"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."

      - alert: RepriseMissing
        expr: absent(up{job="reprise"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus knows no instance of Reprise.

      - alert: RepriseSessionStoreDown
        expr: reprise_dependency_up{dependency="sessions"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot use the session database, so requests with a session fail."

      # One failure stays in health until the next call, so calls must go on failing or waiting.
      - alert: RepriseProviderDown
        expr: |
          reprise_dependency_up{dependency="provider"} == 0 and on (job, instance)
            (increase(reprise_upstream_responses_total{class=~"5xx|error"}[2m]) > 0 or reprise_requests_in_flight > 0)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "The provider fails or hangs for {{ $labels.instance }}. /readyz gives the last error."

      - alert: RepriseProviderFailing
        expr: |
          sum by (job) (rate(reprise_upstream_responses_total{class=~"5xx|error"}[5m]))
            / sum by (job) (rate(reprise_upstream_responses_total[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls to the provider fail."

  - name: reprise-cache-suffers
    rules:
      # The estimate counts from start-up, and means little after a few audits.
      - alert: RepriseWrongHits
        expr: |
          reprise_wrong_hit_rate_estimate > 0.05
            and sum without (verdict) (reprise_audits_total) >= 100
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "An estimated {{ $value | humanizePercentage }} of semantic hits on {{ $labels.instance }} are wrong. Review the audits, then calibrate."

      - alert: RepriseDependencyDown
        expr: reprise_dependency_up{dependency!~"sessions|provider|ledger|recording"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} serves without its {{ $labels.dependency }}, so hits are lost. /readyz gives the cause."

      - alert: RepriseLedgerUnwritten
        expr: reprise_dependency_up{dependency="ledger"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot write the ledger, so reports lack its latest figures. /readyz gives the cause."

      - alert: RepriseDependencyFlaky
        expr: |
          rate(reprise_store_errors_total[5m]) > 0.1
            and avg_over_time(reprise_dependency_up[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Calls from {{ $labels.instance }} to its {{ $labels.dependency }} keep failing or running out of time."

      - alert: RepriseEmbedderOverloaded
        expr: |
          sum by (job, instance) (rate(reprise_requests_total{reason="embedder_busy"}[10m]))
            / sum by (job, instance) (rate(reprise_requests_total{outcome=~"semantic|miss"}[10m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no time to embed {{ $value | humanizePercentage }} of new questions. Add cores or replicas."

      - alert: RepriseHitRateHalved
        expr: |
          (sum by (job) (rate(reprise_requests_total{outcome=~"exact|semantic|collapsed|approved"}[30m]))
            / sum by (job) (rate(reprise_requests_total{outcome!~"failed|rejected|local"}[30m])))
          / (sum by (job) (rate(reprise_requests_total{outcome=~"exact|semantic|collapsed|approved"}[1d]))
            / sum by (job) (rate(reprise_requests_total{outcome!~"failed|rejected|local"}[1d]))) < 0.5
          and sum by (job) (rate(reprise_requests_total[30m])) > 0.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The hit rate is under half of the last day's. A prompt may have gained a part that keeps changing.

      - alert: RepriseSlowHits
        expr: histogram_quantile(0.9, sum by (job, instance, le) (rate(reprise_request_duration_seconds_bucket{outcome="exact"}[5m]))) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A tenth of the exact hits on {{ $labels.instance }} take over 50 ms."

      - alert: RepriseCostsMoreThanItSaves
        expr: |
          sum by (job) (increase(reprise_overhead_dollars_total{cause!="write_premium"}[6h]))
            - sum by (job) (increase(reprise_dollars_saved_total[6h])) > 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: In the last six hours, embeddings, the judge and summaries cost over a dollar more than hits saved.

      - alert: RepriseCacheFull
        expr: sum by (job) (rate(reprise_evictions_total[30m])) > 0
        for: 2h
        labels: {severity: info}
        annotations:
          summary: Answers are evicted before they expire. A larger REPRISE_MAX_SIZE would keep them.
