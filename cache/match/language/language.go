// Package language tells apart the languages in Latin script that the training
// data has. It is a linear model of the runs of letters in words, and `make train`
// writes its weights.
package language

import (
	_ "embed"
	"iter"
	"slices"

	"github.com/zeebo/xxh3"
)

// Names are the ISO codes of the languages. English is first, and wins a tie.
var Names = [...]string{"en", "id", "es", "de", "fr", "pt", "it", "nl", "vi"}

// Rows is how many rows the weights have, each with a signed byte for each language.
const Rows = 1 << 15

//go:embed weights.bin
var weights string

// Of returns the likeliest language of some words in lower case.
func Of(words []string) string {
	var scores [len(Names)]int
	for row := range Features(words) {
		for i := range scores {
			scores[i] += int(int8(weights[row*len(Names)+i]))
		}
	}
	return Names[slices.Index(scores[:], slices.Max(scores[:]))]
}

// Features yields a row of the weights for the constant term, for each word, and
// for each run of two to four of its bytes, with its ends marked.
func Features(words []string) iter.Seq[int] {
	return func(yield func(int) bool) {
		more := yield(0)
		add := func(text string) { more = more && yield(1+int(xxh3.HashString(text)%(Rows-1))) }
		for _, word := range words {
			word = "^" + word + "$"
			add(word)
			for start := range len(word) {
				for end := start + 2; end <= min(start+4, len(word)); end++ {
					add(word[start:end])
				}
			}
		}
	}
}
