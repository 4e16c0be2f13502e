//go:build !(goexperiment.simd && amd64)

package local

func dot(query []int16, values []int8) int32 { return plainDot(query, values) }
