// Package app builds a server from its settings.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/reprise-proxy/reprise/admin"
	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/internal/config"
	"github.com/reprise-proxy/reprise/metrics"
	"github.com/reprise-proxy/reprise/prompt/prefix"
	"github.com/reprise-proxy/reprise/proxy"
	"github.com/reprise-proxy/reprise/session"
)

// Options are what a server takes from its caller. Each may be left zero.
type Options struct {
	Version string
	Logger  *slog.Logger
	// Transport replaces the connection to the providers.
	Transport http.RoundTripper
	// Embedder replaces the one that the settings name. The App closes it.
	Embedder *Embedder
	// Observe is told of each finished request.
	Observe func(*proxy.Report)
	Now     func() time.Time
}

// App is a server that is not yet listening.
type App struct {
	Config  *config.Config
	Prices  metrics.Prices
	Metrics *metrics.Metrics
	Cache   *cache.Cache
	Proxy   *proxy.Proxy
	Admin   *admin.Server

	Sessions      *session.Store
	sessionHealth sessionHealth

	opts     Options
	embedder *Embedder
	clients  traffic
	ready    chan struct{}
	closers  []func() error
}

// New returns at once, while models load and the index fills. It fails for
// wrong settings, but not for a dependency that is down.
func New(cfg *config.Config, opts Options) (*App, error) {
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	if opts.Now == nil {
		opts.Now = time.Now
	}
	a := &App{Config: cfg, opts: opts, ready: make(chan struct{})}
	if err := a.open(); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

func (a *App) open() (err error) {
	if a.Prices, err = LoadPrices(a.Config); err != nil {
		return err
	}
	a.Metrics = metrics.New(a.Prices)
	if err := a.openCache(); err != nil {
		return err
	}
	if err := a.openSessions(); err != nil {
		return err
	}
	a.openProxy()
	a.Metrics.Watch(a.Cache, a.Health, a.opts.Version)

	ctx, cancel := context.WithCancel(context.Background())
	a.onClose(func() error { cancel(); return nil })
	go a.awaitDependencies(ctx)
	return nil
}

// LoadPrices returns the built-in prices with the operator's on top.
func LoadPrices(cfg *config.Config) (metrics.Prices, error) {
	prices := metrics.BuiltInPrices()
	if cfg.PricesFile == "" {
		return prices, nil
	}
	file, err := os.Open(cfg.PricesFile)
	if err == nil {
		defer file.Close()
		err = prices.Override(file)
	}
	if err != nil {
		return nil, fmt.Errorf("REPRISE_PRICES_FILE: %w", err)
	}
	return prices, nil
}

func (a *App) proxyOptions() proxy.Options {
	cfg := a.Config
	transport := a.opts.Transport
	if transport == nil {
		own := proxy.NewTransport(cfg.HeaderTimeout)
		a.onClose(func() error { own.CloseIdleConnections(); return nil })
		transport = own
	}
	return proxy.Options{
		Upstream:   a.upstream(cfg.UpstreamURL, cfg.UpstreamKey, true),
		Anthropic:  a.upstream(cfg.AnthropicURL, cfg.AnthropicKey, cfg.AnthropicURL.String() == cfg.UpstreamURL.String()),
		Transport:  transport,
		ClientKeys: cfg.ClientKeys,

		Cache: a.Cache, Shadow: cfg.Mode == "shadow", CollapseWait: cfg.CollapseWait, StaleIfError: cfg.StaleIfError,

		Sessions: a.Sessions, SessionHealth: a.sessionHealth.last,
		Budget: cfg.Budget(), Prices: a.Prices, SummaryModel: cfg.SummaryModel,

		MaxBody: int64(cfg.MaxBody), MaxAnswer: int64(cfg.MaxAnswer), MaxBuffered: int64(cfg.MaxBuffered),
		IdleTimeout: cfg.IdleTimeout,

		Metrics: a.Metrics, Logger: a.opts.Logger, Observe: a.opts.Observe, Now: a.opts.Now,
	}
}

// upstream describes a provider. REPRISE_PROFILE speaks of the main one, and
// of another only if its URL says nothing.
func (a *App) upstream(base config.URL, key string, isMain bool) *proxy.Upstream {
	u := proxy.NewUpstream(base.URL)
	// An upstream that was not named is asked for usage until it refuses.
	u.Key, u.AskUsage = key, true
	profile := prefix.Detect(base.URL)
	if named, err := prefix.ParseProfile(a.Config.Profile); err == nil && (isMain || profile == prefix.Generic) {
		profile, u.AskUsage = named, named.AllowsStreamUsage()
	}
	if a.Config.Reorder == "on" {
		u.Planner = prefix.NewPlanner(prefix.Options{Profile: profile, BehindHistory: a.Config.VolatileBehindHistory, Now: a.opts.Now})
	}
	return u
}

func (a *App) onClose(closer func() error) { a.closers = append(a.closers, closer) }

// Close releases the stores and the models. Requests must have finished.
func (a *App) Close() error {
	var errs []error
	for _, closer := range slices.Backward(a.closers) {
		errs = append(errs, closer())
	}
	a.closers = nil
	return errors.Join(errs...)
}
