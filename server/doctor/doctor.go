// Package doctor checks an installation, and says how to fix what is wrong.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reprise-proxy/reprise/admin"
	"github.com/reprise-proxy/reprise/config"
	"github.com/reprise-proxy/reprise/server"
)

// timeout bounds the wait for the server, and then for the other checks.
const timeout = 10 * time.Second

// Status is how a check came out.
type Status string

// The statuses. A warning does not fail the report.
const (
	OK      Status = "ok"
	Warning Status = "warn"
	Failed  Status = "fail"
)

// Check is one finding.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitzero"`
}

// Report holds every check.
type Report struct {
	Healthy bool    `json:"healthy"`
	Checks  []Check `json:"checks"`
}

// WriteText prints a line for each check, and its fix.
func (r Report) WriteText(w io.Writer) error {
	const indent = "\n                "
	var text strings.Builder
	for _, c := range r.Checks {
		fmt.Fprintf(&text, "%-5s %-9s %s", c.Status, c.Name, strings.ReplaceAll(c.Detail, "\n", indent))
		if c.Fix != "" {
			text.WriteString(indent + "Fix: " + c.Fix)
		}
		text.WriteByte('\n')
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func verdict(name string, err error, detail, fix string) Check {
	if err != nil {
		return Check{name, Failed, err.Error(), fix}
	}
	return Check{Name: name, Status: OK, Detail: detail}
}

type examination struct {
	cfg *config.Config
	// running says that something listens on the admin port, and health is its
	// own view of its dependencies, if it gave one.
	running bool
	health  map[string]string
}

// Examine takes the result of loading the settings.
func Examine(ctx context.Context, cfg *config.Config, loadErr error) Report {
	if loadErr == nil {
		loadErr = checkFiles(cfg)
	}
	checks := []Check{verdict("settings", loadErr, "valid", "Correct the settings named; config.example.env describes each. The other checks need them.")}
	if loadErr == nil {
		e := &examination{cfg: cfg}
		checks = append(checks, e.server(ctx))
		checks = append(checks, e.dependencies(ctx)...)
	}
	return Report{!slices.ContainsFunc(checks, func(c Check) bool { return c.Status == Failed }), checks}
}

func checkFiles(cfg *config.Config) error {
	_, pricesErr := server.LoadModels(cfg)
	_, tlsErr := server.LoadTLS(cfg)
	return errors.Join(pricesErr, tlsErr)
}

func (e *examination) server(ctx context.Context) Check {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	client, err := admin.NewClient(e.cfg)
	if err != nil {
		return verdict("server", err, "", "Point REPRISE_TLS_CERT at the server's certificate.")
	}
	stats, err := client.Stats(ctx)
	e.running, e.health = !errors.Is(err, admin.ErrNoServer), stats.Health
	switch {
	case !e.running:
		if err := errors.Join(canListen(e.cfg.Listen), canListen(e.cfg.AdminListen)); err != nil {
			return verdict("server", err, "", "Stop what uses the port, or change REPRISE_LISTEN or REPRISE_ADMIN_LISTEN.")
		}
	case err == nil:
		return Check{Name: "server", Status: OK, Detail: fmt.Sprintf("version %s, with its console at %s", stats.Version, client.URL)}
	}
	if e.cfg.AdminToken == "" && !e.cfg.AdminListen.Loopback() {
		return Check{"server", Warning, "the console and the admin API are disabled off loopback", "Set REPRISE_ADMIN_TOKEN."}
	}
	if !e.running {
		return Check{Name: "server", Status: OK, Detail: "not running, and its ports are free"}
	}
	return verdict("server", err, "", "Give this command the server's own settings, or change REPRISE_ADMIN_LISTEN if another program has the port.")
}

func canListen(address config.Address) error {
	listener, err := net.Listen("tcp", string(address))
	if err != nil {
		return err
	}
	return listener.Close()
}

func (e *examination) dependencies(ctx context.Context) []Check {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cfg := e.cfg
	all := []func() Check{func() Check { return provider(ctx, "provider", "UPSTREAM", cfg.UpstreamURL, bearer(cfg.UpstreamKey)) }}
	// Anthropic's own address is only a default, which the operator may never use.
	if cfg.AnthropicURL.String() != cfg.UpstreamURL.String() && (cfg.AnthropicKey != "" || cfg.AnthropicURL.URL.Host != "api.anthropic.com") {
		all = append(all, func() Check {
			return provider(ctx, "anthropic", "ANTHROPIC", cfg.AnthropicURL, anthropicKey(cfg.AnthropicKey))
		})
	}
	if cfg.JudgeModel != "" {
		all = append(all, func() Check { return provider(ctx, "judge", "JUDGE", cfg.JudgeURL, bearer(cfg.JudgeKey)) })
	}
	all = append(all, func() Check { return e.store(ctx) }, func() Check { return e.sessions(ctx) })
	if cfg.RedisURL != "" {
		all = append(all, e.replicas)
	}
	if !cfg.SimilarityThreshold.Off {
		all = append(all, func() Check { return e.index(ctx) }, func() Check { return e.model(ctx) })
	}
	checks := make([]Check, len(all))
	var running sync.WaitGroup
	for i, check := range all {
		running.Go(func() { checks[i] = check() })
	}
	running.Wait()
	return checks
}
