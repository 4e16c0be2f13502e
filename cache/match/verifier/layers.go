package verifier

import (
	"slices"
	"sync"

	"github.com/reprise-proxy/reprise/cache/internal/tensor"
)

// linear is a layer whose inputs are padded with zeros to a length that a tensor.Dense takes.
type linear struct {
	dense           tensor.Dense
	inputs, outputs int
}

type builder func(weights tensor.Matrix, bias []float32) tensor.Dense

// newLinear takes weights with a row for each output.
func newLinear(build builder, weights, bias []float32) linear {
	inputs := len(weights) / len(bias)
	padded := tensor.Matrix{Stride: roundUp(inputs, 64)}
	for row := range slices.Chunk(weights, inputs) {
		padded.Values = append(append(padded.Values, row...), make([]float32, padded.Stride-inputs)...)
	}
	return linear{build(padded, bias), padded.Stride, len(bias)}
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

// workspace is the memory of one Read or Compare.
type workspace struct {
	input, output, axes, transposed, weights tensor.Matrix
	cosines, summaries                       [2]tensor.Matrix
	scratch                                  tensor.Scratch
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// inputFor returns rows of zeros, to be filled before apply is called.
func (w *workspace) inputFor(l linear, rows int) tensor.Matrix {
	w.input.Resize(rows, l.inputs)
	clear(w.input.Values)
	return w.input
}

// apply returns the layer's outputs, which last until its next call.
func (w *workspace) apply(l linear) tensor.Matrix {
	w.output.Resize(w.input.Rows(), l.outputs)
	l.dense.Apply(w.output, w.input, &w.scratch)
	return w.output
}

// head is a layer with few outputs, whose weights have a row for each.
type head struct{ weights, bias []float32 }

func (h head) output(i int, x []float32) float32 { return h.bias[i] + dot(x, h.weights[i*len(x):]) }

// dot takes a multiple of four values.
func dot(a, b []float32) float32 {
	var s0, s1, s2, s3 float32 // one sum would wait for each addition
	for b = b[:len(a)]; len(a) >= 4; a, b = a[4:], b[4:] {
		s0, s1, s2, s3 = s0+a[0]*b[0], s1+a[1]*b[1], s2+a[2]*b[2], s3+a[3]*b[3]
	}
	return s0 + s1 + s2 + s3
}
