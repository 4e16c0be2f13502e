package tensor

import "golang.org/x/sys/cpu"

// kernels lists the fastest first.
var kernels = []kernel{
	{name: "SDOT", supported: cpu.ARM64.HasASIMDDP, multiply: multiplySDOT},
	{name: "NEON", supported: true, multiply: multiplyNEON},
}

//go:noescape
func multiplySDOT(dst *float32, stride int, inputs *inputBlock, rows int, weights *weightBlock, blocks int)

//go:noescape
func multiplyNEON(dst *float32, stride int, inputs *inputBlock, rows int, weights *weightBlock, blocks int)
