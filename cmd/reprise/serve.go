package main

import (
	"errors"
	"io"
	"log/slog"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/reprise-proxy/reprise/config"
	"github.com/reprise-proxy/reprise/server"
)

func serve(cmd *cobra.Command, _ []string) error {
	cfg, err := loadConfig(cmd)
	if err != nil {
		return err
	}
	// The collector runs each time the heap has doubled, which for a small heap is
	// ten times a second under load. These pages count as heap, and are never touched.
	defer runtime.KeepAlive(make([]byte, 32<<20))
	log := newLogWriter(cmd.ErrOrStderr())
	defer log.Close()
	running, err := server.New(cfg, server.Options{Version: version, Logger: newLogger(cfg, log)})
	if err != nil {
		return err
	}
	return errors.Join(running.Serve(cmd.Context()), running.Close())
}

func newLogger(cfg *config.Config, out io.Writer) *slog.Logger {
	opts := &slog.HandlerOptions{Level: cfg.LogLevel}
	if cfg.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(out, opts))
	}
	return slog.New(slog.NewTextHandler(out, opts))
}
