//go:build goexperiment.simd

package verifier

import "simd"

// accumulate adds to dst each row of rows, times the matching value of x. The
// length of dst is that of a row, and a multiple of 64.
func accumulate(dst, x, rows []float32) {
	var zero simd.Float32s
	lanes := zero.Len()
	for column := 0; column < len(dst); column += 4 * lanes {
		out := dst[column : column+4*lanes]
		s0, s1 := simd.LoadFloat32s(out), simd.LoadFloat32s(out[lanes:])
		s2, s3 := simd.LoadFloat32s(out[2*lanes:]), simd.LoadFloat32s(out[3*lanes:])
		at := column
		for _, value := range x {
			row, factor := rows[at:at+4*lanes], simd.BroadcastFloat32s(value)
			at += len(dst)
			s0, s1 = simd.LoadFloat32s(row).MulAdd(factor, s0), simd.LoadFloat32s(row[lanes:]).MulAdd(factor, s1)
			s2, s3 = simd.LoadFloat32s(row[2*lanes:]).MulAdd(factor, s2), simd.LoadFloat32s(row[3*lanes:]).MulAdd(factor, s3)
		}
		s0.Store(out)
		s1.Store(out[lanes:])
		s2.Store(out[2*lanes:])
		s3.Store(out[3*lanes:])
	}
	leaveVectors()
}
