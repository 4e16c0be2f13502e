package cache

import (
	"context"
	"errors"

	"github.com/reprise-proxy/reprise/cache/match/verifier"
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

// Reader is an Embedder that also supplies what the verifier needs of a question.
type Reader interface {
	// Read returns nil and no error if there is no verifier. It fails as Embed does.
	Read(ctx context.Context, text string) (*verifier.Reading, error)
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
