//go:build goexperiment.simd

package tensor

import (
	"math"
	"simd"
)

// SIMD reports whether this build uses the processor's vector instructions.
const SIMD = true

// TileColumns is how many columns multiply computes at once.
func TileColumns() int {
	var v simd.Float32s
	return 2 * v.Len()
}

// Multiply sets rows × columns cells of dst to the product of a, which is
// Rows × depth, and b, which is depth × columns. Columns come in whole tiles.
func Multiply(dst Matrix, a View, b Matrix, rows, columns, depth int) {
	var zero simd.Float32s
	lanes := zero.Len()
	for column := 0; column < columns; column += 2 * lanes {
		for r0 := 0; r0 < rows; r0 += tileRows {
			// A last tile that is short repeats its last row.
			r1, r2, r3 := min(r0+1, rows-1), min(r0+2, rows-1), min(r0+3, rows-1)
			n := (depth-1)*a.columnStep + 1
			a0, a1 := a.values[r0*a.rowStep:][:n], a.values[r1*a.rowStep:][:n]
			a2, a3 := a.values[r2*a.rowStep:][:n], a.values[r3*a.rowStep:][:n]
			var left0, left1, left2, left3, right0, right1, right2, right3 simd.Float32s
			at := column
			for k := uint(0); k < uint(n); k += uint(a.columnStep) {
				pair := b.Values[at : at+2*lanes : at+2*lanes]
				at += b.Stride
				left, right := simd.LoadFloat32s(pair), simd.LoadFloat32s(pair[lanes:])
				x := simd.BroadcastFloat32s(a0[k])
				left0, right0 = left.MulAdd(x, left0), right.MulAdd(x, right0)
				x = simd.BroadcastFloat32s(a1[k])
				left1, right1 = left.MulAdd(x, left1), right.MulAdd(x, right1)
				x = simd.BroadcastFloat32s(a2[k])
				left2, right2 = left.MulAdd(x, left2), right.MulAdd(x, right2)
				x = simd.BroadcastFloat32s(a3[k])
				left3, right3 = left.MulAdd(x, left3), right.MulAdd(x, right3)
			}
			left0.Store(dst.Values[r0*dst.Stride+column:])
			left1.Store(dst.Values[r1*dst.Stride+column:])
			left2.Store(dst.Values[r2*dst.Stride+column:])
			left3.Store(dst.Values[r3*dst.Stride+column:])
			right0.Store(dst.Values[r0*dst.Stride+column+lanes:])
			right1.Store(dst.Values[r1*dst.Stride+column+lanes:])
			right2.Store(dst.Values[r2*dst.Stride+column+lanes:])
			right3.Store(dst.Values[r3*dst.Stride+column+lanes:])
		}
	}
	leaveVectors()
}

// Add adds y to x.
func Add(x, y []float32) {
	var sum simd.Float32s
	for i := 0; i < len(x); i += sum.Len() {
		sum = simd.LoadFloat32s(x[i:]).Add(simd.LoadFloat32s(y[i:]))
		sum.Store(x[i:])
	}
}

// AddAndNorm sets x to the layer norm of x+y.
func AddAndNorm(x, y []float32, n Norm) {
	y, gain, bias, width := y[:len(x)], n.Gain[:len(x)], n.Bias[:len(x)], float32(len(x))
	var sum, squares simd.Float32s
	for i := 0; i < len(x); i += sum.Len() {
		v := simd.LoadFloat32s(x[i:]).Add(simd.LoadFloat32s(y[i:]))
		v.Store(x[i:])
		sum, squares = sum.Add(v), v.MulAdd(v, squares)
	}
	mean := total(sum) / width // small beside the spread, so little cancels in the variance
	variance := max(total(squares)/width-mean*mean, 0)
	shift, scale := simd.BroadcastFloat32s(mean), simd.BroadcastFloat32s(float32(1/math.Sqrt(float64(variance)+normEpsilon)))
	for i := 0; i < len(x); i += sum.Len() {
		v := simd.LoadFloat32s(x[i:]).Sub(shift).Mul(scale)
		v.MulAdd(simd.LoadFloat32s(gain[i:]), simd.LoadFloat32s(bias[i:])).Store(x[i:])
	}
}

func total(v simd.Float32s) (sum float32) {
	var lanes [panelWidth / 2]float32
	v.Store(lanes[:])
	for _, lane := range lanes[:v.Len()] {
		sum += lane
	}
	return sum
}

// GELU sets each x to x·Φ(x), with erfc from Abramowitz and Stegun 7.1.28,
// which is off by less than 3e-7.
func GELU(x []float32) {
	c1, c2, c3 := simd.BroadcastFloat32s(0.0705230784), simd.BroadcastFloat32s(0.0422820123), simd.BroadcastFloat32s(0.0092705272)
	c4, c5, c6 := simd.BroadcastFloat32s(0.0001520143), simd.BroadcastFloat32s(0.0002765672), simd.BroadcastFloat32s(0.0000430638)
	one, half, rootHalf := simd.BroadcastFloat32s(1), simd.BroadcastFloat32s(0.5), simd.BroadcastFloat32s(1/math.Sqrt2)
	limit := simd.BroadcastFloat32s(6) // past it erfc is nothing, and its power would overflow
	var zero simd.Float32s
	for i := 0; i < len(x); i += zero.Len() {
		v := simd.LoadFloat32s(x[i:])
		size := v.Abs()
		z := size.Mul(rootHalf).Min(limit)
		p := c6.MulAdd(z, c5).MulAdd(z, c4).MulAdd(z, c3).MulAdd(z, c2).MulAdd(z, c1).MulAdd(z, one)
		p = p.Mul(p)
		p = p.Mul(p)
		p = p.Mul(p)
		p = p.Mul(p)
		v.Max(zero).Sub(size.Mul(half).Div(p)).Store(x[i:])
	}
}

// Softmax turns each column into weights that add up to 1. Columns come in whole tiles.
func Softmax(m Matrix) {
	// e^x is 2^whole · 2^fraction: the first goes into the exponent bits, and
	// the second, with a fraction within ±½, is a short Taylor series.
	const l = math.Ln2
	c1, c2, c3 := simd.BroadcastFloat32s(l), simd.BroadcastFloat32s(l*l/2), simd.BroadcastFloat32s(l*l*l/6)
	c4, c5 := simd.BroadcastFloat32s(l*l*l*l/24), simd.BroadcastFloat32s(l*l*l*l*l/120)
	one, half, log2e := simd.BroadcastFloat32s(1), simd.BroadcastFloat32s(0.5), simd.BroadcastFloat32s(math.Log2E)
	floor := simd.BroadcastFloat32s(-40) // keeps clear of slow subnormal numbers
	for first := 0; first < m.Stride; first += one.Len() {
		columns := m.Values[first:]
		top := simd.LoadFloat32s(columns)
		for i := 0; i < len(columns); i += m.Stride {
			top = top.Max(simd.LoadFloat32s(columns[i:]))
		}
		var sum simd.Float32s
		for i := 0; i < len(columns); i += m.Stride {
			x := simd.LoadFloat32s(columns[i:]).Sub(top).Max(floor).Mul(log2e)
			whole := x.Sub(half).ConvertToInt32()
			f := x.Sub(whole.ConvertToFloat32())
			power := c5.MulAdd(f, c4).MulAdd(f, c3).MulAdd(f, c2).MulAdd(f, c1).MulAdd(f, one)
			power = power.ToBits().Add(whole.ShiftAllLeft(23).ToBits()).BitsToFloat32()
			power.Store(columns[i:])
			sum = sum.Add(power)
		}
		scale := one.Div(sum)
		for i := 0; i < len(columns); i += m.Stride {
			simd.LoadFloat32s(columns[i:]).Mul(scale).Store(columns[i:])
		}
	}
}
