//go:build !goexperiment.simd || !amd64

package rawjson

func skipPlain(text []byte, i int) int { return skipPlainWords(text, i) }
