package eval

import (
	"math/rand/v2"
	"strings"

	"github.com/zeebo/xxh3"
)

// Placeholder stands in for an answer that the data lacks. It agrees with no
// other question's and echoes none, so that the questions alone decide.
func Placeholder(question string) string {
	random := rand.New(rand.NewPCG(xxh3.HashString(question), 0))
	words := make([]string, 20)
	for i := range words {
		for range 6 {
			words[i] += string(rune('a' + random.IntN(26)))
		}
	}
	return strings.Join(words, " ") + "."
}
