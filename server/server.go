// Package server builds a server from its settings.
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/reprise-proxy/reprise/admin"
	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/local"
	"github.com/reprise-proxy/reprise/config"
	"github.com/reprise-proxy/reprise/llm/models"
	"github.com/reprise-proxy/reprise/metrics"
	"github.com/reprise-proxy/reprise/prompt/prefix"
	"github.com/reprise-proxy/reprise/proxy"
	"github.com/reprise-proxy/reprise/session"
	"github.com/reprise-proxy/reprise/tenant"
)

// Options are what a server takes from its caller. Each may be left zero.
type Options struct {
	Version string
	Logger  *slog.Logger
	// Transport replaces the connection to the providers.
	Transport http.RoundTripper
	// Embedder replaces the one that the settings name. The Server closes it.
	Embedder *Embedder
	// Observe is told of each finished request.
	Observe func(*proxy.Report)
	Now     func() time.Time
}

// Server is a server that is not yet listening.
type Server struct {
	Config  *config.Config
	Models  models.Catalog
	Metrics *metrics.Metrics
	Cache   *cache.Cache
	Proxy   *proxy.Proxy
	Admin   *admin.Server

	Sessions *session.Store
	// responsesHealth is apart, so that turns that keep the database busy bar no hit.
	sessionHealth, responsesHealth *healthWatch
	// replicas is nil unless the store can be shared.
	replicas *replicaWatch

	opts       Options
	embedder   *Embedder
	localStore *local.Store // nil with Redis
	ready      chan struct{}
	recording  *proxy.Recording // nil unless asked for
	closers    []func() error
}

// New returns at once, while models load and the index fills. It fails for
// wrong settings, but not for a dependency that is down.
func New(cfg *config.Config, opts Options) (*Server, error) {
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	if opts.Now == nil {
		opts.Now = time.Now
	}
	s := &Server{Config: cfg, opts: opts, ready: make(chan struct{})}
	if err := s.open(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// NewPrivate returns a server for a caller that plays both its clients and its
// provider, and keeps its clock.
func NewPrivate(cfg *config.Config, provider http.RoundTripper, now func() time.Time, observe func(*proxy.Report)) (*Server, error) {
	return New(cfg, Options{Transport: provider, Now: now, Observe: observe})
}

// Clients returns the handler of the client port.
func (s *Server) Clients() *proxy.Proxy { return s.Proxy }

func (s *Server) open() (err error) {
	if s.Models, err = LoadModels(s.Config); err != nil {
		return err
	}
	if err := s.openMetrics(); err != nil {
		return err
	}
	if err := s.openCache(); err != nil {
		return err
	}
	if err := s.openSessions(); err != nil {
		return err
	}
	if err := s.openRecording(); err != nil {
		return err
	}
	if err := s.openProxy(); err != nil {
		return err
	}
	s.Metrics.Watch(s.state)

	ctx, cancel := context.WithCancel(context.Background())
	s.onClose(func() error { cancel(); return nil })
	go s.awaitDependencies(ctx)
	return nil
}

func (s *Server) proxyOptions() proxy.Options {
	cfg := s.Config
	transport := s.opts.Transport
	if transport == nil {
		own := proxy.NewTransport(cfg.HeaderTimeout)
		s.onClose(func() error { own.CloseIdleConnections(); return nil })
		transport = own
	}
	return proxy.Options{
		Upstream:  s.upstream(cfg.UpstreamURL, config.CurrentKey(cfg.UpstreamKey, cfg.UpstreamKeyFile), true),
		Anthropic: s.upstream(cfg.AnthropicURL, config.CurrentKey(cfg.AnthropicKey, cfg.AnthropicKeyFile), cfg.AnthropicURL.String() == cfg.UpstreamURL.String()),
		Transport: transport,
		Callers:   tenant.NewDirectory(cfg.ClientKeys, cfg.IgnoreHeaders),

		Cache: s.Cache, CollapseWait: cfg.CollapseWait, StaleIfError: cfg.StaleIfError,

		Sessions: s.Sessions, SessionHealth: s.responsesHealth.last,
		Budget: cfg.Budget(), Models: s.Models, SummaryModel: cfg.SummaryModel,

		MaxBody: int64(cfg.MaxBody), MaxAnswer: int64(cfg.MaxAnswer), MaxBuffered: int64(cfg.MaxBuffered),
		IdleTimeout: cfg.IdleTimeout,

		Metrics: s.Metrics, Recording: s.recording, Logger: s.opts.Logger, Observe: s.opts.Observe, Now: s.opts.Now,
	}
}

// upstream describes a provider. REPRISE_PROFILE speaks of the main one, and
// of another only if its URL says nothing.
func (s *Server) upstream(base config.URL, key func() string, isMain bool) *proxy.Upstream {
	u := proxy.NewUpstream(base.URL)
	// An upstream that was not named is asked for usage until it refuses.
	u.Key, u.AskUsage = key, true
	profile := prefix.Detect(base.URL)
	if named, err := prefix.ParseProfile(s.Config.Profile); err == nil && (isMain || profile == prefix.Generic) {
		profile, u.AskUsage = named, named.AllowsStreamUsage()
	}
	if s.Config.Reorder == "on" {
		u.Planner = prefix.NewPlanner(prefix.Options{Profile: profile, BehindHistory: s.Config.VolatileBehindHistory, Now: s.opts.Now})
	}
	return u
}

func (s *Server) onClose(closer func() error) { s.closers = append(s.closers, closer) }

// Close releases the stores and the models. Requests must have finished.
func (s *Server) Close() error {
	var errs []error
	for _, closer := range slices.Backward(s.closers) {
		errs = append(errs, closer())
	}
	s.closers = nil
	return errors.Join(errs...)
}
