//go:build !(goexperiment.simd && amd64)

package bert

func newDense(weights matrix, bias []float32) dense { return newFloatDense(weights, bias) }
