// Package bert runs the MiniLM sentence encoders: BERT with 384 dimensions and
// 12 heads, followed by mean pooling.
//
// It does without a tensor library because a question is a few tokens long.
// At that size padding, graph dispatch and moving the weights through memory
// cost more than the arithmetic.
package bert

import (
	"fmt"
	"io"

	"github.com/reprise-proxy/reprise/cache/internal/tensor"
)

// Width is the length of a vector.
const Width = 384

const (
	headWidth   = 32
	hiddenWidth = 4 * Width
)

// Encoder is a loaded model. It is safe for concurrent use.
type Encoder struct {
	// words is four fifths of a multilingual model, and a text needs a few rows.
	words     table
	positions []float32 // with the token type's embedding added
	norm      tensor.Norm
	layers    []layer
}

type layer struct {
	queryKeyValue, mix, expand, contract tensor.Dense
	attentionNorm, outputNorm            tensor.Norm
}

// Load reads a safetensors file, for texts of up to maxTokens. The file must
// stay open and unchanged while the encoder is in use.
func Load(file io.ReaderAt, layers, maxTokens int) (*Encoder, error) {
	return load(file, layers, maxTokens, tensor.NewDense)
}

// LoadFloat is Load without rounding the weights to 8 bits. It is several times
// slower, and is the reference that the rounding is measured against.
func LoadFloat(file io.ReaderAt, layers, maxTokens int) (*Encoder, error) {
	return load(file, layers, maxTokens, tensor.NewFloatDense)
}

func load(file io.ReaderAt, layers, maxTokens int, build func(tensor.Matrix, []float32) tensor.Dense) (*Encoder, error) {
	w, err := openWeights(file)
	if err != nil {
		return nil, err
	}
	e := &Encoder{
		words:     w.table("embeddings.word_embeddings.weight", Width),
		positions: w.read("embeddings.position_embeddings.weight", maxTokens, Width),
		norm:      w.norm("embeddings.LayerNorm"),
	}
	tokenType := w.read("embeddings.token_type_embeddings.weight", 1, Width)
	for i := range e.positions {
		e.positions[i] += tokenType[i%Width]
	}
	for i := range layers {
		name := fmt.Sprintf("encoder.layer.%d.", i)
		self := name + "attention.self."
		e.layers = append(e.layers, layer{
			queryKeyValue: w.dense(build, Width, Width, self+"query", self+"key", self+"value"),
			mix:           w.dense(build, Width, Width, name+"attention.output.dense"),
			attentionNorm: w.norm(name + "attention.output.LayerNorm"),
			expand:        w.dense(build, Width, hiddenWidth, name+"intermediate.dense"),
			contract:      w.dense(build, hiddenWidth, Width, name+"output.dense"),
			outputNorm:    w.norm(name + "output.LayerNorm"),
		})
	}
	if w.err != nil {
		return nil, w.err
	}
	return e, nil
}
