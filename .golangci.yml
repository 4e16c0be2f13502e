version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - misspell
    - nilerr
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    # Imports point down the layout in docs/development.md: each folder is denied
    # those above it.
    depguard:
      rules:
        server:
          files: ["${base-path}/server/**", "!$test"]
          deny: [&cmd {pkg: github.com/reprise-proxy/reprise/cmd}, &bench {pkg: github.com/reprise-proxy/reprise/bench}]
        admin:
          files: ["${base-path}/admin/**", "${base-path}/eval/**", "!$test"]
          deny: [*cmd, *bench, &server {pkg: github.com/reprise-proxy/reprise/server}]
        config:
          files: ["${base-path}/config/**", "!$test"]
          deny: [*cmd, *bench, *server, &admin {pkg: github.com/reprise-proxy/reprise/admin}, &eval {pkg: github.com/reprise-proxy/reprise/eval}]
        proxy:
          files: ["${base-path}/proxy/**", "!$test"]
          deny: [*cmd, *bench, *server, *admin, *eval, &config {pkg: github.com/reprise-proxy/reprise/config}]
        tenant:
          files: ["${base-path}/tenant/**", "!$test"]
          deny: [*cmd, *bench, *server, *admin, *eval, *config, &proxy {pkg: github.com/reprise-proxy/reprise/proxy}]
        session:
          files: ["${base-path}/session/**", "!$test"]
          deny: [*cmd, *bench, *server, *admin, *eval, *config, *proxy, &tenant {pkg: github.com/reprise-proxy/reprise/tenant}]
        cache:
          files: ["${base-path}/cache/**", "!$test"]
          deny: [*cmd, *bench, *server, *admin, *eval, *config, *proxy, *tenant, &session {pkg: github.com/reprise-proxy/reprise/session}]
        prompt:
          files: ["${base-path}/prompt/**", "!$test"]
          deny: [*cmd, *bench, *server, *admin, *eval, *config, *proxy, *tenant, *session, &cache {pkg: github.com/reprise-proxy/reprise/cache}]
        llm:
          files: ["${base-path}/llm/**", "!$test"]
          deny: [*cmd, *bench, *server, *admin, *eval, *config, *proxy, *tenant, *session, *cache, &prompt {pkg: github.com/reprise-proxy/reprise/prompt}]
        metrics:
          files: ["${base-path}/metrics/**", "!$test"]
          deny: [*cmd, *bench, *server, *admin, *eval, *config, *proxy, *tenant, *session, *cache, *prompt, &llm {pkg: github.com/reprise-proxy/reprise/llm}]
        internal:
          files: ["${base-path}/internal/**", "!$test"]
          deny: [*cmd, *bench, *server, *admin, *eval, *config, *proxy, *tenant, *session, *cache, *prompt, *llm, &metrics {pkg: github.com/reprise-proxy/reprise/metrics}]
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
