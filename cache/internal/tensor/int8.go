//go:build amd64 || arm64

package tensor

import "math"

// Dense layers multiply 8-bit integers. Each block of blockDepth inputs has a
// scale of its own, for each token and for each output's weights, so that one
// large value coarsens only its neighbours.
//
// AVX2 and plain NEON are fastest if they add products in 16 bits. They keep two
// such sums for a block: of values 0 and 1 in each group of four, and of values
// 2 and 3. No such half of a block is longer than maxLength + √32/2 once rounded,
// so by Cauchy-Schwarz the sums stay below 2^15 for any input.
const (
	blockDepth = 64
	maxLength  = 178
)

// inputBlock is blockDepth values of one token.
//
//nolint:unused // only the assembly reads and writes the fields
type inputBlock struct {
	values [blockDepth]int8 // plus 128 on amd64, which multiplies unsigned by signed bytes
	unit   float32          // what 1 stands for
}

// weightBlock is blockDepth weights for each of panelWidth outputs.
type weightBlock struct {
	values [blockDepth / 4][panelWidth][4]int8
	units  [panelWidth]float32
	starts [panelWidth]int32 // of the sums, to take the inputs' 128 out again
}

// kernel is the assembly for one kind of processor.
type kernel struct {
	name      string
	supported bool
	// multiply adds the products for one panel of outputs to an even number of
	// Rows of dst, which are stride values apart. The inputs lie block after
	// block, and within a block row after row.
	multiply func(dst *float32, stride int, inputs *inputBlock, rows int, weights *weightBlock, blocks int)
	// start, if set, gives a value of weightBlock.starts from the sums of the halves' weights.
	start func(halves [2]int32) int32
}

// quantize fills a block of dst from each of the rows of src, which are stride values apart.
//
//go:noescape
func quantize(dst *inputBlock, src *float32, stride, rows int)

// Scratch is the memory that a dense layer works in.
type Scratch struct{ inputs []inputBlock }

type int8Dense struct {
	kernel  kernel
	weights []weightBlock // panel after panel
	bias    []float32
}

// NewDense takes a row of weights for each output. Inputs come in multiples of
// 64, and outputs in multiples of 32.
func NewDense(weights Matrix, bias []float32) Dense {
	for _, k := range kernels {
		if k.supported {
			return newInt8Dense(k, weights, bias)
		}
	}
	return NewFloatDense(weights, bias)
}

func newInt8Dense(k kernel, weights Matrix, bias []float32) Dense {
	blocks := weights.Stride / blockDepth
	d := &int8Dense{k, make([]weightBlock, len(bias)/panelWidth*blocks), bias}
	for out := range bias {
		for i := range blocks {
			block := &d.weights[out/panelWidth*blocks+i]
			halves := block.set(out%panelWidth, weights.Row(out)[i*blockDepth:][:blockDepth])
			if k.start != nil {
				block.starts[out%panelWidth] = k.start(halves)
			}
		}
	}
	return d
}

// set rounds one output's weights, and returns the sum of each half.
func (b *weightBlock) set(out int, weights []float32) (sums [2]int32) {
	var squares [2]float64
	var largest float64
	for i := 0; i < blockDepth; i += 2 {
		x, y := float64(weights[i]), float64(weights[i+1])
		squares[i/2%2] += x*x + y*y
		// AVX2 saturates the sum of two neighbours' products, whose inputs go up to 255.
		largest = max(largest, math.Abs(x), math.Abs(y), math.Abs(x+y))
	}
	unit := max(largest/127, math.Sqrt(max(squares[0], squares[1]))/maxLength, 1e-12)
	b.units[out] = float32(unit)
	for i, weight := range weights {
		rounded := int8(math.RoundToEven(float64(weight) / unit))
		b.values[i/4][out][i%4] = rounded
		sums[i/2%2] += int32(rounded)
	}
	return sums
}

func (d *int8Dense) Apply(dst, src Matrix, s *Scratch) {
	blocks, rows := src.Stride/blockDepth, src.Rows()
	even := rows + rows%2
	s.inputs = resized(s.inputs, blocks*even)
	for i := range blocks {
		s.inputs[i*even+even-1] = inputBlock{}
		quantize(&s.inputs[i*even], &src.Values[i*blockDepth], src.Stride, rows)
	}
	sums := dst.Values[:even*dst.Stride] // a matrix has room for one more row
	for row := range even {
		copy(sums[row*dst.Stride:], d.bias)
	}
	for out := 0; out < len(d.bias); out += panelWidth {
		d.kernel.multiply(&sums[out], dst.Stride, &s.inputs[0], even, &d.weights[out/panelWidth*blocks], blocks)
	}
}
