package main

import (
	"context"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/local"
)

const neighbours = 16

var onePartition = cache.Key{1}

// cost is what an index of some size takes.
type cost struct {
	add, search time.Duration
	bytes       int64
}

// measure fills an index with size points, and searches it.
func measure(ctx context.Context, points corpus, queries []vector, size int, partitionOf func(int) cache.Key) (c cost, err error) {
	before := liveBytes()
	index := local.NewIndex(cache.IndexOptions{})
	batch := make([]cache.Point, 0, 256)
	for i := range size {
		if batch = append(batch, points.point(i, partitionOf(i))); len(batch) == cap(batch) || i == size-1 {
			start := time.Now()
			if err := index.Add(ctx, batch...); err != nil {
				return c, err
			}
			c.add += time.Since(start)
			batch = batch[:0]
		}
	}
	c.bytes = liveBytes() - before
	times := make([]time.Duration, len(queries))
	for i := range queries {
		start := time.Now()
		if _, err := index.Search(ctx, partitionOf(i), asVector(&queries[i]), neighbours); err != nil {
			return c, err
		}
		times[i] = time.Since(start)
	}
	c.search = median(times)
	runtime.KeepAlive(points)
	return c, nil
}

// emptiedBytes returns what an index holds on to after size partitions have
// each had a point and lost it.
func emptiedBytes(ctx context.Context, points corpus, size int) (int64, error) {
	before := liveBytes()
	index := local.NewIndex(cache.IndexOptions{Now: func() time.Time { return tomorrow }})
	for i := range size {
		if err := index.Add(ctx, points.point(i, keyOf(i))); err != nil {
			return 0, err
		}
	}
	err := index.Sweep(ctx)
	bytes := liveBytes() - before
	runtime.KeepAlive(index)
	runtime.KeepAlive(points)
	return max(bytes, 0), err
}

func liveBytes() int64 {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// accuracy compares searches of the real vectors with exact cosines. It returns
// the share of the true nearest that were found, and the largest error.
func accuracy(ctx context.Context, points corpus, queries []vector) (recall, worstError float64, err error) {
	index := local.NewIndex(cache.IndexOptions{})
	for i := range points {
		if err := index.Add(ctx, points.point(i, onePartition)); err != nil {
			return 0, 0, err
		}
	}
	hits, cosines := 0, make([]float32, len(points))
	for _, query := range queries {
		for i := range points {
			cosines[i] = dot(&query, &points[i])
		}
		last := slices.Sorted(slices.Values(cosines))[len(points)-neighbours]
		found, err := index.Search(ctx, onePartition, asVector(&query), neighbours)
		if err != nil {
			return 0, 0, err
		}
		for _, n := range found {
			exact := cosines[indexOf(n.Key)]
			worstError = max(worstError, math.Abs(n.Similarity-float64(exact)))
			if exact >= last {
				hits++
			}
		}
	}
	return float64(hits) / float64(neighbours*len(queries)), worstError, nil
}

func dot(a, b *vector) (sum float32) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}
