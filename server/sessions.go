package server

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/reprise-proxy/reprise/proxy"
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
		Formats: proxy.Formats, Key: cfg.EncryptionKey.Key, Mask: cfg.SessionMask, Retention: cfg.SessionRetention,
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
	s.sessionHealth.checked = make(chan struct{})
	watching.Go(func() { s.sessionHealth.watch(ctx, s.Sessions) })
	if store, shared := s.Cache.Store().(announcer); shared {
		s.replicas = &replicaWatch{store: store, sessions: s.Sessions, config: cfg}
		watching.Go(func() { s.replicas.run(ctx) })
	}
	s.onClose(func() error { cancel(); watching.Wait(); return nil })
	return nil
}

// sessionHealth is checked in the background, so that a database that hangs
// does not make a probe hang too.
type sessionHealth struct {
	checked chan struct{} // closed after the first check

	mu  sync.Mutex
	err error
}

func (h *sessionHealth) watch(ctx context.Context, store *session.Store) {
	h.check(ctx, store)
	close(h.checked)
	for {
		select {
		case <-time.After(sessionCheckInterval):
			h.check(ctx, store)
		case <-ctx.Done():
			return
		}
	}
}

func (h *sessionHealth) check(ctx context.Context, store *session.Store) {
	ctx, cancel := context.WithTimeout(ctx, sessionCheckTimeout)
	defer cancel()
	err := store.Health(ctx)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.err = err
}

func (h *sessionHealth) last() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.err
}
