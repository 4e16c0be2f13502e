package app

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/http"

	"github.com/reprise-proxy/reprise/metrics"
)

// Ready is closed once each store and embedder has opened or failed.
func (a *App) Ready() <-chan struct{} { return a.ready }

func (a *App) awaitDependencies(ctx context.Context) {
	defer close(a.ready)
	if a.embedder != nil {
		_ = a.embedder.Wait(ctx) // Health shows a failure
	}
	<-a.sessionHealth.checked
	select {
	case <-a.Cache.Ready():
	case <-ctx.Done():
	}
}

// Health returns each dependency's trouble by name, nil if it has none.
func (a *App) Health() map[string]error {
	health := a.Cache.Health()
	health[metrics.SessionStore] = a.sessionHealth.last()
	if a.embedder != nil {
		if err := a.embedder.Health(); err != nil {
			health["embedder"] = err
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
func (a *App) serveReady(w http.ResponseWriter, _ *http.Request) {
	body, status := readiness{Status: "ready", Degraded: map[string]string{}}, http.StatusOK
	for name, err := range a.Health() {
		if err != nil {
			body.Status, body.Degraded[name] = "degraded", err.Error()
		}
	}
	select {
	case <-a.ready:
	default:
		body.Status, status = "starting", http.StatusServiceUnavailable
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // the prober has gone
}

// AdminHandler serves the admin port.
func (a *App) AdminHandler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", a.Metrics.Handler())
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", a.serveReady)
	mux.Handle("/", a.Admin)
	return mux
}
