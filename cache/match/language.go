package match

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// latinNames are the languages that are told apart by their words. English is
// first, so that it wins a tie.
var latinNames = [...]string{"en", "id", "es", "de", "fr", "unlisted"}

// votes is how strongly a word speaks for each of latinNames.
type votes [len(latinNames)]uint8

// languages holds every word list.
type languages struct {
	english, japanese, korean, chinese, unlisted *language

	latin     []*language
	telltales map[uint64]votes
	labels    map[string]bool
}

var lists = sync.OnceValue(func() *languages {
	ls := &languages{
		japanese: loadLanguage("ja"), korean: loadLanguage("ko"), chinese: loadLanguage("zh"),
		telltales: map[uint64]votes{}, labels: map[string]bool{},
	}
	for i, name := range latinNames {
		l := loadLanguage(name)
		for word, strength := range l.telltales {
			v := ls.telltales[word]
			v[i] = strength
			ls.telltales[word] = v
		}
		ls.latin = append(ls.latin, l)
	}
	ls.english, ls.unlisted = ls.latin[0], ls.latin[len(ls.latin)-1]
	for _, l := range append([]*language{ls.japanese, ls.korean, ls.chinese}, ls.latin...) {
		for _, label := range l.labels {
			ls.labels[label] = true
		}
	}
	return ls
})

// sampleBytes is how much of a text tells its language.
const sampleBytes = 600

// IsEnglish reports whether text suits the English embedder. Text that shows
// no sign of another language, such as a few keywords, does.
func IsEnglish(text string) bool {
	r := newReader()
	defer r.release()
	return detect(r.scan(head(text, sampleBytes), false)) == lists().english
}

// detect tells a text's language by its script or, failing that, its words.
func detect(atoms []atom) *language {
	ls := lists()
	var kana, hans, hangul, foreign, words int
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
			foreign++
		default:
			words++
		}
	}
	switch {
	case (kana+hans+hangul+foreign)*4 <= words:
		return ls.byWords(atoms)
	case hangul > kana+hans:
		return ls.korean
	case kana > 0:
		return ls.japanese
	case hans > 0:
		return ls.chinese
	default:
		return ls.unlisted
	}
}

func (ls *languages) byWords(atoms []atom) *language {
	var totals [len(latinNames)]int
	accented := 0
	for _, a := range atoms {
		if a.shape != letters {
			continue
		}
		v, listed := ls.telltales[a.hash]
		for i, strength := range v {
			totals[i] += int(strength)
		}
		if !listed && a.raw == a.text && len(a.text) > 2 && strings.ContainsFunc(a.text, isAccented) {
			accented++
		}
	}
	best := slices.Index(totals[:], slices.Max(totals[:]))
	// English borrows the odd café; an accent on many words is another language.
	if accented*strongSign > totals[best] && (accented > 1 || len(atoms) <= 3) {
		return ls.unlisted
	}
	return ls.latin[best]
}

func isAccented(r rune) bool { return r >= utf8.RuneSelf }

// head returns at most the first n bytes of text, cut between runes.
func head(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}
