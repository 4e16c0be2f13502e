package main

import (
	"errors"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/reprise-proxy/reprise/config"
	"github.com/reprise-proxy/reprise/server"
)

func serve(cmd *cobra.Command, _ []string) error {
	cfg, err := loadConfig(cmd)
	if err != nil {
		return err
	}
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
