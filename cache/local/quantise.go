package local

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
)

// blockSize is how many values are mixed together. Vectors are padded to a
// multiple of it.
const blockSize = 128

// signBlock has one bit for each value of a block.
type signBlock [blockSize / 64]uint64

var errNoDirection = errors.New("the vector is empty, zero or not finite")

// flips are arbitrary signs that keep a regular vector from lining up with the
// transform's own pattern.
var flips = func() (flips [blockSize]float32) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range flips {
		flips[i] = float32(2*random.IntN(2) - 1)
	}
	return flips
}()

// rotate writes the vector to buffer, scaled to length 1 and turned by a
// Walsh-Hadamard transform. That keeps every cosine and evens out the values,
// so that sign bits and bytes also suit a model with a few dominant dimensions.
func rotate(buffer, values []float32) ([]float32, error) {
	var squares float64
	for _, v := range values {
		squares += float64(v) * float64(v)
	}
	if squares == 0 || math.IsNaN(squares) || math.IsInf(squares, 0) {
		return nil, errNoDirection
	}
	scale := float32(1 / math.Sqrt(squares*blockSize))
	size := (len(values) + blockSize - 1) / blockSize * blockSize
	buffer = slices.Grow(buffer[:0], size)[:size]
	for i, v := range values {
		buffer[i] = v * scale * flips[i%blockSize]
	}
	clear(buffer[len(values):])
	for start := 0; start < size; start += blockSize {
		hadamard((*[blockSize]float32)(buffer[start:]))
	}
	return buffer, nil
}

// hadamard takes the transform's seven steps as one and three pairs, which
// halves its reads and writes of the block.
func hadamard(block *[blockSize]float32) {
	const half = blockSize / 2
	var other [blockSize]float32
	for i := range half {
		a, b := block[2*i], block[2*i+1]
		other[i], other[half+i] = a+b, a-b
	}
	twoSteps(block, &other)
	twoSteps(&other, block)
	twoSteps(block, &other)
}

func twoSteps(out, in *[blockSize]float32) {
	const quarter = blockSize / 4
	for i := range quarter {
		a, b, c, d := in[4*i], in[4*i+1], in[4*i+2], in[4*i+3]
		a, b, c, d = a+b, a-b, c+d, c-d
		out[i], out[quarter+i], out[2*quarter+i], out[3*quarter+i] = a+c, b+d, a-c, b-d
	}
}

// quantised is a vector in bytes. Times scale, they have length 1.
type quantised struct {
	values []int8
	scale  float32
}

func quantise(rotated []float32) quantised {
	var largest uint32 // the bits of positive floats are ordered as they are
	for _, v := range rotated {
		largest = max(largest, math.Float32bits(v)&^(1<<31))
	}
	step := math.MaxInt8 / math.Float32frombits(largest)
	values := make([]int8, len(rotated))
	squares := 0
	for i, v := range rotated {
		n := int(v*step+128.5) - 128
		values[i] = int8(n)
		squares += n * n
	}
	return quantised{values, float32(1 / math.Sqrt(float64(squares)))}
}

func appendSigns(signs []signBlock, rotated []float32) []signBlock {
	for start := 0; start < len(rotated); start += blockSize {
		block := (*[blockSize]float32)(rotated[start:])
		var low, high uint64
		for i := range 64 {
			low = low<<1 | uint64(math.Float32bits(block[i])>>31)
			high = high<<1 | uint64(math.Float32bits(block[64+i])>>31)
		}
		signs = append(signs, signBlock{low, high})
	}
	return signs
}

// queryScale turns a rotated query's values into integers. Their dot product
// with a point's bytes, both being of bounded length, fits 32 bits.
const queryScale = math.MaxInt16 - 1

func quantiseQuery(rotated []float32) []int16 {
	values := make([]int16, len(rotated))
	for i, v := range rotated {
		values[i] = int16(math.Round(float64(v) * queryScale))
	}
	return values
}

func (q quantised) cosine(query []int16) float64 {
	return max(-1, min(1, float64(dot(query, q.values))*float64(q.scale)/queryScale))
}

// plainDot is dot for any processor.
func plainDot(query []int16, values []int8) (sum int32) {
	for start := 0; start < len(query); start += 8 {
		q, v := (*[8]int16)(query[start:]), (*[8]int8)(values[start:])
		sum += int32(q[0])*int32(v[0]) + int32(q[1])*int32(v[1]) + int32(q[2])*int32(v[2]) + int32(q[3])*int32(v[3]) +
			int32(q[4])*int32(v[4]) + int32(q[5])*int32(v[5]) + int32(q[6])*int32(v[6]) + int32(q[7])*int32(v[7])
	}
	return sum
}
