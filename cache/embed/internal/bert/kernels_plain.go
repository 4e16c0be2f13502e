//go:build !goexperiment.simd

package bert

import "math"

// SIMD reports whether this build uses the processor's vector instructions.
const SIMD = false

// These do what their namesakes in kernels_simd.go do.

func multiplyPanel(dst, a, b matrix, rows, depth int) {
	for column := 0; column < panelWidth; column += 8 {
		for row := range rows {
			var s0, s1, s2, s3, s4, s5, s6, s7 float32
			for k, x := range a.values[row*a.stride:][:depth] {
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

func softmax(row []float32, n int) {
	row = row[:n]
	top, sum := row[0], float32(0)
	for _, v := range row {
		top = max(top, v)
	}
	for i, v := range row {
		row[i] = float32(math.Exp(float64(v - top)))
		sum += row[i]
	}
	for i := range row {
		row[i] /= sum
	}
}
