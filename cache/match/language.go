package match

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// languages holds every word list.
type languages struct {
	english, japanese, korean, chinese, unlisted *language

	latin     []*language       // told apart by their words; English first, so that it wins a tie
	telltales map[uint64]uint16 // for each word, a bit for every entry of latin that lists it
	labels    map[string]bool
}

var lists = sync.OnceValue(func() *languages {
	ls := &languages{
		japanese: loadLanguage("ja"), korean: loadLanguage("ko"), chinese: loadLanguage("zh"),
		telltales: map[uint64]uint16{}, labels: map[string]bool{},
	}
	for i, name := range []string{"en", "id", "es", "de", "fr", "unlisted"} {
		l := loadLanguage(name)
		for _, word := range l.telltales {
			ls.telltales[word] |= 1 << i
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
	return detect(scan(head(text, sampleBytes), false)) == lists().english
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
	var votes [16]int
	accented := 0
	for _, a := range atoms {
		if a.shape != letters {
			continue
		}
		listedBy := ls.telltales[a.hash]
		for i := range ls.latin {
			votes[i] += int(listedBy >> i & 1)
		}
		if listedBy == 0 && a.raw == a.text && len(a.text) > 2 && strings.ContainsFunc(a.text, isAccented) {
			accented++
		}
	}
	best := 0
	for i := range ls.latin {
		if votes[i] > votes[best] {
			best = i
		}
	}
	// English borrows the odd café; an accent on many words is another language.
	if accented > votes[best] && accented*3 >= len(atoms) || accented > votes[best]+1 {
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
