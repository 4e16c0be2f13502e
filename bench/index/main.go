// Command index measures the embedded index against its targets, and exits
// with 1 if it misses one. It needs GNU dd on PATH.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/embed"
)

const (
	smallest   = 10_000
	targetSize = 100_000
	queryCount = 300
	// linearLimit is how much a cost may grow with ten times the entries and
	// still count as linear. Small sizes fit in the processor's caches.
	linearLimit = 15
)

func main() {
	data := flag.String("data", "", "folder of the evaluation data")
	real := flag.Int("real", targetSize, "how many texts to embed; their vectors are kept for the next run")
	largest := flag.Int("largest", 1_000_000, "the largest index; a million entries need 3 GB of temporary files")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, *data, *real, *largest)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "index:", err)
		os.Exit(1)
	}
}

// bench holds the inputs of a run, and counts the targets that it misses.
type bench struct {
	points    corpus
	queries   []vector // of texts that are not among the points
	embedding time.Duration
	missed    int
}

func run(ctx context.Context, data string, real, largest int) error {
	if data == "" || real < smallest || largest < targetSize {
		return fmt.Errorf("needs -data, -real of at least %d and -largest of at least %d", smallest, targetSize)
	}
	b, err := load(ctx, data, real)
	if err != nil {
		return err
	}
	recall, worstError, err := accuracy(ctx, b.points, b.queries)
	if err != nil {
		return err
	}
	b.check(fmt.Sprintf("recall@%d among %d real vectors", neighbours, real), recall, ">=", 0.98)
	b.check("largest error of a similarity", worstError, "<=", 0.002)
	if err := b.partitions(ctx); err != nil {
		return err
	}
	if err := b.growth(ctx, largest); err != nil {
		return err
	}
	if b.missed > 0 {
		return errors.New("missed a target")
	}
	return nil
}

func load(ctx context.Context, data string, real int) (*bench, error) {
	texts, err := readTexts(data)
	if err != nil {
		return nil, err
	}
	embedder := embed.NewLocal(embed.LocalOptions{EnglishOnly: true, Progress: os.Stderr})
	defer embedder.Close()
	if err := embedder.Wait(ctx); err != nil {
		return nil, err
	}
	embedding, err := timeEmbedding(ctx, embedder, texts[:min(queryCount, len(texts))])
	if err != nil {
		return nil, err
	}
	vectors, err := realVectors(ctx, embedder, texts, queryCount+real)
	if err != nil {
		return nil, err
	}
	fmt.Printf("one embedding: %v\n", embedding.Round(time.Microsecond))
	return &bench{queries: vectors[:queryCount], points: vectors[queryCount:], embedding: embedding}, nil
}

func (b *bench) check(what string, value float64, relation string, target float64) {
	verdict := "ok"
	if met := relation == ">=" && value >= target || relation == "<=" && value <= target; !met {
		verdict = "MISSED"
		b.missed++
	}
	fmt.Printf("  %-58s %8.4f  %s %-6.3g %s\n", what, value, relation, target, verdict)
}

func (b *bench) partitions(ctx context.Context) error {
	one, err := measure(ctx, b.points, b.queries, targetSize, func(int) cache.Key { return onePartition })
	if err != nil {
		return err
	}
	many, err := measure(ctx, b.points, b.queries, targetSize, keyOf)
	if err != nil {
		return err
	}
	emptied, err := emptiedBytes(ctx, b.points, targetSize)
	if err != nil {
		return err
	}
	fmt.Printf("%d entries in one partition: %v\n", targetSize, one)
	b.check("search / embedding", ratio(one.search, b.embedding), "<=", 1.0/3)
	fmt.Printf("%d partitions of one entry: %v\n", targetSize, many)
	b.check("memory / one partition's", ratio(many.bytes, one.bytes), "<=", 2)
	b.check("time to add / one partition's", ratio(many.add, one.add), "<=", 2)
	b.check("bytes kept for each partition once it is empty", ratio(emptied, targetSize), "<=", 1)
	return nil
}

func (b *bench) growth(ctx context.Context, largest int) error {
	dir, err := os.MkdirTemp("", "reprise-index-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	var last cost
	var lastStart startUps
	for stored, size := 0, smallest; size <= largest; stored, size = size, size*10 {
		c, err := measure(ctx, b.points, b.queries, size, func(int) cache.Key { return onePartition })
		if err != nil {
			return err
		}
		if err := growStore(ctx, dir, b.points, stored, size); err != nil {
			return err
		}
		start, err := measureStartUps(ctx, dir, size)
		if err != nil {
			return err
		}
		fmt.Printf("%d entries: %v; %v\n", size, c, start)
		if stored > 0 {
			b.check("growth of the time to add", ratio(c.add, last.add), "<=", linearLimit)
			b.check("growth of the time to search", ratio(c.search, last.search), "<=", linearLimit)
			b.check("growth of the time to start, from disk", ratio(start.cold, lastStart.cold), "<=", linearLimit)
			b.check("growth of the time to start, from the page cache", ratio(start.warm, lastStart.warm), "<=", linearLimit)
			b.check("growth of memory, with the store", ratio(start.bytes, lastStart.bytes), "<=", linearLimit)
		}
		last, lastStart = c, start
	}
	return nil
}

func (c cost) String() string {
	return fmt.Sprintf("add %v, search %v, %s", c.add.Round(time.Millisecond), c.search.Round(time.Microsecond), humanize.Bytes(uint64(c.bytes)))
}

func ratio[T ~int64](a, b T) float64 { return float64(a) / float64(b) }
