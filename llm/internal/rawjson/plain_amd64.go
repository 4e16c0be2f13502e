//go:build goexperiment.simd

package rawjson

import (
	"math/bits"
	"simd/archsimd"
)

// skipPlain returns the offset of the next quote, backslash or control character.
func skipPlain(text []byte, i int) int {
	const width = 32
	if !archsimd.X86.AVX2() {
		return skipPlainWords(text, i)
	}
	quote, backslash, control := archsimd.BroadcastUint8x32('"'), archsimd.BroadcastUint8x32('\\'), archsimd.BroadcastUint8x32(' '-1)
	var found uint32
	for ; found == 0 && i+width <= len(text); i += width {
		chunk := archsimd.LoadUint8x32(text[i : i+width])
		found = chunk.Equal(quote).Or(chunk.Equal(backslash)).Or(chunk.Min(control).Equal(chunk)).ToBits()
	}
	archsimd.ClearAVXUpperBits() // or the scalar code that follows is slow on some processors
	if found != 0 {
		return i - width + bits.TrailingZeros32(found)
	}
	return skipPlainWords(text, i)
}
