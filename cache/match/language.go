package match

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

const (
	english = "en"
	// otherLatin is a language in Latin script that has no list.
	otherLatin = "Latin"

	// Languages borrow each other's nouns and verbs, but seldom their grammar.
	weakSign, strongSign = 1, 3
	// sampleBytes is how much of a text tells its language.
	sampleBytes = 600
)

// sign says how strongly a word speaks for a language.
type sign struct {
	language string
	strength int
}

type languageSigns struct {
	// names are in the order in which they win a tie.
	names  []string
	byWord map[string][]sign
}

var signs = sync.OnceValue(func() languageSigns {
	all := languageSigns{byWord: map[string][]sign{}}
	for line := range listLines(languagesFile) {
		if !slices.Contains(all.names, line.language) {
			all.names = append(all.names, line.language)
		}
		strength := weakSign
		if line.kind == "grammar" {
			strength = strongSign
		}
		for _, word := range line.items {
			all.byWord[word] = append(all.byWord[word], sign{line.language, strength})
		}
	}
	return all
})

// IsEnglish reports whether text suits the English embedder. Text that shows
// no sign of another language, such as a few keywords, does.
func IsEnglish(text string) bool { return languageOf(scan(head(text, sampleBytes), false)) == english }

// isGrammar reports whether a word is part of a language's grammar.
func isGrammar(word, language string) bool {
	return slices.Contains(signs().byWord[word], sign{language, strongSign})
}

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

func languageByWords(atoms []atom) string {
	totals, accented := map[string]int{}, 0
	for _, a := range atoms {
		if a.shape != letters {
			continue
		}
		listed := signs().byWord[a.text]
		for _, s := range listed {
			totals[s.language] += s.strength
		}
		if listed == nil && a.raw == a.text && len(a.text) > 2 && len(a.text) != utf8.RuneCountInString(a.text) {
			accented++
		}
	}
	best := slices.MaxFunc(signs().names, func(a, b string) int { return totals[a] - totals[b] })
	// English borrows the odd café; an accent on many words is another language.
	if accented*strongSign > totals[best] && (accented > 1 || len(atoms) <= 3) && (best == english || totals[best] < strongSign) {
		return otherLatin
	}
	return best
}

// isCapitalised reports whether a word starts with a capital, and is not all capitals.
func isCapitalised(word string) bool {
	first, _ := utf8.DecodeRuneInString(word)
	return unicode.IsUpper(first) && strings.ContainsFunc(word, unicode.IsLower)
}
