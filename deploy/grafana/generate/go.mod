module github.com/reprise-proxy/reprise/deploy/grafana/generate

go 1.27.3

require github.com/grafana/grafana-foundation-sdk/go v0.0.22
