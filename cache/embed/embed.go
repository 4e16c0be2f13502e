// Package embed turns questions into vectors: in this process with two small
// sentence-transformers models, or at an OpenAI-compatible endpoint.
package embed

import (
	"errors"
	"math"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/embed/internal/bert"
	"github.com/reprise-proxy/reprise/cache/internal/tensor"
	"github.com/reprise-proxy/reprise/internal/bounded"
)

// The local models, as cache.Vector.Model names them.
const (
	English      = "sentence-transformers/all-MiniLM-L6-v2"
	Multilingual = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
)

// SIMD reports whether this build runs the local models with the processor's
// vector instructions, which takes GOEXPERIMENT=simd.
const SIMD = tensor.SIMD

// Width is the length of a local model's vector, and of a token's state.
const Width = bert.Width

// Token is a piece of a text, as a local model reads it.
type Token struct {
	ID int
	// Text is the token's part of the text, after the model's Unicode
	// normalisation. It is empty for the start and end marks.
	Text string
}

// Encoding is all that one forward pass yields. Callers share it, and must not change it.
type Encoding struct {
	Vector cache.Vector
	Tokens []Token // with the start and end marks
	// Word, Middle and Last hold Width values for each token, token after token:
	// its row of the vocabulary, and the outputs of the middle and the last layer.
	Word, Middle, Last []float32
}

// The bounds on the memory of recent vectors, and of recent encodings.
const (
	recentBytes         = 4 << 20
	recentEncodingBytes = 16 << 20
)

// newRecent returns a bounded memory of vectors by the digest of their text.
func newRecent() bounded.Table[cache.Key, cache.Vector] {
	return bounded.NewWeighted[cache.Key](recentBytes, func(v cache.Vector) int { return 4 * len(v.Values) })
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
