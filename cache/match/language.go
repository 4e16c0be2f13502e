package match

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/reprise-proxy/reprise/cache/match/language"
)

const (
	english = "en"
	// otherLatin is a language in Latin script that has no list.
	otherLatin = "Latin"
	// sampleBytes is how much of a text tells its language.
	sampleBytes = 600
)

// grammar holds, for each word without content, the languages that have it.
var grammar = sync.OnceValue(func() map[string][]string {
	byWord := map[string][]string{}
	for line := range listLines(grammarFile) {
		for _, word := range line.items {
			byWord[word] = append(byWord[word], line.language)
		}
	}
	return byWord
})

// IsEnglish reports whether text suits the English embedder. Text that shows
// no sign of another language, such as a few keywords, does.
func IsEnglish(text string) bool { return languageOf(scan(head(text, sampleBytes), false)) == english }

// isGrammar reports whether a word is part of a language's grammar.
func isGrammar(word, language string) bool { return slices.Contains(grammar()[word], language) }

// languageOf tells a text's language by its script or, failing that, its words.
// A language in a script of its own goes by that script's name.
func languageOf(atoms []atom) string {
	var kana, hans, hangul, foreign, latin int
	var foreignLetter rune
	for _, a := range atoms {
		switch r, _ := utf8.DecodeRuneInString(a.text); {
		case a.shape == hiragana || a.shape == katakana:
			kana++
		case a.shape == han:
			hans++
		case a.shape != letters:
		case isHangul(r):
			hangul++
		case r >= 'Ͱ' && len(a.text) > 2 && !unicode.Is(unicode.Latin, r): // a lone π is no sign of Greek
			foreign, foreignLetter = foreign+1, r
		default:
			latin++
		}
	}
	switch {
	case (kana+hans+hangul+foreign)*4 <= latin:
		return languageByWords(atoms)
	case hangul > kana+hans:
		return "ko"
	case kana > 0:
		return "ja"
	case hans > 0:
		return "zh"
	}
	for script, letters := range unicode.Scripts {
		if unicode.Is(letters, foreignLetter) {
			return script
		}
	}
	return otherLatin
}

// PlainWords returns the words by which a text in Latin script is given its language.
func PlainWords(text string) []string { return plainWords(scan(text, false)) }

// plainWords leaves out names, which any language may hold.
func plainWords(atoms []atom) (words []string) {
	for i, a := range atoms {
		if a.shape == letters && (opensSentence(atoms, i) || !isCapitalised(a.raw)) {
			words = append(words, a.text)
		}
	}
	return words
}

// languageByWords asks the learned model. That names one of its own languages for
// any text, so it is overruled by the grammar of one that it lacks, by accents that
// it cannot place, and in a long text by the lack of that language's grammar.
func languageByWords(atoms []atom) string {
	const longText = 12
	words := plainWords(atoms)
	learned := language.Of(words)
	counts, accented := map[string]int{}, 0
	for _, word := range words {
		for _, name := range grammar()[word] {
			counts[name]++
		}
		if grammar()[word] == nil && len(word) > 2 && len(word) != utf8.RuneCountInString(word) {
			accented++
		}
	}
	unproven := len(words) >= longText && counts[learned] == 0
	if unproven {
		learned = english
	}
	best := learned
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if counts[name] > counts[best] && (unproven || !slices.Contains(language.Names[:], name)) {
			best = name
		}
	}
	// English borrows the odd café; an accent on many words is another language.
	if best == learned && accented > 1 && (counts[best] == 0 || best == english && accented > counts[best]) {
		return otherLatin
	}
	return best
}

// isCapitalised reports whether a word starts with a capital, and is not all capitals.
func isCapitalised(word string) bool {
	first, _ := utf8.DecodeRuneInString(word)
	return unicode.IsUpper(first) && strings.ContainsFunc(word, unicode.IsLower)
}
