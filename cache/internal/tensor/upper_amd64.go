//go:build goexperiment.simd

package tensor

import "simd/archsimd"

// leaveVectors follows a use of the wide registers. Until their upper halves
// are cleared, some processors run scalar code many times slower.
func leaveVectors() {
	if archsimd.X86.AVX() {
		archsimd.ClearAVXUpperBits()
	}
}
