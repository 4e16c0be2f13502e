package prefix

import (
	"embed"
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
	namesExample                    // "example"
	namesSubject                    // labels a fact about one request: "Question", "User"
	namesPart                       // of a document: "table", "steps"
	namesProse                      // something that is no stamp, but may be a question: "instructions"
	namesMover                      // something that might move: "date", "question"
	namesOutside                    // something that is not the prompt: "screen", "your reply"
	namesWhole                      // heads what holds for the whole prompt: "Role"
	joins                           // opens a paragraph that continues another: "However"
	stampNow                        // "current"
	stampID                         // "id"
	stampFiller                     // any other word that a stamp may hold

	// These are found by scan, from the words around a pointer or from whole lines.
	pointsAtPart   // "the table above"
	pointsAtProse  // "the instructions above"
	namesTask      // found by scanWithTasks alone
	holdsPointer   // wherever it points
	introducesData // "Translate this:"
	endsForward    // the last line points at what comes after it

	points     = pointsBack | pointsForward | pointsAtPlace
	stampWords = stampNow | stampID | stampFiller
)

var classNames = map[string]class{
	"back": pointsBack, "forward": pointsForward, "place": pointsAtPlace, "idiom": idiom,
	"example": namesExample, "subject": namesSubject, "joins": joins,
	"part": namesPart, "prose": namesProse, "mover": namesMover, "outside": namesOutside, "whole": namesWhole,
	"now": stampNow, "id": stampID, "stamp": stampFiller,
}

func (c class) has(other class) bool { return c&other != 0 }

type phrase struct {
	text        string
	class       class
	stem        bool // it may begin a longer word
	comparative bool // it does not count beside a number
	initial     bool // it does not count as the end of a compound
}

// lexicon finds the phrases of every language in one pass over a text.
type lexicon struct {
	phrases map[uint32][]phrase // by their first three bytes
	openers map[rune][]phrase   // of class joins, which count only at the start, by their first letter
	stamp   map[string]class
}

var words = sync.OnceValue(func() *lexicon {
	l := &lexicon{phrases: map[uint32][]phrase{}, openers: map[rune][]phrase{}, stamp: map[string]class{}}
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
		l.stamp[text] |= c
		return
	}
	p := phrase{class: c, stem: strings.HasSuffix(text, "*"), comparative: strings.HasSuffix(text, "#")}
	p.text, p.initial = strings.CutPrefix(strings.ToLower(strings.TrimRight(text, "*#")), "^")
	p.stem = p.stem || p.text[0] >= wideByte // these scripts do not end words with spaces
	if c == joins {
		first, _ := utf8.DecodeRuneInString(p.text)
		l.openers[first] = append(l.openers[first], p)
	} else {
		l.phrases[headOf(p.text)] = append(l.phrases[headOf(p.text)], p)
	}
}

// wideByte is the lowest first byte of a character of three bytes or more, as in
// Chinese, Japanese, Korean, Thai and Hindi.
const wideByte = 0xE0

// inWord holds for an ASCII letter, and for the first byte of a letter of the
// alphabets that take two.
func inWord(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || 0xC3 <= c && c < wideByte }

// foldSpace turns a line break or a tab into a space.
func foldSpace(c byte) byte { return max(c, ' ') }

func headOf(text string) uint32 {
	return uint32(text[0])<<16 | uint32(foldSpace(text[1]))<<8 | uint32(foldSpace(text[2]))
}

// classes returns the classes of all the phrases in text.
func (l *lexicon) classes(text string) class { return l.find(text, 0) }

// find is classes, except that the words around a pointer narrow its class, for
// up to that many pointers.
func (l *lexicon) find(text string, pointers int) (found class) {
	text = strings.ToLower(text)
	for at := range len(text) - 2 {
		if text[at] < wideByte && (!inWord(text[at]) || at > 0 && inWord(text[at-1])) {
			continue
		}
		c := match(l.phrases[headOf(text[at:])], text, at, found)
		if c.has(points) && pointers > 0 {
			c, pointers = c&^points|holdsPointer|l.narrow(c&points, text, at), pointers-1
		}
		found |= c
	}
	return found
}

// maxOpenerBytes is more than the length of any phrase of class joins.
const maxOpenerBytes = 24

// continues reports whether text opens as the sequel of another paragraph.
func (l *lexicon) continues(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	openers := l.openers[unicode.ToLower(first)]
	return openers != nil && match(openers, strings.ToLower(text[:min(len(text), maxOpenerBytes)]), 0, 0) != 0
}

// match returns the classes, other than known ones, of the phrases at text[at].
func match(phrases []phrase, text string, at int, known class) (found class) {
	for i := range phrases {
		p := &phrases[i]
		if known.has(p.class) || p.text[0] != text[at] {
			continue
		}
		rest, ok := cutPhrase(text[at:], p.text)
		if !ok || !p.stem && rest != "" && inWord(rest[0]) {
			continue
		}
		if p.initial && endsInNoun(text[:at]) {
			continue
		}
		if !p.comparative || !compares(text[:at], p.text, rest) {
			found |= p.class
		}
	}
	if found.has(idiom) && !strings.HasSuffix(strings.ReplaceAll(text[max(0, at-4):at+1], "\n", " "), "the a") { // but "the above" points
		found &^= points | namesExample
	}
	return found &^ idiom
}

// cutPhrase removes prefix from text, wherever lines wrap.
func cutPhrase(text, prefix string) (string, bool) {
	i := 0
	for _, c := range []byte(prefix) {
		if i == len(text) || foldSpace(text[i]) != c {
			return "", false
		}
		for i++; c == ' ' && i < len(text) && foldSpace(text[i]) == ' '; {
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
	if word[0] >= wideByte {
		unit, size := utf8.DecodeLastRuneInString(before)
		if unicode.IsLetter(unit) && !unicode.Is(unicode.Hiragana, unit) {
			unit, _ = utf8.DecodeLastRuneInString(before[:len(before)-size])
		}
		return unicode.IsDigit(unit)
	}
	after, spaced := strings.CutPrefix(after, " ")
	next, _ := utf8.DecodeRuneInString(after)
	amount := unicode.IsDigit(next) || unicode.Is(unicode.Sc, next) || strings.HasPrefix(after, "Rp")
	return spaced && amount && !strings.HasSuffix(before, "the ")
}
