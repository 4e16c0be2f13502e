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

	"github.com/reprise-proxy/reprise/cache/internal/tensor"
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
	principal [3]linear
	// centre is what each of them subtracts first.
	centre                             []float32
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
		english:      sync.OnceValue(func() *Model { return load(english, englishWeights, tensor.NewDense) }),
		multilingual: sync.OnceValue(func() *Model { return load(multilingual, multilingualWeights, tensor.NewDense) }),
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

// load reads a safetensors file of half-precision tensors. The file is compiled
// in, so a fault in it is a bug that any test finds.
func load(embedder, file string, build builder) *Model {
	end := 8 + int(binary.LittleEndian.Uint64([]byte(file[:8])))
	var header map[string]struct {
		Offsets [2]int `json:"data_offsets"`
	}
	if err := json.Unmarshal([]byte(file[8:end]), &header); err != nil {
		panic(err)
	}
	read := func(name string) (values []float32) {
		for at := end + header[name].Offsets[0]; at < end+header[name].Offsets[1]; at += 2 {
			values = append(values, fromHalf(uint32(file[at])|uint32(file[at+1])<<8))
		}
		return values
	}
	layer := func(name string) linear { return newLinear(build, read(name+".weight"), read(name+".bias")) }
	m := &Model{
		embedder: embedder, project: layer("project"), compare: layer("compare"), context: layer("context"), combine: layer("combine"),
		sharpness: read("sharpness"), centre: read("centre"),
		gap:    head{read("gap.weight"), read("gap.bias")},
		decide: head{read("decide.weight"), read("decide.bias")},
	}
	basis := read("basis")
	for i := range m.principal {
		m.principal[i] = newLinear(build, basis[i*axes*embedderWidth:][:axes*embedderWidth], make([]float32, axes))
	}
	return m
}

// fromHalf converts a finite half-precision number. The factor makes up for the
// different bias of the exponent.
func fromHalf(bits uint32) float32 {
	return math.Float32frombits(bits&0x8000<<16|bits&0x7fff<<13) * 0x1p112
}
