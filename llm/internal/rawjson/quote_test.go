package rawjson

import (
	"encoding/json/jsontext"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestQuoteAndUnquoteAgreeWithTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	join := func(pieces ...string) (text []byte) {
		for range random.IntN(6) {
			text = append(text, pieces[random.IntN(len(pieces))]...)
		}
		return text
	}
	long := strings.Repeat("plain ", 7)
	for range 3000 {
		text := join(long, "a", "日", "\"", "\\", "/", "\n", "\b", "\x00", "\x1f", "\x7f", "\u2028", "<", "\xff")
		want, _ := jsontext.AppendQuote(nil, text)
		require.Equal(t, string(want), string(Quote(text)))

		literal := []byte(`"` + string(join(long, "u", "日", `\"`, `\\`, `\/`, `\n`, `\t`, `\u00e9`, `\ud83d`, `\ude00`, "\xff")) + `"`)
		want, _ = jsontext.AppendUnquote(nil, literal)
		require.Equal(t, string(want), Unquote(literal))
	}
}
