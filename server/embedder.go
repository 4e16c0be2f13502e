package server

import (
	"context"
	"log/slog"
	"os"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/embed"
	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/cache/match/readings"
	"github.com/reprise-proxy/reprise/cache/match/verifier"
	"github.com/reprise-proxy/reprise/config"
)

// Embedder is an embedder with the names of its models.
type Embedder struct {
	cache.Embedder
	Models []string

	// local runs the built-in models, and readings keeps what the verifier needs
	// of their output. Beside a remote embedder, both are nil unless a model is on disk.
	local    *embed.Local
	readings *readings.Table
	remote   bool
}

// NewEmbedder returns the embedder that the settings name, for a process that
// has no clients. Local models load in the background; see Wait.
func NewEmbedder(cfg *config.Config) *Embedder { return newEmbedder(cfg, nil, false, nil) }

func newEmbedder(cfg *config.Config, logger *slog.Logger, serving bool, onUsage func(tokens int)) *Embedder {
	opts := LocalModels(cfg)
	opts.Logger, opts.Serving = logger, serving
	if !cfg.LocalEmbedder() {
		e := &Embedder{remote: true, Models: []string{cfg.Embedder}, Embedder: embed.NewRemote(embed.RemoteOptions{
			URL: cfg.EmbedderURL.String(), Model: cfg.Embedder, APIKey: cfg.EmbedderKey, OnUsage: onUsage,
		})}
		// The verifier judges a remote embedder's neighbours too, but nothing is downloaded for that.
		if opts.EnglishOnly = !embed.OnDisk(opts); embed.OnDisk(opts) {
			e.local = embed.NewLocal(opts)
			e.readings = readings.New(e.local)
		}
		return e
	}
	local := embed.NewLocal(opts)
	table := readings.New(local)
	e := &Embedder{Embedder: table, local: local, readings: table, Models: []string{embed.English}}
	if !opts.EnglishOnly {
		e.Models = append(e.Models, embed.Multilingual)
	}
	return e
}

// Read implements cache.Reader.
func (e *Embedder) Read(ctx context.Context, text string) (*verifier.Reading, error) {
	if e.readings == nil {
		return nil, nil
	}
	return e.readings.Read(ctx, text)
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
	if err := e.local.Wait(ctx); !e.remote {
		return err
	}
	return ctx.Err()
}

// Health says which local model is still loading, or has failed.
func (e *Embedder) Health() error {
	if e.local == nil || e.remote {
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
