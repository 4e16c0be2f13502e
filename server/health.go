package server

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/http"

	"github.com/reprise-proxy/reprise/metrics"
)

// Ready is closed once each store and embedder has opened or failed.
func (s *Server) Ready() <-chan struct{} { return s.ready }

func (s *Server) awaitDependencies(ctx context.Context) {
	defer close(s.ready)
	if s.embedder != nil {
		_ = s.embedder.Wait(ctx) // Health shows a failure
	}
	<-s.sessionHealth.checked
	select {
	case <-s.Cache.Ready():
	case <-ctx.Done():
	}
}

// Health returns each dependency's trouble by name, nil if it has none.
func (s *Server) Health() map[string]error {
	health := s.Cache.Health()
	health[metrics.SessionStore] = s.sessionHealth.last()
	if s.replicas != nil {
		health["replicas"] = s.replicas.health()
	}
	health["provider"], health["ledger"] = s.Proxy.ProviderHealth(), s.Metrics.Ledger.Daily.Health()
	if s.recording != nil {
		health["recording"] = s.recording.Health()
	}
	if s.embedder != nil {
		if err := s.embedder.Health(); err != nil {
			health["embedder"] = err
		}
	}
	if s.localStore != nil {
		if err := s.localStore.Damage(); err != nil {
			health["cache_file"] = err
		}
	}
	return health
}

type readiness struct {
	Status   string            `json:"status"`
	Degraded map[string]string `json:"degraded,omitempty"`
}

// serveReady stays 200 while a dependency is down, since requests still get
// their answers and taking the replica out of service would fail them.
func (s *Server) serveReady(w http.ResponseWriter, _ *http.Request) {
	body, status := readiness{Status: "ready", Degraded: map[string]string{}}, http.StatusOK
	for name, err := range s.Health() {
		if err != nil {
			body.Status, body.Degraded[name] = "degraded", err.Error()
		}
	}
	select {
	case <-s.ready:
	default:
		body.Status, status = "starting", http.StatusServiceUnavailable
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // the prober has gone
}

// AdminHandler serves the admin port.
func (s *Server) AdminHandler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", s.Metrics.Handler())
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", s.serveReady)
	mux.Handle("/", s.Admin)
	return mux
}
