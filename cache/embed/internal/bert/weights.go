package bert

import (
	"encoding/binary"
	"encoding/json/v2"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/reprise-proxy/reprise/cache/internal/tensor"
)

const maxHeaderBytes = 1 << 20

// tensorInfo is one entry of a safetensors header.
type tensorInfo struct {
	Type    string  `json:"dtype"`
	Shape   []int   `json:"shape"`
	Offsets []int64 `json:"data_offsets"`
}

// weightFile reads float32 tensors from a safetensors file. It keeps its first
// error, so that a run of reads needs one check.
type weightFile struct {
	file    io.ReaderAt
	tensors map[string]tensorInfo
	start   int64 // where the tensors begin
	err     error
}

func openWeights(file io.ReaderAt) (*weightFile, error) {
	var size uint64
	if err := binary.Read(io.NewSectionReader(file, 0, 8), binary.LittleEndian, &size); err != nil {
		return nil, fmt.Errorf("read header size: %w", err)
	}
	w := &weightFile{file: file, start: 8 + int64(size)}
	header := io.NewSectionReader(file, 8, int64(min(size, maxHeaderBytes)))
	if err := json.UnmarshalRead(header, &w.tensors); err != nil {
		return nil, fmt.Errorf("read header: %w", err)
	}
	return w, nil
}

// table is a matrix that stays in the file.
type table struct{ *io.SectionReader }

// table finds a tensor whose rows have the given shape.
func (w *weightFile) table(name string, rowShape ...int) table {
	info := w.tensors[name]
	if info.Type != "F32" || len(info.Offsets) != 2 || len(info.Shape) == 0 || !slices.Equal(info.Shape[1:], rowShape) {
		w.fail(fmt.Errorf("tensor %s is missing or has another shape", name))
		return table{}
	}
	return table{io.NewSectionReader(w.file, w.start+info.Offsets[0], info.Offsets[1]-info.Offsets[0])}
}

// read returns a whole tensor, or zeros after an error.
func (w *weightFile) read(name string, rows int, rowShape ...int) []float32 {
	size := rows
	for _, n := range rowShape {
		size *= n
	}
	values := make([]float32, size)
	if t := w.table(name, rowShape...); w.err == nil {
		if err := t.read(values, make([]byte, 4*size), 0); err != nil {
			w.fail(fmt.Errorf("read tensor %s: %w", name, err))
		}
	}
	return values
}

func (w *weightFile) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

// read fills dst with the index-th run of len(dst) values, by way of raw.
func (t table) read(dst []float32, raw []byte, index int) error {
	if _, err := t.ReadAt(raw, int64(index)*int64(len(raw))); err != nil {
		return err
	}
	for i := range dst {
		dst[i] = math.Float32frombits(binary.LittleEndian.Uint32(raw[4*i:]))
	}
	return nil
}

// dense reads the named linear layers as one, with their outputs side by side.
func (w *weightFile) dense(build func(tensor.Matrix, []float32) tensor.Dense, in, out int, names ...string) tensor.Dense {
	var weights, bias []float32
	for _, name := range names {
		weights = append(weights, w.read(name+".weight", out, in)...)
		bias = append(bias, w.read(name+".bias", out)...)
	}
	return build(tensor.Matrix{Values: weights, Stride: in}, bias)
}

func (w *weightFile) norm(name string) tensor.Norm {
	return tensor.Norm{Gain: w.read(name+".weight", Width), Bias: w.read(name+".bias", Width)}
}
