//go:build goexperiment.simd

package bert

import (
	"math"
	"simd"
	"simd/archsimd"
)

// intDense multiplies 16-bit integers. That halves the bytes that a pass reads
// and doubles the products in an instruction, and moves a finished vector by
// less than a millionth in cosine.
type intDense struct {
	weights     [][panelWidth]int32 // pairs, panel after panel
	units, bias []float32
	multiply    func(q *quantized, panel [][panelWidth]int32)
}

func newDense(weights matrix, bias []float32) dense {
	if !archsimd.X86.AVX2() {
		return newFloatDense(weights, bias)
	}
	var q quantized
	quantize(&q, weights)
	d := &intDense{units: q.units, bias: bias, multiply: multiplyPairs256}
	if archsimd.X86.AVX512() {
		d.multiply = multiplyPairs512
	}
	d.weights = make([][panelWidth]int32, len(q.pairs)/panelWidth)
	for i, pair := range inPanels(q.pairs, len(bias)) {
		d.weights[i/panelWidth][i%panelWidth] = pair
	}
	return d
}

func (d *intDense) apply(dst, src matrix, q *quantized) {
	quantize(q, src)
	depth := src.stride / 2
	for out := 0; out < len(d.bias); out += panelWidth {
		d.multiply(q, d.weights[out/panelWidth*depth:][:depth])
		rescale(dst.from(0, out), q, d.units[out:], d.bias[out:])
	}
	archsimd.ClearAVXUpperBits() // or scalar arithmetic is slow on Intel processors
}

// rescale turns a panel of sums into outputs.
func rescale(dst matrix, q *quantized, units, bias []float32) {
	var sum simd.Float32s
	for i := 0; i < panelWidth; i += sum.Len() {
		unit, offset := simd.LoadFloat32s(units[i:]), simd.LoadFloat32s(bias[i:])
		for row := range q.units {
			sum = simd.LoadInt32s(q.sums[row][i:]).ConvertToFloat32().Mul(simd.BroadcastFloat32s(q.units[row]))
			sum.MulAdd(unit, offset).Store(dst.values[row*dst.stride+i:])
		}
	}
}

// quantize scales each row of m to the same length. By Cauchy-Schwarz no value can
// then overflow 16 bits, and no product of two rows 32.
func quantize(q *quantized, m matrix) {
	const length, offset = 32000, 1 << 15
	half := m.stride / 2
	padded := (m.rows() + tileRows - 1) / tileRows * tileRows // the sums of the extra rows are ignored
	q.pairs, q.sums, q.units = resized(q.pairs, padded*half), resized(q.sums, padded), resized(q.units, m.rows())
	for r := range m.rows() {
		row, pairs := m.row(r), q.pairs[r*half:]
		var squares simd.Float32s
		for i := 0; i < len(row); i += squares.Len() {
			v := simd.LoadFloat32s(row[i:])
			squares = v.MulAdd(v, squares)
		}
		unit := float32(math.Sqrt(float64(total(squares))))/length + 1e-20
		q.units[r] = unit
		// Conversion truncates, so values are rounded while offset above zero.
		scale, up := simd.BroadcastFloat32s(1/unit), simd.BroadcastFloat32s(offset+0.5)
		down := simd.BroadcastInt32s(offset | -offset<<16)
		for i := 0; i < half; i += scale.Len() {
			low := simd.LoadFloat32s(row[i:]).MulAdd(scale, up).ConvertToInt32()
			high := simd.LoadFloat32s(row[half+i:]).MulAdd(scale, up).ConvertToInt32()
			high.ShiftAllLeft(16).Or(low).Xor(down).Store(pairs[i:])
		}
	}
}

// multiplyPairs512 sets the sums of q to its rows times a panel. The portable
// simd package has no product of pairs, so each vector size has its own kernel.
func multiplyPairs512(q *quantized, panel [][panelWidth]int32) {
	for row := 0; row < len(q.sums); row += tileRows {
		multiplyTile512((*[tileRows][panelWidth]int32)(q.sums[row:]), q.pairs[row*len(panel):], panel)
	}
}

func multiplyTile512(sums *[tileRows][panelWidth]int32, pairs []int32, panel [][panelWidth]int32) {
	n := len(panel)
	a0, a1, a2, a3 := pairs[:n], pairs[n:][:n], pairs[2*n:][:n], pairs[3*n:][:n]
	var left0, left1, left2, left3, right0, right1, right2, right3 archsimd.Int32x16
	for k := range panel {
		left := halves512(archsimd.LoadInt32x16(panel[k][:]))
		right := halves512(archsimd.LoadInt32x16(panel[k][16:]))
		x := halves512(archsimd.BroadcastInt32x16(a0[k]))
		left0, right0 = left0.Add(left.DotProductPairs(x)), right0.Add(right.DotProductPairs(x))
		x = halves512(archsimd.BroadcastInt32x16(a1[k]))
		left1, right1 = left1.Add(left.DotProductPairs(x)), right1.Add(right.DotProductPairs(x))
		x = halves512(archsimd.BroadcastInt32x16(a2[k]))
		left2, right2 = left2.Add(left.DotProductPairs(x)), right2.Add(right.DotProductPairs(x))
		x = halves512(archsimd.BroadcastInt32x16(a3[k]))
		left3, right3 = left3.Add(left.DotProductPairs(x)), right3.Add(right.DotProductPairs(x))
	}
	left0.Store(sums[0][:])
	right0.Store(sums[0][16:])
	left1.Store(sums[1][:])
	right1.Store(sums[1][16:])
	left2.Store(sums[2][:])
	right2.Store(sums[2][16:])
	left3.Store(sums[3][:])
	right3.Store(sums[3][16:])
}

// multiplyPairs256 takes one row at a time, for want of registers.
func multiplyPairs256(q *quantized, panel [][panelWidth]int32) {
	for row := range q.units {
		var s0, s1, s2, s3 archsimd.Int32x8
		for k, pair := range q.pairs[row*len(panel):][:len(panel)] {
			x, weights := halves256(archsimd.BroadcastInt32x8(pair)), &panel[k]
			s0 = s0.Add(x.DotProductPairs(halves256(archsimd.LoadInt32x8(weights[0:]))))
			s1 = s1.Add(x.DotProductPairs(halves256(archsimd.LoadInt32x8(weights[8:]))))
			s2 = s2.Add(x.DotProductPairs(halves256(archsimd.LoadInt32x8(weights[16:]))))
			s3 = s3.Add(x.DotProductPairs(halves256(archsimd.LoadInt32x8(weights[24:]))))
		}
		s0.Store(q.sums[row][0:])
		s1.Store(q.sums[row][8:])
		s2.Store(q.sums[row][16:])
		s3.Store(q.sums[row][24:])
	}
}

func halves512(pairs archsimd.Int32x16) archsimd.Int16x32 {
	return pairs.ToBits().ReshapeToUint16s().BitsToInt16()
}

func halves256(pairs archsimd.Int32x8) archsimd.Int16x16 {
	return pairs.ToBits().ReshapeToUint16s().BitsToInt16()
}
