package match

import (
	"strings"
	"unicode/utf8"
)

// marks is what a word's inflection and surroundings add to its stem.
type marks uint16

const (
	markPast    marks = 1 << iota
	markPassive       // or any other change in who does what
	markCausative
	markNegated
	markCapital    // capitalised anywhere
	markName       // capitalised in mid-sentence
	markAcronym    // all in capitals
	markHomonym    // listed as common both as a name and not
	markDetermined // after an article or an owner
	markIndefinite // after "a" or "an"
	markMine
	markYours
	markFraming // it only introduces the question
)

var markNames = map[string]marks{"past": markPast, "passive": markPassive, "causative": markCausative, "not": markNegated}

// affix is a prefix or suffix that stemming removes.
type affix struct {
	prefix      bool
	text        string
	replacement string
	marks       marks
}

// parseAffixes reads items such as "ies>y" and "ed=past".
func parseAffixes(prefix bool, items []string) []affix {
	affixes := make([]affix, len(items))
	for i, item := range items {
		item, mark, marked := strings.Cut(item, "=")
		text, replacement, _ := strings.Cut(item, ">")
		affixes[i] = affix{prefix: prefix, text: text, replacement: replacement}
		if marked {
			affixes[i].marks = named(markNames, mark)
		}
	}
	return affixes
}

// stem removes from word the first affix that fits of each group.
func (l *language) stem(word string) (string, marks) {
	if l.name == "en" {
		return stemEnglish(word)
	}
	shortest := 4
	if r, _ := utf8.DecodeRuneInString(word); isHangul(r) {
		shortest = 3 // one syllable
	}
	var found marks
	for _, group := range l.affixes {
		for _, a := range group {
			if len(word)-len(a.text)+len(a.replacement) < shortest {
				continue
			}
			if a.prefix && strings.HasPrefix(word, a.text) {
				word, found = a.replacement+word[len(a.text):], found|a.marks
				break
			}
			if !a.prefix && strings.HasSuffix(word, a.text) {
				word, found = word[:len(word)-len(a.text)]+a.replacement, found|a.marks
				break
			}
		}
	}
	return word, found
}

// stemEnglish undoes inflection and -ation. Other derived words stay apart, as
// employer and employee must, and so do plan and plane.
func stemEnglish(word string) (string, marks) {
	word = strings.TrimSuffix(word, "'s")
	var found marks
	switch n := len(word); {
	case n > 4 && strings.HasSuffix(word, "ies"):
		return word[:n-3] + "y", 0
	case n > 4 && strings.HasSuffix(word, "ied"):
		return word[:n-3] + "y", markPast
	case n > 3 && word[n-1] == 's' && !strings.ContainsRune("sui", rune(word[n-2])):
		word = word[:n-1]
	}
	switch n := len(word); {
	case n > 8 && strings.HasSuffix(word, "ation"):
		word = word[:n-3]
	case n > 4 && strings.HasSuffix(word, "ing") && strings.ContainsAny(word[:n-3], "aeiouy"):
		word = restoreEnding(word[:n-3])
	case n > 3 && strings.HasSuffix(word, "ed") && word[n-3] != 'e' && strings.ContainsAny(word[:n-2], "aeiouy"):
		word, found = restoreEnding(word[:n-2]), markPast
	}
	if n := len(word); n > 3 && word[n-1] == 'e' && !isShortSyllable(word[:n-1]) || n > 5 && strings.HasSuffix(word, "ll") {
		word = word[:n-1]
	}
	return word, found
}

// restoreEnding turns stopp into stop and hop into hope.
func restoreEnding(stem string) string {
	switch n := len(stem); {
	case n > 3 && stem[n-1] == stem[n-2] && !strings.ContainsRune("lszfe", rune(stem[n-1])):
		return stem[:n-1]
	case isShortSyllable(stem):
		return stem + "e"
	default:
		return stem
	}
}

// isShortSyllable reports whether stem is one syllable that ends in a single
// vowel and consonant, where a final e makes another word.
func isShortSyllable(stem string) bool {
	return strings.IndexAny(stem, "aeiou") == len(stem)-2 && len(stem) > 1 && !strings.ContainsAny(stem[len(stem)-1:], "aeiouwxy")
}

// shortestTypo is the length below which too many real words are one slip apart.
const shortestTypo = 6

// isTypo reports whether two words differ by one dropped letter or two swapped
// ones, inside the word. A replaced letter is not forgiven: ileum, ilium.
func (l *language) isTypo(a, b string) bool {
	if len(a) < len(b) {
		a, b = b, a
	}
	if len(a) < shortestTypo || len(a)-len(b) > 1 || a[0] != b[0] || a[len(a)-1] != b[len(b)-1] || a == b ||
		len(l.distinct) == 0 || strings.ContainsFunc(a, isAccented) || strings.Contains(a, " ") || l.isRealWord(a) && l.isRealWord(b) {
		return false
	}
	i := 0
	for i < len(b) && a[i] == b[i] {
		i++
	}
	if len(a) > len(b) {
		return a[i+1:] == b[i:]
	}
	return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
}

func (l *language) isRealWord(word string) bool {
	root, _ := l.stem(word)
	return l.distinct[word] || l.distinct[root] || l.distinct[root+"e"]
}
