//go:build !goexperiment.simd

package bert

import "math"

// SIMD reports whether this build uses the processor's vector instructions.
const SIMD = false

// These do what their namesakes in kernels_simd.go do.

func tileColumns() int { return 8 }

func multiply(dst matrix, a view, b matrix, rows, columns, depth int) {
	for column := 0; column < columns; column += 8 {
		for row := range rows {
			var s0, s1, s2, s3, s4, s5, s6, s7 float32
			for k := range depth {
				x := a.values[row*a.rowStep+k*a.columnStep]
				at := k*b.stride + column
				y := b.values[at : at+8]
				s0, s1, s2, s3 = s0+x*y[0], s1+x*y[1], s2+x*y[2], s3+x*y[3]
				s4, s5, s6, s7 = s4+x*y[4], s5+x*y[5], s6+x*y[6], s7+x*y[7]
			}
			copy(dst.values[row*dst.stride+column:], []float32{s0, s1, s2, s3, s4, s5, s6, s7})
		}
	}
}

func add(x, y []float32) {
	for i := range x {
		x[i] += y[i]
	}
}

func addAndNorm(x, y []float32, n norm) {
	add(x, y)
	var sum, squares float32
	for _, v := range x {
		sum += v
	}
	mean := sum / Width
	for _, v := range x {
		squares += (v - mean) * (v - mean)
	}
	scale := float32(1 / math.Sqrt(float64(squares)/Width+normEpsilon))
	for i, v := range x {
		x[i] = (v-mean)*scale*n.gain[i] + n.bias[i]
	}
}

func gelu(x []float32) {
	for i, v := range x {
		x[i] = v * float32(1+math.Erf(float64(v)/math.Sqrt2)) / 2
	}
}

func softmax(m matrix) {
	for column := range m.stride {
		top, sum := m.values[column], float32(0)
		for i := column; i < len(m.values); i += m.stride {
			top = max(top, m.values[i])
		}
		for i := column; i < len(m.values); i += m.stride {
			m.values[i] = float32(math.Exp(float64(m.values[i] - top)))
			sum += m.values[i]
		}
		for i := column; i < len(m.values); i += m.stride {
			m.values[i] /= sum
		}
	}
}
