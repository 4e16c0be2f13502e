// Package embed turns questions into vectors: in this process with two small
// sentence-transformers models, or at an OpenAI-compatible endpoint.
package embed

import (
	"errors"
	"math"

	"github.com/maypok86/otter/v2"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/embed/internal/bert"
)

// The local models, as cache.Vector.Model names them.
const (
	English      = "sentence-transformers/all-MiniLM-L6-v2"
	Multilingual = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
)

// SIMD reports whether this build runs the local models with the processor's
// vector instructions, which takes GOEXPERIMENT=simd.
const SIMD = bert.SIMD

const recentBytes = 4 << 20

// newRecent returns a bounded memory of vectors by their text.
func newRecent() *otter.Cache[string, cache.Vector] {
	return otter.Must(&otter.Options[string, cache.Vector]{
		MaximumWeight: recentBytes,
		Weigher:       func(text string, v cache.Vector) uint32 { return uint32(len(text) + 4*len(v.Values)) },
	})
}

// unitVector scales values to length 1.
func unitVector[F float32 | float64](model string, values []F) (cache.Vector, error) {
	var squares float64
	for _, v := range values {
		squares += float64(v) * float64(v)
	}
	if squares == 0 || math.IsNaN(squares) || math.IsInf(squares, 0) {
		return cache.Vector{}, errors.New("the model returned a vector that is empty, zero or not finite")
	}
	unit, scale := make([]float32, len(values)), 1/math.Sqrt(squares)
	for i, v := range values {
		unit[i] = float32(float64(v) * scale)
	}
	return cache.Vector{Model: model, Values: unit}, nil
}
