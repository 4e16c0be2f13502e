package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/embed"
	"github.com/reprise-proxy/reprise/cache/local"
	"github.com/reprise-proxy/reprise/cache/qdrant"
	"github.com/reprise-proxy/reprise/cache/redis"
	"github.com/reprise-proxy/reprise/metrics"
	"github.com/reprise-proxy/reprise/server"
	"github.com/reprise-proxy/reprise/session"
)

// reported returns the trouble that a running server has with a dependency.
func (e *examination) reported(name string) error {
	if trouble := e.health[name]; trouble != "" {
		return errors.New("the server says: " + trouble)
	}
	return nil
}

func (e *examination) store(ctx context.Context) Check {
	if e.cfg.RedisURL != "" {
		return verdict("store", cmp.Or(e.tryRedis(ctx), e.reported("store")), "Redis answers",
			"Start Redis, or correct the address and password in REPRISE_REDIS_URL.")
	}
	err := e.reported("store")
	if !e.running {
		err = e.tryDataDir()
	}
	return verdict("store", err, "embedded, in "+e.cfg.DataDir,
		"Set REPRISE_DATA_DIR to a folder that this user may write, on a disk with room, and that no other server uses. "+
			"A server sets a damaged cache file aside when it starts.")
}

func (e *examination) tryRedis(ctx context.Context) error {
	store, err := redis.Open(e.cfg.RedisURL, cache.StoreOptions{MaxBytes: int64(e.cfg.MaxSize)})
	if err != nil {
		return err
	}
	defer store.Close()
	_, err = store.Stats(ctx)
	return err
}

// tryDataDir creates no folder, which might get the wrong owner.
func (e *examination) tryDataDir() error {
	dir := e.cfg.DataDir
	for !exists(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	probe, err := os.CreateTemp(dir, ".doctor")
	if err != nil {
		return fmt.Errorf("write in %s: %w", dir, errors.Unwrap(err))
	}
	if err := errors.Join(probe.Close(), os.Remove(probe.Name())); err != nil || !exists(filepath.Join(e.cfg.DataDir, "cache.db")) {
		return err
	}
	store, err := local.OpenStore(e.cfg.DataDir, cache.StoreOptions{})
	if err != nil {
		return err
	}
	return store.Close()
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func (e *examination) index(ctx context.Context) Check {
	cfg := e.cfg
	if !cfg.QdrantURL.IsSet() {
		return verdict("index", e.reported("index"), "embedded, in memory", "Restart the server, which rebuilds it.")
	}
	index, err := qdrant.Open(qdrant.Options{URL: cfg.QdrantURL.String(), APIKey: cfg.QdrantKey, Collection: cfg.QdrantCollection}, cache.IndexOptions{})
	if err == nil {
		defer index.Close()
		_, err = index.Populated(ctx, cache.Key{})
	}
	return verdict("index", cmp.Or(err, e.reported("index")), "Qdrant answers",
		"Start Qdrant, and check REPRISE_QDRANT_KEY and that REPRISE_QDRANT_URL has the gRPC port, usually 6334.")
}

func (e *examination) sessions(ctx context.Context) Check {
	url, detail := string(e.cfg.SessionDB), "the database answers"
	if url == "" {
		file := filepath.Join(e.cfg.DataDir, "sessions.db")
		if detail = "embedded, in " + file; exists(file) {
			url = "sqlite:" + file
		}
	}
	err := e.reported(metrics.SessionStore)
	if url != "" && e.health == nil {
		err = session.Check(ctx, url)
	}
	fix := "Start the database, or correct REPRISE_SESSION_DB. Its user must be able to create tables."
	// A server reports its trouble as text.
	if err != nil && strings.Contains(err.Error(), session.ErrDamaged.Error()) {
		fix = "Stop the server. Restore the file from a backup, or move it away with its -wal file to start empty."
	}
	return verdict("sessions", err, detail, fix)
}

func (e *examination) model(ctx context.Context) Check {
	cfg := e.cfg
	if !cfg.LocalEmbedder() {
		_, err := server.NewEmbedder(cfg).Embed(ctx, "Are you there?")
		return verdict("model", cmp.Or(err, e.reported("embedder")), cfg.Embedder+" answers",
			"Check REPRISE_EMBEDDER, REPRISE_EMBEDDER_URL and REPRISE_EMBEDDER_KEY.")
	}
	const pull = "Run reprise models pull, or copy the models to REPRISE_MODEL_DIR."
	dir := cmp.Or(cfg.ModelDir, embed.DefaultModelDir())
	detail := "in " + dir
	if !embed.OnDisk(server.LocalModels(cfg)) {
		detail += "; the multilingual one is downloaded when a question first needs it"
	}
	switch {
	case !embed.OnDisk(embed.LocalOptions{ModelDir: cfg.ModelDir, EnglishOnly: true}):
		return Check{"model", Warning, "not in " + dir + "; rewordings miss until the server has downloaded it", pull}
	case e.reported("embedder") == nil && !embed.SIMD:
		return Check{"model", Warning, "this build runs the models several times slower than it could", "Build with make build, which sets GOEXPERIMENT=simd."}
	}
	return verdict("model", e.reported("embedder"), detail, pull+" Then restart the server.")
}
