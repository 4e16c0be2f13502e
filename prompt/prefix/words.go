package prefix

import (
	"embed"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// The word lists, one file a language. A line is "class: phrase, phrase". A
// phrase that ends in * is a stem, and one that ends in # does not count beside
// a number ("above $50"). One that begins with ^ does not count as the end of a
// Japanese compound (先の in 配送先の).
//
//go:embed words/*.txt
var wordFiles embed.FS

// class is a set of the things that a word can say about its text.
type class uint32

const (
	pointsBack    class = 1 << iota // "above"
	pointsForward                   // "the following"
	pointsAtPlace                   // "the last line"
	idiom                           // "above the limit": cancels a shorter phrase that begins it
	namesTask                       // "translate": some text is data
	namesExample                    // "example"
	namesSubject                    // labels a fact about one request: "Question", "User"
	namesPart                       // of a document: "table", "steps"
	namesProse                      // something that is no stamp, but may be a question: "instructions"
	namesMover                      // something that might move: "date", "question"
	namesOutside                    // something that is not the prompt: "screen", "your reply"
	namesWhole                      // heads what holds for the whole prompt: "Role"
	speaks                          // in the first person
	asks                            // "how"
	joins                           // opens a paragraph that continues another: "However"
	common                          // shows that the text is in a listed language
	stampNow                        // "current"
	stampID                         // "id"
	stampFiller                     // any other word that a stamp may hold

	// These are found by scan, from the words around a pointer or from whole lines.
	pointsAtPart   // "the table above"
	pointsAtProse  // "the instructions above"
	introducesData // "Translate this:"
	endsForward    // the last line points at what comes after it

	points     = pointsBack | pointsForward | pointsAtPlace
	stampWords = stampNow | stampID | stampFiller
)

var classNames = map[string]class{
	"back": pointsBack, "forward": pointsForward, "place": pointsAtPlace, "idiom": idiom,
	"task": namesTask, "example": namesExample, "subject": namesSubject, "asks": asks, "joins": joins, "common": common,
	"part": namesPart, "prose": namesProse, "mover": namesMover, "outside": namesOutside, "speaks": speaks, "whole": namesWhole,
	"now": stampNow, "id": stampID, "stamp": stampFiller,
}

func (c class) has(other class) bool { return c&other != 0 }

type phrase struct {
	text        string
	class       class
	stem        bool
	comparative bool
	initial     bool
}

const bucketBits = 14

// lexicon finds the phrases of every language in one pass over a text.
type lexicon struct {
	index   [1 << bucketBits]uint16 // from a phrase's first three bytes to its bucket
	buckets [][]phrase              // the first is empty
	openers [256][]phrase           // of class joins, which count only at the start, by first byte
	stamp   map[string]class

	stampInitials map[rune]bool
}

var words = sync.OnceValue(func() *lexicon {
	l := &lexicon{buckets: make([][]phrase, 1), stamp: map[string]class{}, stampInitials: map[rune]bool{}}
	// Embedded files are always readable.
	files, _ := wordFiles.ReadDir("words")
	for _, file := range files {
		content, _ := wordFiles.ReadFile("words/" + file.Name())
		for line := range strings.Lines(string(content)) {
			name, list, _ := strings.Cut(strings.TrimSpace(line), ": ")
			for text := range strings.SplitSeq(list, ", ") {
				l.add(text, classNames[name])
			}
		}
	}
	return l
})

func (l *lexicon) add(text string, c class) {
	if c.has(stampWords) {
		initial, _ := utf8.DecodeRuneInString(text)
		l.stamp[text], l.stampInitials[initial] = l.stamp[text]|c, true
		return
	}
	p := phrase{class: c, stem: strings.HasSuffix(text, "*"), comparative: strings.HasSuffix(text, "#")}
	text, p.initial = strings.CutPrefix(strings.TrimRight(text, "*#"), "^")
	// Matching folds only ASCII, so other capitals are listed.
	first, size := utf8.DecodeRuneInString(text)
	p.stem = p.stem || size > 2 // these scripts do not end words with spaces
	spellings := []string{text, foldASCII(string(unicode.ToUpper(first)) + text[size:]), foldASCII(strings.ToUpper(text))}
	for _, p.text = range slices.Compact(spellings) {
		if c == joins {
			l.openers[p.text[0]] = append(l.openers[p.text[0]], p)
			continue
		}
		slot := &l.index[bucketOf(p.text)]
		if *slot == 0 {
			*slot = uint16(len(l.buckets))
			l.buckets = append(l.buckets, nil)
		}
		l.buckets[*slot] = append(l.buckets[*slot], p)
	}
}

// folded lowers ASCII letters and turns a line break into a space.
var folded = func() (table [256]byte) {
	for c := range table {
		table[c] = byte(c)
		if 'A' <= c && c <= 'Z' {
			table[c] += 'a' - 'A'
		}
	}
	table['\n'], table['\r'], table['\t'] = ' ', ' ', ' '
	return table
}()

// inWord is 1 for ASCII letters and for the first byte of a letter of the
// alphabets that take two.
var inWord = func() (table [256]uint8) {
	for c := range table {
		if 'a' <= folded[c] && folded[c] <= 'z' || 0xC3 <= c && c < 0xE0 {
			table[c] = 1
		}
	}
	return table
}()

func foldASCII(text string) string {
	b := []byte(text)
	for i, c := range b {
		b[i] = folded[c]
	}
	return string(b)
}

func bucketOf(text string) uint32 {
	key := uint32(folded[text[0]])<<16 | uint32(folded[text[1]])<<8 | uint32(folded[text[2]])
	return key * 2654435761 >> (32 - bucketBits)
}

// startsWord is nonzero for a byte that may begin a phrase. It is 3 for the
// scripts that may begin one even straight after a Latin letter.
var startsWord = func() (table [256]uint8) {
	for c := range table {
		if table[c] = inWord[c]; c >= 0xE0 {
			table[c] = 3
		}
	}
	return table
}()

// classes returns the classes of all the phrases in text.
func (l *lexicon) classes(text string) class { return l.find(text, 0) }

// find is classes, except that it asks of so many pointers what they point at.
func (l *lexicon) find(text string, pointers int) (found class) {
	// Word starts are gathered first, without a branch that would be mispredicted.
	var starts [256]uint8
	var previous uint8
	for base := 0; base < len(text)-2; base += len(starts) {
		n := uint8(0)
		for i, c := range []byte(text[base:min(base+len(starts), len(text)-2)]) {
			starts[n] = uint8(i)
			n += (startsWord[c]&^previous + 3) >> 2
			previous = inWord[c]
		}
		for _, offset := range starts[:n] {
			at := base + int(offset)
			bucket := l.index[bucketOf(text[at:])]
			if bucket == 0 {
				continue
			}
			c := match(l.buckets[bucket], text, at, found)
			if c.has(points) && pointers > 0 {
				c, pointers = c&^points|l.aim(c&points, text, at), pointers-1
			}
			found |= c
		}
	}
	return found
}

// continues reports whether text opens as the sequel of another paragraph.
func (l *lexicon) continues(text string) bool {
	return match(l.openers[folded[text[0]]], text, 0, 0) != 0
}

// match returns the classes, other than known ones, of the phrases at text[at].
func match(phrases []phrase, text string, at int, known class) (found class) {
	for i := range phrases {
		p := &phrases[i]
		if known.has(p.class) {
			continue
		}
		rest, ok := cutFolded(text[at:], p.text)
		if !ok || !p.stem && rest != "" && inWord[rest[0]] == 1 {
			continue
		}
		if p.initial && endsInNoun(text[:at]) {
			continue
		}
		if !p.comparative || !compares(text[:at], p.text, rest) {
			found |= p.class
		}
	}
	if found.has(idiom) && !strings.HasSuffix(foldASCII(text[max(0, at-4):at+1]), "the a") { // but "the above" points
		found &^= points | namesTask | namesExample
	}
	return found &^ idiom
}

// cutFolded removes prefix from text, in any case and wherever lines wrap.
func cutFolded(text, prefix string) (string, bool) {
	i := 0
	for _, c := range []byte(prefix) {
		if i == len(text) || folded[text[i]] != c {
			return "", false
		}
		for i++; c == ' ' && i < len(text) && folded[text[i]] == ' '; {
			i++
		}
	}
	return text[i:], true
}

func endsInNoun(text string) bool {
	last, _ := utf8.DecodeLastRuneInString(text)
	return unicode.In(last, unicode.Han, unicode.Katakana)
}

// compares tells "above $50" and "1000円以上" from "the above 3 rules".
func compares(before, word, after string) bool {
	if word[0] >= 0xE0 {
		unit, size := utf8.DecodeLastRuneInString(before)
		if unicode.IsLetter(unit) && !unicode.Is(unicode.Hiragana, unit) {
			unit, _ = utf8.DecodeLastRuneInString(before[:len(before)-size])
		}
		return unicode.IsDigit(unit)
	}
	after, spaced := strings.CutPrefix(after, " ")
	next, _ := utf8.DecodeRuneInString(after)
	amount := unicode.IsDigit(next) || unicode.Is(unicode.Sc, next) || strings.HasPrefix(after, "Rp")
	return spaced && amount && !strings.EqualFold(before[max(0, len(before)-4):], "the ")
}
