package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/reprise-proxy/reprise/config"
)

const (
	readHeaderTimeout = 30 * time.Second
	// keepAliveTimeout outlasts the clients' own, so that they close first.
	keepAliveTimeout = 15 * time.Minute
)

// Serve listens until ctx ends, and then lets open requests finish.
func (s *Server) Serve(ctx context.Context) error {
	handler, stopTraces, err := s.tracedProxy(ctx)
	if err != nil {
		return err
	}
	defer stopTraces()

	failed := make(chan error, 2)
	clients, clientURL, err := s.listen("REPRISE_LISTEN", s.Config.Listen, handler, failed)
	if err != nil {
		return err
	}
	defer clients.Close()
	admin, adminURL, err := s.listen("REPRISE_ADMIN_LISTEN", s.Config.AdminListen, s.AdminHandler(), failed)
	if err != nil {
		return err
	}
	defer admin.Close()

	log := s.opts.Logger
	log.Info("listening", "version", s.opts.Version, "base_url", clientURL+"/v1", "admin", adminURL, "upstream", s.Config.UpstreamURL.String())
	for ready := s.ready; ctx.Err() == nil; ready = nil {
		select {
		case <-ready:
			log.Info("ready")
		case err := <-failed:
			return err
		case <-ctx.Done():
		}
	}

	log.Info("shutting down once open requests have finished", "limit", s.Config.ShutdownTimeout)
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.Config.ShutdownTimeout)
	defer cancel()
	if err := clients.Shutdown(drain); errors.Is(err, context.DeadlineExceeded) {
		log.Warn("cutting the requests that are still open")
	}
	return nil
}

// listen sets no limit on a whole request or reply, which would cut streams.
func (s *Server) listen(setting string, address config.Address, handler http.Handler, failed chan<- error) (*http.Server, string, error) {
	secure, err := LoadTLS(s.Config)
	if err != nil {
		return nil, "", err
	}
	server := &http.Server{
		Handler: handler, TLSConfig: secure, ReadHeaderTimeout: readHeaderTimeout, IdleTimeout: keepAliveTimeout,
		ErrorLog: slog.NewLogLogger(s.opts.Logger.Handler(), slog.LevelWarn),
	}
	scheme, serve := "http", server.Serve
	if secure != nil {
		scheme, serve = "https", func(l net.Listener) error { return server.ServeTLS(l, "", "") }
	}
	listener, err := net.Listen("tcp", string(address))
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", setting, err)
	}
	go func() { failed <- serve(listener) }()
	return server, scheme + "://" + listener.Addr().String(), nil
}

// LoadTLS returns nil if the listeners speak plain HTTP.
func LoadTLS(cfg *config.Config) (*tls.Config, error) {
	if cfg.TLSCert == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(cfg.TLSCert, cfg.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("REPRISE_TLS_CERT and REPRISE_TLS_KEY: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}}, nil
}
