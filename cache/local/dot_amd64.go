//go:build goexperiment.simd

package local

import "simd/archsimd"

// dot multiplies two vectors whose length is a multiple of blockSize.
func dot(query []int16, values []int8) (sum int32) {
	if !archsimd.X86.AVX2() {
		return plainDot(query, values)
	}
	var sums archsimd.Int32x8
	for start := 0; start < len(query); start += 32 {
		q, v := (*[32]int16)(query[start:]), (*[32]int8)(values[start:])
		low := archsimd.LoadInt8x16(v[:16]).ExtendToInt16().DotProductPairs(archsimd.LoadInt16x16(q[:16]))
		high := archsimd.LoadInt8x16(v[16:]).ExtendToInt16().DotProductPairs(archsimd.LoadInt16x16(q[16:]))
		sums = sums.Add(low.Add(high))
	}
	var lanes [8]int32
	sums.StoreArray(&lanes)
	archsimd.ClearAVXUpperBits()
	for _, lane := range lanes {
		sum += lane
	}
	return sum
}
