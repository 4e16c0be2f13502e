package server

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/reprise-proxy/reprise/internal/breaker"
	"github.com/reprise-proxy/reprise/llm/formats"
	"github.com/reprise-proxy/reprise/session"
)

const (
	sessionCheckInterval = time.Second
	sessionCheckTimeout  = 5 * time.Second
)

func (s *Server) openSessions() (err error) {
	cfg := s.Config
	s.Sessions, err = session.Open(session.Options{
		URL:     cmp.Or(string(cfg.SessionDB), "sqlite:"+filepath.Join(cfg.DataDir, "sessions.db")),
		Formats: formats.All, Key: cfg.EncryptionKey.Key, Mask: cfg.SessionMask, Retention: cfg.SessionRetention,
		HitTimeout: cfg.StoreTimeout, MaxBytes: int64(cfg.MaxSize), TenantShare: float64(cfg.TenantShare),
		Now: s.opts.Now, Logger: s.opts.Logger,
	})
	if err != nil {
		return fmt.Errorf("REPRISE_SESSION_DB: %w", err)
	}
	s.onClose(s.Sessions.Close)
	s.Metrics.WatchResponses(func() (ids, bytes int64) {
		usage := s.Sessions.Responses.Size(context.Background())
		return usage.IDs, usage.Bytes
	})

	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	s.sessionHealth, s.responsesHealth = newHealthWatch(s.Sessions.Health), newHealthWatch(s.Sessions.Responses.Health)
	watching.Go(func() { s.sessionHealth.run(ctx) })
	watching.Go(func() { s.responsesHealth.run(ctx) })
	if store, shared := s.Cache.Store().(announcer); shared {
		s.replicas = &replicaWatch{store: store, sessions: s.Sessions, config: cfg}
		watching.Go(func() { s.replicas.run(ctx) })
	}
	s.onClose(func() error { cancel(); watching.Wait(); return nil })
	return nil
}

// healthWatch checks a database in the background, so that one that hangs does
// not make a probe or a request hang too.
type healthWatch struct {
	check   func(context.Context) error
	checked chan struct{} // closed after the first check

	mu  sync.Mutex
	err error
}

func newHealthWatch(check func(context.Context) error) *healthWatch {
	return &healthWatch{check: check, checked: make(chan struct{})}
}

func (h *healthWatch) run(ctx context.Context) {
	h.update(ctx)
	close(h.checked)
	for breaker.Sleep(ctx, sessionCheckInterval) {
		h.update(ctx)
	}
}

func (h *healthWatch) update(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, sessionCheckTimeout)
	defer cancel()
	err := h.check(ctx)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.err = err
}

func (h *healthWatch) last() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.err
}
