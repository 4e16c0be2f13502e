package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/embed"
	"github.com/reprise-proxy/reprise/cache/local"
	"github.com/reprise-proxy/reprise/metrics"
)

// growStore adds the points from one number up to another to the store in dir.
func growStore(ctx context.Context, dir string, points corpus, from, to int) (err error) {
	store, err := local.OpenStore(dir, cache.StoreOptions{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	epoch, err := store.Epoch(ctx)
	for i := from; i < to && err == nil; i++ {
		err = store.Put(ctx, epoch, &cache.Entry{
			Key: keyOf(i), Partition: onePartition, Tenant: "tenant", Model: "model", Question: "question",
			Body: make([]byte, 500), Created: time.Now(), Expires: tomorrow, Discard: tomorrow,
		})
		if err == nil {
			err = store.PutPoint(ctx, points.point(i, onePartition))
		}
	}
	return err
}

// startUps are the times until a cache is ready, and the memory it then holds.
type startUps struct {
	cold, warm time.Duration
	bytes      int64
}

func (s startUps) String() string {
	return fmt.Sprintf("start-up %v from disk, %v from the page cache, %s with the store",
		s.cold.Round(time.Millisecond), s.warm.Round(time.Millisecond), humanize.Bytes(uint64(s.bytes)))
}

// measureStartUps starts once with none of the file in the page cache, and once
// after that has read it. Left to itself, the system may keep all of a small
// file and little of a large one, and then the sizes cannot be compared.
func measureStartUps(ctx context.Context, dir string, size int) (s startUps, err error) {
	output, err := exec.CommandContext(ctx, "dd", "if="+filepath.Join(dir, "cache.db"), "iflag=nocache", "count=0").CombinedOutput()
	if err != nil {
		return s, fmt.Errorf("empty the page cache with GNU dd: %w: %s", err, output)
	}
	if s.cold, _, err = startUp(dir, size); err == nil {
		s.warm, s.bytes, err = startUp(dir, size)
	}
	return s, err
}

// startUp opens a cache on the store in dir, as a restart does.
func startUp(dir string, size int) (took time.Duration, bytes int64, err error) {
	var index countingIndex
	opts := cache.Options{
		OpenStore: func(func(cache.Removal, []cache.Key)) (cache.Store, error) {
			return local.OpenStore(dir, cache.StoreOptions{})
		},
		OpenIndex: func(onEmpty func()) (cache.Index, error) {
			index.Index = local.NewIndex(cache.IndexOptions{OnEmpty: onEmpty})
			return &index, nil
		},
		Embedder: noEmbedder{}, Models: []string{embed.English},
		StoreTimeout: time.Minute, Observer: metrics.New(nil), Logger: slog.Default(), Now: time.Now,
	}
	before, start := liveBytes(), time.Now()
	c, err := cache.Open(opts)
	if err != nil {
		return 0, 0, err
	}
	defer c.Close()
	<-c.Ready()
	took = time.Since(start)
	if added := index.added.Load(); added != int64(size) {
		return 0, 0, fmt.Errorf("the cache was ready with %d of %d points", added, size)
	}
	return took, liveBytes() - before, nil
}

type countingIndex struct {
	cache.Index
	added atomic.Int64
}

func (x *countingIndex) Add(ctx context.Context, points ...cache.Point) error {
	err := x.Index.Add(ctx, points...)
	if err == nil {
		x.added.Add(int64(len(points)))
	}
	return err
}

// noEmbedder is enough, since every entry has its vector.
type noEmbedder struct{}

func (noEmbedder) Embed(context.Context, string) (cache.Vector, error) {
	return cache.Vector{}, cache.ErrUnembeddable
}
