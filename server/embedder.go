package server

import (
	"context"
	"log/slog"
	"os"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/embed"
	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/config"
)

// Embedder is an embedder with the names of its models.
type Embedder struct {
	cache.Embedder
	Models []string

	local *embed.Local // nil for a remote one
}

// NewEmbedder returns the embedder that the settings name, for a process that
// has no clients. Local models load in the background; see Wait.
func NewEmbedder(cfg *config.Config) *Embedder { return newEmbedder(cfg, nil, false, nil) }

func newEmbedder(cfg *config.Config, logger *slog.Logger, serving bool, onUsage func(tokens int)) *Embedder {
	if !cfg.LocalEmbedder() {
		return &Embedder{Models: []string{cfg.Embedder}, Embedder: embed.NewRemote(embed.RemoteOptions{
			URL: cfg.EmbedderURL.String(), Model: cfg.Embedder, APIKey: cfg.EmbedderKey, OnUsage: onUsage,
		})}
	}
	opts := LocalModels(cfg)
	opts.Logger, opts.Serving = logger, serving
	local := embed.NewLocal(opts)
	e := &Embedder{Embedder: local, local: local, Models: []string{embed.English}}
	if !opts.EnglishOnly {
		e.Models = append(e.Models, embed.Multilingual)
	}
	return e
}

// LocalModels says which local models the settings need, and where they go.
func LocalModels(cfg *config.Config) embed.LocalOptions {
	return embed.LocalOptions{
		ModelDir: cfg.ModelDir, EnglishOnly: cfg.Embedder == config.EmbedderLocalEnglish,
		IsEnglish: match.IsEnglish, Progress: os.Stderr,
	}
}

// Wait returns once each model that is needed has loaded or failed.
func (e *Embedder) Wait(ctx context.Context) error {
	if e.local == nil {
		return nil
	}
	return e.local.Wait(ctx)
}

// Health says which local model is still loading, or has failed.
func (e *Embedder) Health() error {
	if e.local == nil {
		return nil
	}
	return e.local.Health()
}

// Close frees the models.
func (e *Embedder) Close() {
	if e.local != nil {
		e.local.Close()
	}
}
