//go:build goexperiment.simd

package bert

import (
	"math"
	"simd"
	"simd/archsimd"
	"slices"
)

// intDense multiplies 16-bit integers. That halves the bytes that a pass reads
// and doubles the products in an instruction, and moves a finished vector by
// less than a millionth in cosine.
type intDense struct {
	weights     [][panelWidth]int32 // pairs, panel after panel
	units, bias []float32
	multiply    func(sums *tile, a *[tileRows][]int32, panel [][panelWidth]int32)
}

func newDense(weights matrix, bias []float32) dense {
	if !archsimd.X86.AVX2() {
		return newFloatDense(weights, bias)
	}
	var q quantized
	quantize(&q, weights)
	d := &intDense{units: q.units, bias: bias, multiply: multiplyTile256}
	if archsimd.X86.AVX512() {
		d.multiply = multiplyTile512
	}
	d.weights = make([][panelWidth]int32, len(q.pairs)/panelWidth)
	for i, pair := range inPanels(q.pairs, len(bias)) {
		d.weights[i/panelWidth][i%panelWidth] = pair
	}
	return d
}

func (d *intDense) apply(dst, src matrix, q *quantized) {
	quantize(q, src)
	rows, depth := src.rows(), src.stride/2
	for out := 0; out < len(d.bias); out += panelWidth {
		panel := d.weights[out/panelWidth*depth:][:depth]
		for first := 0; first < rows; first += tileRows {
			var a [tileRows][]int32
			for i := range a {
				a[i] = q.pairs[min(first+i, rows-1)*depth:] // a short tile repeats its last row
			}
			d.multiply(&q.sums, &a, panel)
			for i := range min(tileRows, rows-first) {
				rescale(dst.row(first + i)[out:], &q.sums[i], q.units[first+i], d.units[out:], d.bias[out:])
			}
		}
	}
}

func rescale(dst []float32, sums *[panelWidth]int32, unit float32, units, bias []float32) {
	scale := simd.BroadcastFloat32s(unit)
	for i := 0; i < panelWidth; i += scale.Len() {
		sum := simd.LoadInt32s(sums[i:]).ConvertToFloat32().Mul(scale)
		sum.MulAdd(simd.LoadFloat32s(units[i:]), simd.LoadFloat32s(bias[i:])).Store(dst[i:])
	}
}

// quantize scales each row of m to the same length. By Cauchy-Schwarz no value can
// then overflow 16 bits, and no product of two rows 32.
func quantize(q *quantized, m matrix) {
	const length, offset = 32000, 1 << 15
	half := m.stride / 2
	q.pairs, q.units = slices.Grow(q.pairs[:0], len(m.values)/2)[:len(m.values)/2], slices.Grow(q.units[:0], m.rows())
	for r := range m.rows() {
		row, pairs := m.row(r), q.pairs[r*half:]
		var squares simd.Float32s
		for i := 0; i < len(row); i += squares.Len() {
			v := simd.LoadFloat32s(row[i:])
			squares = v.MulAdd(v, squares)
		}
		unit := float32(math.Sqrt(float64(total(squares))))/length + 1e-20
		q.units = append(q.units, unit)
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

// multiplyTile512 multiplies four rows by a panel. The portable simd package
// has no product of pairs, so there is a copy for each vector size.
func multiplyTile512(sums *tile, a *[tileRows][]int32, panel [][panelWidth]int32) {
	a0, a1, a2, a3 := a[0][:len(panel)], a[1][:len(panel)], a[2][:len(panel)], a[3][:len(panel)]
	var left0, left1, left2, left3, right0, right1, right2, right3 archsimd.Int32x16
	for k := range panel {
		left := archsimd.LoadInt32x16(panel[k][:]).AsInt16x32()
		right := archsimd.LoadInt32x16(panel[k][16:]).AsInt16x32()
		x := archsimd.BroadcastInt32x16(a0[k]).AsInt16x32()
		left0, right0 = left0.Add(left.DotProductPairs(x)), right0.Add(right.DotProductPairs(x))
		x = archsimd.BroadcastInt32x16(a1[k]).AsInt16x32()
		left1, right1 = left1.Add(left.DotProductPairs(x)), right1.Add(right.DotProductPairs(x))
		x = archsimd.BroadcastInt32x16(a2[k]).AsInt16x32()
		left2, right2 = left2.Add(left.DotProductPairs(x)), right2.Add(right.DotProductPairs(x))
		x = archsimd.BroadcastInt32x16(a3[k]).AsInt16x32()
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

func multiplyTile256(sums *tile, a *[tileRows][]int32, panel [][panelWidth]int32) {
	a0, a1, a2, a3 := a[0][:len(panel)], a[1][:len(panel)], a[2][:len(panel)], a[3][:len(panel)]
	for half := range 2 {
		at := half & 1 * 16
		var left0, left1, left2, left3, right0, right1, right2, right3 archsimd.Int32x8
		for k := range panel {
			left := archsimd.LoadInt32x8(panel[k][at:]).AsInt16x16()
			right := archsimd.LoadInt32x8(panel[k][at+8:]).AsInt16x16()
			x := archsimd.BroadcastInt32x8(a0[k]).AsInt16x16()
			left0, right0 = left0.Add(left.DotProductPairs(x)), right0.Add(right.DotProductPairs(x))
			x = archsimd.BroadcastInt32x8(a1[k]).AsInt16x16()
			left1, right1 = left1.Add(left.DotProductPairs(x)), right1.Add(right.DotProductPairs(x))
			x = archsimd.BroadcastInt32x8(a2[k]).AsInt16x16()
			left2, right2 = left2.Add(left.DotProductPairs(x)), right2.Add(right.DotProductPairs(x))
			x = archsimd.BroadcastInt32x8(a3[k]).AsInt16x16()
			left3, right3 = left3.Add(left.DotProductPairs(x)), right3.Add(right.DotProductPairs(x))
		}
		left0.Store(sums[0][at:])
		right0.Store(sums[0][at+8:])
		left1.Store(sums[1][at:])
		right1.Store(sums[1][at+8:])
		left2.Store(sums[2][at:])
		right2.Store(sums[2][at+8:])
		left3.Store(sums[3][at:])
		right3.Store(sums[3][at+8:])
	}
}
