package server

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

func (s *Server) openCache() (err error) {
	cfg := s.Config
	opts := cache.Options{
		OpenStore: s.openStore, OpenIndex: s.openIndex, SharedIndex: cfg.QdrantURL.IsSet(), Params: cfg.Matching,

		TTL: cfg.TTL, KeepStale: cfg.KeepStale,
		Share: cache.Share(cfg.Share), Ignore: cfg.Ignore, IgnoreContext: cfg.IgnoreContext, ExactPassages: cfg.Passages == "exact",
		Shadow: cfg.Mode == "shadow", AuditEvery: cfg.AuditEvery, MaxWrong: float64(cfg.MaxWrong),

		StoreTimeout: cfg.StoreTimeout, EmbedderTimeout: cfg.EmbedderTimeout, JudgeTimeout: cfg.JudgeTimeout,
		Observer: cacheObserver{s.Metrics}, Logger: s.opts.Logger, Now: s.opts.Now,
	}
	if !cfg.SimilarityThreshold.Off {
		if s.embedder = s.opts.Embedder; s.embedder == nil {
			serving := s.opts.Transport == nil // a private server has no clients to keep waiting
			s.embedder = newEmbedder(cfg, s.opts.Logger, serving, func(tokens int) {
				s.postOwnCall(cfg.Embedder, metrics.CostEmbedding, llm.Usage{Input: tokens})
			})
		}
		s.onClose(func() error { s.embedder.Close(); return nil })
		opts.Embedder, opts.Models = s.embedder, s.embedder.Models
	}
	if cfg.JudgeModel != "" {
		opts.Judge = judge.New(judge.Options{
			URL: cfg.JudgeURL.String(), Model: cfg.JudgeModel, APIKey: cfg.JudgeKey,
			OnUsage: func(usage llm.Usage) { s.postOwnCall(cfg.JudgeModel, metrics.CostJudge, usage) },
		})
	}
	if s.Cache, err = cache.Open(opts); err == nil {
		s.onClose(s.Cache.Close)
	}
	return err
}

func (s *Server) openStore(onRemove func(cache.Removal, []cache.Key)) (cache.Store, error) {
	cfg := s.Config
	opts := cache.StoreOptions{
		MaxBytes: int64(cfg.MaxSize), TenantShare: float64(cfg.TenantShare),
		Key: cfg.EncryptionKey.Key, OnRemove: onRemove, Now: s.opts.Now,
	}
	if cfg.RedisURL != "" {
		store, err := redis.Open(cfg.RedisURL, opts)
		if err != nil {
			return nil, fmt.Errorf("REPRISE_REDIS_URL: %w", err)
		}
		return store, nil
	}
	store, err := local.OpenOrReplaceStore(cfg.DataDir, opts, s.opts.Logger)
	switch {
	case errors.Is(err, local.ErrLocked) || errors.Is(err, local.ErrNewerFormat):
		return nil, err
	case err != nil:
		s.opts.Logger.Error("nothing will be cached until a restart", "error", err)
		return cache.FailedStore(err), nil
	}
	s.localStore = store
	return store, nil
}

func (s *Server) openIndex(onEmpty func()) (cache.Index, error) {
	cfg := s.Config
	opts := cache.IndexOptions{OnEmpty: onEmpty, Now: s.opts.Now}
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
