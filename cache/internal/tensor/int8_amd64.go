package tensor

import "golang.org/x/sys/cpu"

// kernels lists the fastest first.
var kernels = []kernel{
	{
		name: "VNNI", supported: cpu.X86.HasAVX512F && cpu.X86.HasAVX512VNNI, multiply: multiplyVNNI,
		start: func(halves [2]int32) int32 { return -128 * (halves[0] + halves[1]) },
	},
	{
		name: "AVX2", supported: cpu.X86.HasAVX2 && cpu.X86.HasFMA, multiply: multiplyAVX2,
		// Sums in 16 bits may wrap around on the way, since their results fit.
		start: func(halves [2]int32) int32 { return (-128*halves[0])&0xffff | (-128*halves[1])<<16 },
	},
}

//go:noescape
func multiplyAVX2(dst *float32, stride int, inputs *inputBlock, rows int, weights *weightBlock, blocks int)

//go:noescape
func multiplyVNNI(dst *float32, stride int, inputs *inputBlock, rows int, weights *weightBlock, blocks int)
