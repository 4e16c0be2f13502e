//go:build !goexperiment.simd

package verifier

// accumulate adds to dst each row of rows, times the matching value of x.
func accumulate(dst, x, rows []float32) {
	for i, factor := range x {
		for j, value := range rows[i*len(dst):][:len(dst)] {
			dst[j] += factor * value
		}
	}
}
