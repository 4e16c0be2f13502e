// Package servertest runs the whole server inside a test, on loopback, in front
// of the fake provider.
package servertest

import (
	"bytes"
	"context"
	"log/slog"
	"maps"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/config"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server"
)

// Server is a running Reprise with its provider.
type Server struct {
	*server.Server
	Provider    *fake.Provider
	ProviderURL string
	URL         string
	AdminURL    string
	// Embedder stands in for the local models.
	Embedder *Embedder

	t        testing.TB
	settings map[string]string
	skew     *atomic.Int64
	log      lockedBuffer
	stop     func()
}

// Start runs a server until the test ends. Settings are "NAME=value" without
// REPRISE_. Deadlines are long, so that a slow machine causes no misses.
func Start(t testing.TB, settings ...string) *Server {
	t.Helper()
	provider := fake.New()
	upstream := httptest.NewServer(provider)
	t.Cleanup(upstream.Close)
	first := &Server{Provider: provider, ProviderURL: upstream.URL, t: t, skew: new(atomic.Int64), settings: map[string]string{
		"REPRISE_UPSTREAM_URL": upstream.URL + "/v1", "REPRISE_STORE_TIMEOUT": "20s", "REPRISE_EMBEDDER_TIMEOUT": "20s",
	}}
	return first.Replica(settings...)
}

// Replica starts another server with the same provider, clock and settings,
// but a data folder of its own.
func (s *Server) Replica(settings ...string) *Server {
	s.t.Helper()
	return s.start(append([]string{"DATA_DIR=" + s.t.TempDir()}, settings...))
}

// Restart stops the server and starts another on its data folder.
func (s *Server) Restart(settings ...string) *Server {
	s.t.Helper()
	s.stop()
	return s.start(settings)
}

func (s *Server) start(settings []string) *Server {
	s.t.Helper()
	next := &Server{
		Provider: s.Provider, ProviderURL: s.ProviderURL, Embedder: new(Embedder),
		t: s.t, skew: s.skew, settings: maps.Clone(s.settings),
	}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		next.settings[config.Prefix+name] = value
	}
	cfg, err := config.Parse(next.settings)
	require.NoError(s.t, err)
	opts := server.Options{Version: "test", Logger: slog.New(slog.NewTextHandler(&next.log, nil)), Now: next.Now}
	if cfg.LocalEmbedder() {
		opts.Embedder = &server.Embedder{Embedder: next.Embedder, Models: []string{embedderModel}}
	} else if cfg.ModelDir == "" {
		cfg.ModelDir = s.t.TempDir() // so that a test does not depend on the models that this machine has
	}
	next.Server, err = server.New(cfg, opts)
	require.NoError(s.t, err)
	clients, admin := httptest.NewServer(next.Proxy), httptest.NewServer(next.AdminHandler())
	next.URL, next.AdminURL = clients.URL, admin.URL
	next.stop = sync.OnceFunc(func() {
		clients.CloseClientConnections()
		clients.Close()
		admin.Close()
		require.NoError(s.t, next.Close())
	})
	s.t.Cleanup(next.stop)
	<-next.Ready()
	return next
}

// Now is the server's clock.
func (s *Server) Now() time.Time { return time.Now().Add(time.Duration(s.skew.Load())) }

// Advance moves the server's clock forward.
func (s *Server) Advance(d time.Duration) { s.skew.Add(int64(d)) }

// AwaitStoredResponses has the stored responses measured until there are n of
// them. One that is written during a measurement counts twice until the next.
func (s *Server) AwaitStoredResponses(n int64) {
	s.t.Helper()
	require.Eventually(s.t, func() bool {
		s.Advance(time.Minute)
		return s.Sessions.Responses.Size(s.t.Context()).IDs == n
	}, 20*time.Second, 10*time.Millisecond)
}

// Settle waits until the server has recorded every request, which it does
// only after the client has its reply.
func (s *Server) Settle() {
	s.t.Helper()
	require.Eventually(s.t, func() bool { return s.Gauge("reprise_requests_in_flight") == 0 }, 20*time.Second, time.Millisecond)
}

// Log returns what the server has logged.
func (s *Server) Log() string {
	s.Settle()
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	return s.log.String()
}

// Metric settles, and then reads a series as Gauge does.
func (s *Server) Metric(name string, labels ...string) float64 {
	s.t.Helper()
	s.Settle()
	return s.Gauge(name, labels...)
}

// Gauge sums the series of that name that have all the "label=value" pairs. For
// a histogram it sums the counts. The test fails if there is no such name.
func (s *Server) Gauge(name string, labels ...string) float64 {
	s.t.Helper()
	families, err := s.Metrics.Registry.Gather()
	require.NoError(s.t, err)
	for _, family := range families {
		if family.GetName() != name {
			continue
		}
		sum := 0.0
		for _, series := range family.GetMetric() {
			matched := 0
			for _, pair := range series.GetLabel() {
				if slices.Contains(labels, pair.GetName()+"="+pair.GetValue()) {
					matched++
				}
			}
			if matched == len(labels) {
				sum += series.GetCounter().GetValue() + series.GetGauge().GetValue() + float64(series.GetHistogram().GetSampleCount())
			}
		}
		return sum
	}
	require.Failf(s.t, "no such series", name)
	return 0
}

type lockedBuffer struct {
	mu sync.Mutex
	bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.Buffer.Write(p)
}

const embedderModel = "bag-of-words"

// Embedder puts texts that share words near each other.
type Embedder struct {
	// Calls counts the texts that it was asked for.
	Calls atomic.Int64
	// Fault, if set, runs first, and its error is returned.
	Fault atomic.Pointer[func(context.Context) error]
}

// Embed implements cache.Embedder.
func (e *Embedder) Embed(ctx context.Context, text string) (cache.Vector, error) {
	e.Calls.Add(1)
	if fault := e.Fault.Load(); fault != nil {
		if err := (*fault)(ctx); err != nil {
			return cache.Vector{}, err
		}
	}
	return cache.Vector{Model: embedderModel, Values: fake.Vector(text, 384)}, nil
}
