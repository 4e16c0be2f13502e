package rawjson

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheVectorScanStopsWhereThePlainOneDoes(t *testing.T) {
	const length = 75 // two vectors, a word and a rest
	for value := range 256 {
		for at := range length {
			text := bytes.Repeat([]byte("é!#"), length)[:length]
			text[at] = byte(value)
			for _, from := range []int{0, 1, at, at + 1} {
				want := length
				if at >= from && (value == '"' || value == '\\' || value < ' ') {
					want = at
				}
				if got, plain := skipPlain(text, from), skipPlainWords(text, from); got != want || plain != want {
					require.Failf(t, "wrong offset", "byte %#x at %d, from %d: got %d and %d, want %d", value, at, from, got, plain, want)
				}
			}
		}
	}
}
