//go:build goexperiment.simd && !amd64

package tensor

func leaveVectors() {}
