//go:build goexperiment.simd

package bert

import (
	"simd/archsimd"
	"testing"
)

func TestTheAVX2KernelMultipliesOnWiderProcessorsToo(t *testing.T) {
	if !archsimd.X86.AVX2() {
		t.Skip("this processor has no AVX2")
	}
	checkDense(t, func(weights matrix, bias []float32) dense {
		d := newDense(weights, bias).(*intDense)
		d.multiply = multiplyPairs256
		return d
	})
}
