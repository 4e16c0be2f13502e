//go:build goexperiment.simd && !amd64

package verifier

func leaveVectors() {}
