package app

import (
	"errors"
	"fmt"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/judge"
	"github.com/reprise-proxy/reprise/cache/local"
	"github.com/reprise-proxy/reprise/cache/qdrant"
	"github.com/reprise-proxy/reprise/cache/redis"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/metrics"
)

func (a *App) openCache() (err error) {
	cfg := a.Config
	opts := cache.Options{
		OpenStore: a.openStore, OpenIndex: a.openIndex, SharedIndex: cfg.QdrantURL.IsSet(), Params: cfg.Matching,

		TTL: cfg.TTL, KeepStale: cfg.KeepStale, ShareAcrossUsers: cfg.Share == "tenant", IgnoreContext: cfg.IgnoreContext,
		AuditEvery: cfg.AuditEvery, MaxWrong: float64(cfg.MaxWrong),

		StoreTimeout: cfg.StoreTimeout, EmbedderTimeout: cfg.EmbedderTimeout, JudgeTimeout: cfg.JudgeTimeout,
		Observer: a.Metrics, Logger: a.opts.Logger, Now: a.opts.Now,
	}
	if !cfg.SimilarityThreshold.Off {
		if a.embedder = a.opts.Embedder; a.embedder == nil {
			a.embedder = newEmbedder(cfg, a.opts.Logger, &a.clients, func(tokens int) {
				a.Metrics.Ledger.Cost(cfg.Embedder, metrics.CostEmbedding, llm.Usage{Input: tokens})
			})
		}
		a.onClose(func() error { a.embedder.Close(); return nil })
		opts.Embedder, opts.Models = a.embedder, a.embedder.Models
	}
	if cfg.JudgeModel != "" {
		opts.Judge = judge.New(judge.Options{
			URL: cfg.JudgeURL.String(), Model: cfg.JudgeModel, APIKey: cfg.JudgeKey,
			OnUsage: func(usage llm.Usage) { a.Metrics.Ledger.Cost(cfg.JudgeModel, metrics.CostJudge, usage) },
		})
	}
	if a.Cache, err = cache.Open(opts); err == nil {
		a.onClose(a.Cache.Close)
	}
	return err
}

func (a *App) openStore(onRemove func(cache.Removal, []cache.Key)) (cache.Store, error) {
	cfg := a.Config
	opts := cache.StoreOptions{
		MaxBytes: int64(cfg.MaxSize), TenantShare: float64(cfg.TenantShare),
		Key: cfg.EncryptionKey.Key, OnRemove: onRemove, Now: a.opts.Now,
	}
	if cfg.RedisURL != "" {
		store, err := redis.Open(cfg.RedisURL, opts)
		if err != nil {
			return nil, fmt.Errorf("REPRISE_REDIS_URL: %w", err)
		}
		return store, nil
	}
	store, err := local.OpenStore(cfg.DataDir, opts)
	switch {
	case errors.Is(err, local.ErrLocked) || errors.Is(err, local.ErrNewerFormat):
		return nil, err
	case err != nil:
		a.opts.Logger.Error("nothing will be cached until a restart", "error", err)
		return cache.FailedStore(err), nil
	}
	return store, nil
}

func (a *App) openIndex(onEmpty func()) (cache.Index, error) {
	cfg := a.Config
	opts := cache.IndexOptions{OnEmpty: onEmpty, Now: a.opts.Now}
	if !cfg.QdrantURL.IsSet() {
		return local.NewIndex(opts), nil
	}
	index, err := qdrant.Open(qdrant.Options{
		URL: cfg.QdrantURL.String(), APIKey: cfg.QdrantKey, Collection: cfg.QdrantCollection,
		Shards: cfg.QdrantShards, Replicas: cfg.QdrantReplicas,
	}, opts)
	if err != nil {
		return nil, fmt.Errorf("REPRISE_QDRANT_URL: %w", err)
	}
	return index, nil
}
