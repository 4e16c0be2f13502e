//go:build !amd64 && !arm64

package tensor

type Scratch struct{}

func NewDense(weights Matrix, bias []float32) Dense { return NewFloatDense(weights, bias) }
