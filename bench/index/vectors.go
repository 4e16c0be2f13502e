package main

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/embed"
	"github.com/reprise-proxy/reprise/internal/table"
)

const (
	dimension = 384
	// maxTextBytes leaves out texts that the model might refuse as too long.
	maxTextBytes = 320
)

type vector = [dimension]float32

// readTexts returns the distinct English texts of the data sets, in an order
// that is mixed but the same on every run.
func readTexts(dir string) ([]string, error) {
	var texts []string
	for _, name := range []string{"qqp", "clinc150", "banking77", "paws-wiki", "gsm8k", "langcache", "xsid-en"} {
		more, err := readSet(filepath.Join(dir, name+".jsonl.gz"))
		if err != nil {
			return nil, err
		}
		texts = append(texts, more...)
	}
	slices.Sort(texts)
	texts = slices.DeleteFunc(slices.Compact(texts), func(text string) bool { return len(text) > maxTextBytes })
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(texts), func(i, j int) { texts[i], texts[j] = texts[j], texts[i] })
	return texts, nil
}

func readSet(path string) (texts []string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	a, b := table.Column{"a"}, table.Column{"b"}
	singles, pairs := &table.Shape{Required: []table.Column{table.Question}}, &table.Shape{Required: []table.Column{a, b}}
	for row, err := range table.Rows(file, singles, pairs) {
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if row.Shape == singles {
			texts = append(texts, row.Text(table.Question))
		} else {
			texts = append(texts, row.Text(a), row.Text(b))
		}
	}
	return texts, nil
}

// timeEmbedding returns the median time to embed one of the texts.
func timeEmbedding(ctx context.Context, embedder cache.Embedder, texts []string) (time.Duration, error) {
	var times []time.Duration
	for _, text := range texts {
		start := time.Now()
		if _, err := embedder.Embed(ctx, text); err == nil {
			times = append(times, time.Since(start))
		} else if !errors.Is(err, cache.ErrUnembeddable) {
			return 0, err
		}
	}
	return median(times), nil
}

// realVectors returns the vectors of the first count texts that the model can
// read. It keeps them in the user's cache folder, and goes on from there.
func realVectors(ctx context.Context, embedder cache.Embedder, texts []string, count int) ([]vector, error) {
	if len(texts) < count {
		return nil, fmt.Errorf("the data sets have only %d texts, not %d", len(texts), count)
	}
	file, err := openVectorFile(texts)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var vectors []vector
	for i := 0; len(vectors) < count; i++ {
		if i == len(texts) {
			return nil, fmt.Errorf("the model can read only %d of the texts, not %d", len(vectors), count)
		}
		var v vector // stays zero for a text that the model refuses
		slot := int64(i * binary.Size(v))
		if binary.Read(io.NewSectionReader(file, slot, int64(binary.Size(v))), binary.LittleEndian, v[:]) != nil {
			if i%1000 == 0 {
				fmt.Fprintf(os.Stderr, "embedding: %d of %d\n", i, count)
			}
			embedded, err := embedder.Embed(ctx, texts[i])
			if err != nil && !errors.Is(err, cache.ErrUnembeddable) {
				return nil, err
			}
			copy(v[:], embedded.Values)
			if err := binary.Write(io.NewOffsetWriter(file, slot), binary.LittleEndian, v[:]); err != nil {
				return nil, err
			}
		}
		if v != (vector{}) {
			vectors = append(vectors, v)
		}
	}
	return vectors, nil
}

func openVectorFile(texts []string) (*os.File, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	dir = filepath.Join(dir, "reprise")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	digest := sha256.Sum256([]byte(embed.English + strings.Join(texts, "\n")))
	return os.OpenFile(filepath.Join(dir, fmt.Sprintf("index-bench-%x.f32", digest[:8])), os.O_CREATE|os.O_RDWR, 0o600)
}

// corpus gives any number of points: the real vectors first, then blends of
// two of them, which serve for time and memory but never for recall.
type corpus []vector

func (c corpus) point(i int, partition cache.Key) cache.Point {
	v := c[i%len(c)]
	if round := i / len(c); round > 0 {
		for j, value := range &c[(i+round*7919)%len(c)] {
			v[j] += value
		}
	}
	return cache.Point{Key: keyOf(i), Partition: partition, Vector: asVector(&v), Expires: tomorrow}
}

var tomorrow = time.Now().Add(24 * time.Hour)

func asVector(v *vector) cache.Vector { return cache.Vector{Model: embed.English, Values: v[:]} }

func keyOf(i int) (key cache.Key) {
	binary.LittleEndian.PutUint64(key[:], uint64(i))
	return key
}

func indexOf(key cache.Key) int { return int(binary.LittleEndian.Uint64(key[:])) }

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}
