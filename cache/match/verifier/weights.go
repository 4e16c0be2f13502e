// Package verifier judges whether two questions ask the same. It is a small
// learned model that aligns their tokens, using the states that a built-in
// embedder has computed, and weighs what is left over. train/model.py holds the
// same sums, and `make train` writes the weights.
package verifier

import (
	_ "embed"
	"encoding/binary"
	"encoding/json/v2"
	"math"
	"sync"
)

const (
	// embedderWidth is the length of a token's state in one layer of an embedder.
	embedderWidth = 384
	// axes is how many principal axes of such a state are used.
	axes = 128
	// width is the size of the verifier's own layers.
	width = 64
)

const (
	english      = "sentence-transformers/all-MiniLM-L6-v2"
	multilingual = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
)

// Model is the verifier of one built-in embedder. It is safe for concurrent use.
type Model struct {
	embedder string
	// principal takes the word, middle and last layer to their principal axes.
	principal                          [3]linear
	project, compare, context, combine linear
	sharpness                          []float32
	gap, decide                        head
}

var (
	//go:embed english.safetensors
	englishWeights string
	//go:embed multilingual.safetensors
	multilingualWeights string

	models = map[string]func() *Model{
		english:      sync.OnceValue(func() *Model { return load(english, englishWeights) }),
		multilingual: sync.OnceValue(func() *Model { return load(multilingual, multilingualWeights) }),
	}
)

// Exists reports whether an embedder has a verifier.
func Exists(embedder string) bool { return models[embedder] != nil }

// For returns the verifier of an embedder, or nil if it has none.
func For(embedder string) *Model {
	if model := models[embedder]; model != nil {
		return model()
	}
	return nil
}

// linear is a layer whose weights have a row for each input.
type linear struct{ weights, bias []float32 }

// newLinear takes weights with a row for each output.
func newLinear(weights, bias []float32) linear {
	l, inputs := linear{make([]float32, len(weights)), bias}, len(weights)/len(bias)
	for i, weight := range weights {
		l.weights[i%inputs*len(bias)+i/inputs] = weight
	}
	return l
}

func (l linear) apply(dst, x []float32) {
	copy(dst, l.bias)
	accumulate(dst, x, l.weights)
}

// head is a layer with few outputs, whose weights have a row for each.
type head struct{ weights, bias []float32 }

func (h head) output(i int, x []float32) float32 { return h.bias[i] + dot(x, h.weights[i*len(x):]) }

func dot(a, b []float32) (sum float32) {
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}

// load reads a safetensors file of half-precision tensors. The file is compiled
// in, so a fault in it is a bug that any test finds.
func load(embedder, file string) *Model {
	end := 8 + int(binary.LittleEndian.Uint64([]byte(file[:8])))
	var header map[string]struct {
		Offsets [2]int `json:"data_offsets"`
	}
	if err := json.Unmarshal([]byte(file[8:end]), &header); err != nil {
		panic(err)
	}
	tensor := func(name string) (values []float32) {
		for at := end + header[name].Offsets[0]; at < end+header[name].Offsets[1]; at += 2 {
			values = append(values, fromHalf(uint32(file[at])|uint32(file[at+1])<<8))
		}
		return values
	}
	layer := func(name string) linear { return newLinear(tensor(name+".weight"), tensor(name+".bias")) }
	m := &Model{
		embedder: embedder, project: layer("project"), compare: layer("compare"), context: layer("context"), combine: layer("combine"),
		sharpness: tensor("sharpness"),
		gap:       head{tensor("gap.weight"), tensor("gap.bias")},
		decide:    head{tensor("decide.weight"), tensor("decide.bias")},
	}
	basis, centre := tensor("basis"), tensor("centre")
	for i := range m.principal {
		rows, bias := basis[i*axes*embedderWidth:][:axes*embedderWidth], make([]float32, axes)
		for axis := range bias {
			bias[axis] = -dot(centre[i*embedderWidth:][:embedderWidth], rows[axis*embedderWidth:])
		}
		m.principal[i] = newLinear(rows, bias)
	}
	return m
}

// fromHalf converts a finite half-precision number. The factor makes up for the
// different bias of the exponent.
func fromHalf(bits uint32) float32 {
	return math.Float32frombits(bits&0x8000<<16|bits&0x7fff<<13) * 0x1p112
}
