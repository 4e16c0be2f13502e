//go:build !goexperiment.simd

package tensor

import "math"

// SIMD reports whether this build uses the processor's vector instructions.
const SIMD = false

// These do what their namesakes in kernels_simd.go do.

func TileColumns() int { return 8 }

func Multiply(dst Matrix, a View, b Matrix, rows, columns, depth int) {
	for column := 0; column < columns; column += 8 {
		for row := range rows {
			var s0, s1, s2, s3, s4, s5, s6, s7 float32
			for k := range depth {
				x := a.values[row*a.rowStep+k*a.columnStep]
				at := k*b.Stride + column
				y := b.Values[at : at+8]
				s0, s1, s2, s3 = s0+x*y[0], s1+x*y[1], s2+x*y[2], s3+x*y[3]
				s4, s5, s6, s7 = s4+x*y[4], s5+x*y[5], s6+x*y[6], s7+x*y[7]
			}
			copy(dst.Values[row*dst.Stride+column:], []float32{s0, s1, s2, s3, s4, s5, s6, s7})
		}
	}
}

func Add(x, y []float32) {
	for i := range x {
		x[i] += y[i]
	}
}

func AddAndNorm(x, y []float32, n Norm) {
	Add(x, y)
	var sum, squares float32
	for _, v := range x {
		sum += v
	}
	mean := sum / float32(len(x))
	for _, v := range x {
		squares += (v - mean) * (v - mean)
	}
	scale := float32(1 / math.Sqrt(float64(squares)/float64(len(x))+normEpsilon))
	for i, v := range x {
		x[i] = (v-mean)*scale*n.Gain[i] + n.Bias[i]
	}
}

func GELU(x []float32) {
	for i, v := range x {
		x[i] = v * float32(1+math.Erf(float64(v)/math.Sqrt2)) / 2
	}
}

func Softmax(m Matrix) {
	for column := range m.Stride {
		top, sum := m.Values[column], float32(0)
		for i := column; i < len(m.Values); i += m.Stride {
			top = max(top, m.Values[i])
		}
		for i := column; i < len(m.Values); i += m.Stride {
			m.Values[i] = float32(math.Exp(float64(m.Values[i] - top)))
			sum += m.Values[i]
		}
		for i := column; i < len(m.Values); i += m.Stride {
			m.Values[i] /= sum
		}
	}
}
