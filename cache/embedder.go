package cache

import (
	"context"
	"errors"
)

// Vector is a text's embedding, of length 1. Vectors can be compared only if
// they agree in Model and dimension.
type Vector struct {
	Model  string
	Values []float32
}

// Embedder turns a question into a vector.
type Embedder interface {
	// Embed returns as soon as ctx ends. The caller must not change the vector.
	Embed(ctx context.Context, text string) (Vector, error)
}

// What an Embedder may answer while it is healthy.
var (
	// ErrUnembeddable means that the model would truncate the text or cannot
	// read it. Such a question is matched exactly or not at all.
	ErrUnembeddable = errors.New("the embedder cannot represent the whole text")
	// ErrBusy means that the vector could not be ready by the deadline, or
	// that the model is still loading. The caller may try again later.
	ErrBusy = errors.New("the embedder is busy")
)
