package main

import (
	"errors"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/reprise-proxy/reprise/internal/app"
	"github.com/reprise-proxy/reprise/internal/config"
)

func serve(cmd *cobra.Command, _ []string) error {
	cfg, err := loadConfig(cmd)
	if err != nil {
		return err
	}
	log := newLogWriter(cmd.ErrOrStderr())
	defer log.Close()
	server, err := app.New(cfg, app.Options{Version: version, Logger: newLogger(cfg, log)})
	if err != nil {
		return err
	}
	return errors.Join(server.Serve(cmd.Context()), server.Close())
}

func newLogger(cfg *config.Config, out io.Writer) *slog.Logger {
	opts := &slog.HandlerOptions{Level: cfg.LogLevel}
	if cfg.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(out, opts))
	}
	return slog.New(slog.NewTextHandler(out, opts))
}
