//go:build !amd64 && !arm64

package bert

type scratch struct{}

func newDense(weights matrix, bias []float32) dense { return newFloatDense(weights, bias) }
