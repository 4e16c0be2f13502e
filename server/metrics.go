package server

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/redis"
	"github.com/reprise-proxy/reprise/config"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/models"
	"github.com/reprise-proxy/reprise/metrics"
	"github.com/reprise-proxy/reprise/metrics/daily"
	"github.com/reprise-proxy/reprise/proxy"
)

// LoadModels returns the built-in prices and limits with the operator's on top.
func LoadModels(cfg *config.Config) (models.Catalog, error) {
	catalog := models.BuiltIn()
	if cfg.PricesFile == "" {
		return catalog, nil
	}
	file, err := os.Open(cfg.PricesFile)
	if err == nil {
		defer file.Close()
		err = catalog.Override(file)
	}
	if err != nil {
		return nil, fmt.Errorf("REPRISE_PRICES_FILE: %w", err)
	}
	return catalog, nil
}

func (s *Server) openMetrics() error {
	book, err := s.openLedger()
	if err != nil {
		return err
	}
	s.onClose(func() error {
		if err := book.Close(); err != nil {
			s.opts.Logger.Error("the ledger lost its latest figures", "error", err)
		}
		return nil
	})
	opts := metrics.Options{Daily: book, Tenants: slices.Collect(maps.Values(s.Config.ClientKeys))}
	for _, outcome := range cache.Outcomes {
		if opts.Outcomes = append(opts.Outcomes, string(outcome)); outcome.SavesCall() {
			opts.HitCauses = append(opts.HitCauses, metrics.Cause(outcome))
		}
	}
	for _, verdict := range cache.Verdicts {
		opts.Verdicts = append(opts.Verdicts, string(verdict))
	}
	s.Metrics = metrics.New(opts)
	return nil
}

// openLedger keeps the ledger where the entries are, apart from them.
func (s *Server) openLedger() (*daily.Book, error) {
	cfg := s.Config
	if cfg.RedisURL == "" {
		store, err := daily.OpenFile(filepath.Join(cfg.DataDir, "ledger.db"))
		if err != nil {
			return nil, err
		}
		return daily.Open(store, "", s.opts.Now), nil
	}
	client, err := redis.Connect(cfg.RedisURL)
	if err != nil {
		return nil, fmt.Errorf("REPRISE_REDIS_URL: %w", err)
	}
	return daily.Open(daily.OnRedis(client), filepath.Join(cfg.DataDir, "ledger-unsent.json"), s.opts.Now), nil
}

func (s *Server) openRecording() (err error) {
	if s.Config.RecordFile == "" {
		return nil
	}
	if s.recording, err = proxy.OpenRecording(s.Config.RecordFile, int64(s.Config.RecordMaxSize)); err != nil {
		return fmt.Errorf("REPRISE_RECORD_FILE: %w", err)
	}
	s.onClose(s.recording.Close)
	return nil
}

// postOwnCall enters a call to the embedder or the judge in the ledger.
func (s *Server) postOwnCall(model string, cause metrics.Cause, usage llm.Usage) {
	s.Metrics.Ledger.Cost(metrics.OwnTenant, model, cause, s.Models.Bill(model, usage))
}

func (s *Server) state() metrics.State {
	// A store that is down reads as empty, beside a dependency_up of 0.
	size, _ := s.Cache.Stats(context.Background())
	evidence := s.Cache.Evidence()
	low, high, _ := evidence.Interval()
	return metrics.State{
		Entries: size.Entries, Bytes: size.Bytes, Health: s.Health(), Version: s.opts.Version,
		WrongRate: evidence.Estimate(), WrongLow: low, WrongHigh: high, JudgedBound: evidence.UpperBound,
	}
}

// cacheObserver gives the cache's events to the series.
type cacheObserver struct{ *metrics.Metrics }

func (o cacheObserver) Removed(cause cache.Removal, entries int) {
	o.Metrics.Removed(string(cause), entries)
}

func (o cacheObserver) Audited(verdict cache.Verdict) { o.Metrics.Audited(string(verdict)) }
