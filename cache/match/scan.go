package match

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// shape is what an atom is made of.
type shape uint8

const (
	letters  shape = iota // a word of a script that uses spaces
	figures               // a number, or a word that holds a digit
	code                  // an identifier, address or quotation: its case counts
	symbol                // one operator, sign or emoji
	stop                  // the end of a clause
	han                   // one Chinese character
	hiragana              // one kana
	katakana              // a run of them
)

// atom is a word, a number, a sign or, in Chinese and Japanese, a character.
type atom struct {
	raw   string // as written
	text  string // in lower case, unless case counts
	shape shape
}

func newAtom(raw string, s shape) atom {
	text := raw
	if s == letters || s == figures {
		text = strings.ToLower(raw)
	}
	return atom{raw: raw, text: text, shape: s}
}

// isWord reports whether the atom is made of letters.
func (a atom) isWord() bool { return a.shape == letters || a.shape >= han }

// scanner cuts normalised text into atoms.
type scanner struct {
	text   string
	at     int
	quotes bool // whether a quotation is one atom
	aside  bool // inside brackets that hold words alone
	atoms  []atom
}

// scan cuts text into atoms. With quotes, a quotation is one atom.
func scan(text string, quotes bool) []atom {
	s := scanner{text: normalise(text), quotes: quotes, atoms: make([]atom, 0, len(text)/4)}
	for s.at < len(s.text) {
		r, size := utf8.DecodeRuneInString(s.text[s.at:])
		switch {
		case r == ' ':
			s.at++
		case isHiragana(r):
			s.emit(size, hiragana)
		case isKatakana(r):
			s.emit(s.span(isKatakana), katakana)
		case isHan(r):
			s.emit(size, han)
		case r == '\n':
			s.emit(size, stop)
		case unicode.IsSpace(r) || r == '・':
			s.at += size
		case isWordRune(r):
			s.word()
		default:
			s.punctuation(r, size)
		}
	}
	return s.atoms
}

func (s *scanner) emit(size int, kind shape) {
	s.atoms = append(s.atoms, newAtom(s.text[s.at:s.at+size], kind))
	s.at += size
}

// span returns the length of the run of runes, from here on, that belong.
func (s *scanner) span(belongs func(rune) bool) int {
	return len(s.text) - s.at - len(strings.TrimLeftFunc(s.text[s.at:], belongs))
}

// around returns the runes on either side of the next size bytes; a space at the ends.
func (s *scanner) around(size int) (before, after rune) {
	before, after = ' ', ' '
	if s.at > 0 {
		before, _ = utf8.DecodeLastRuneInString(s.text[:s.at])
	}
	if s.at+size < len(s.text) {
		after, _ = utf8.DecodeRuneInString(s.text[s.at+size:])
	}
	return before, after
}

func (s *scanner) word() {
	size := wordLength(s.text[s.at:])
	word := s.text[s.at : s.at+size]
	before, after := s.around(size)
	plain := letters
	if s.quotes && (s.followsSigil(before) || strings.ContainsRune("([{=", after)) {
		plain = code
	}
	if !strings.ContainsFunc(word, notLetter) {
		s.emit(size, plain)
		return
	}
	switch unit := strings.TrimLeft(word, "0123456789.,"); {
	case unit != word && unit != "" && !strings.ContainsFunc(unit, notLetter): // 500MB
		s.emit(size-len(unit), figures)
		s.emit(len(unit), letters)
	case strings.ContainsFunc(word, unicode.IsDigit) && !strings.ContainsAny(word, "_/") && (word == strings.ToUpper(word) || word == strings.ToLower(word)):
		s.emit(size, figures)
	case strings.ContainsAny(word, "._/0123456789"):
		s.emit(size, code)
	default:
		s.emit(size, plain)
	}
}

// followsSigil reports whether the word here is a flag, variable or path.
func (s *scanner) followsSigil(before rune) bool {
	return strings.ContainsRune(`-$@#/\.=[{<%:`, before) && s.atoms[len(s.atoms)-1].shape == symbol
}

// wordLength measures a word, with the marks that join its parts: don't, 3.11, example.com.
func wordLength(text string) int {
	var last rune
	for i, r := range text {
		if !isWordRune(r) {
			next, _ := utf8.DecodeRuneInString(text[i+1:]) // every joining mark is one byte
			inNumber := (r == ',' || r == ':') && unicode.IsDigit(last) && unicode.IsDigit(next)
			if !inNumber && (r != '\'' && r != '.' && r != '/' || !isWordRune(next)) {
				return i
			}
		}
		last = r
	}
	return len(text)
}

func isStop(r rune) bool {
	switch r {
	case '.', ',', ';', ':', '!', '?', '。', '、', '…', '—', '¿', '¡', '؟', '،', '।', '〜', '~':
		return true
	default:
		return false
	}
}

func (s *scanner) punctuation(r rune, size int) {
	before, after := s.around(size)
	switch quoted := s.quotation(r, size); {
	case quoted > 0:
		s.atoms = append(s.atoms, newAtom(s.text[s.at+size:s.at+size+quoted], code))
		s.at += quoted + 2*size
	case r == '-' && isWordRune(before) && unicode.IsLetter(after) && !s.afterLetterName():
		s.at += size // top-up, 3-day
	case r == '-' && before == ' ' && after == ' ' && s.betweenWords(size):
		s.emit(size, stop)
	case r == '\'' && before == 's' && after == ' ':
		s.at += size // the dogs' bowls
	case r == '(' && s.opensAside(), r == ')' && s.aside:
		s.aside = r == '('
		s.emit(size, stop)
	case isStop(r):
		size = s.span(isStop)
		if s.endsClause(size) {
			s.emit(size, stop)
		} else {
			s.emit(size, symbol)
		}
	default:
		s.emit(size, symbol)
	}
}

// betweenWords tells a dash from a minus sign.
func (s *scanner) betweenWords(size int) bool {
	next := strings.TrimLeft(s.text[s.at+size:], " ")
	word := next[:wordLength(next)]
	return len(s.atoms) > 0 && s.atoms[len(s.atoms)-1].shape == letters && !s.afterLetterName() && word != "" && !strings.ContainsFunc(word, notLetter)
}

// opensAside tells a remark in brackets from a call or a sum.
func (s *scanner) opensAside() bool {
	inside, _, closed := strings.Cut(head(s.text[s.at+1:], longestQuotation), ")")
	before, _ := s.around(1)
	return closed && before == ' ' && len(inside) > 1 &&
		!strings.ContainsFunc(inside, func(r rune) bool { return notLetter(r) && r != ' ' && r != '-' })
}

// afterLetterName reports whether the last atom could be a variable, as in x-y.
func (s *scanner) afterLetterName() bool {
	last := s.atoms[len(s.atoms)-1]
	return last.shape == code || last.shape == letters && len(last.text) == 1 && last.text != "e"
}

// endsClause tells punctuation from an operator: 5!, a != b, cd .., .env, ~5.
func (s *scanner) endsClause(size int) bool {
	run := s.text[s.at : s.at+size]
	before, after := s.around(size)
	switch {
	case run == "," || run[0] >= utf8.RuneSelf && !unicode.IsDigit(after) || strings.HasSuffix(run, "、") || strings.HasSuffix(run, "。"):
		return true
	case run[0] == '!' && unicode.IsDigit(before), run[0] == '.' && before == ' ' && (size > 1 || after != ' ' || len(s.atoms) < 6):
		return false
	case before == ' ' && after == ' ' && (run == "?" || run == "!"): // French spacing
		rest := s.text[min(s.at+size+1, len(s.text)):]
		next, _ := utf8.DecodeRuneInString(rest)
		return rest == "" || unicode.IsUpper(next) && wordLength(rest) > 1
	case before == ' ':
		return (run == "." || s.at+size == len(s.text)) && !strings.ContainsAny(run, "~;:")
	default:
		return unicode.IsSpace(after) || after >= utf8.RuneSelf && !unicode.IsDigit(after) ||
			unicode.IsLetter(after) && strings.Trim(run, ".?!") == ""
	}
}

// longestQuotation bounds the search for a closing mark, which keeps scanning linear.
const longestQuotation = 512

// quotation returns the length of the text quoted from here on, or 0.
func (s *scanner) quotation(open rune, size int) int {
	closing := open
	switch before, _ := s.around(size); {
	case !s.quotes:
		return 0
	case open == '「' || open == '『':
		closing++
	case open == '«':
		closing = '»'
	case open != '"' && open != '`' && open != '\'' || isWordRune(before):
		return 0
	}
	rest := s.text[s.at+size:]
	return max(strings.IndexRune(rest[:min(len(rest), longestQuotation)], closing), 0)
}

func isWordRune(r rune) bool {
	if r < utf8.RuneSelf {
		return isASCIILetter(r) || '0' <= r && r <= '9' || r == '_'
	}
	return !isHiragana(r) && !isKatakana(r) && !isHan(r) && (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r))
}

func isASCIILetter(r rune) bool { return 'a' <= r|0x20 && r|0x20 <= 'z' }
func notLetter(r rune) bool     { return !unicode.IsLetter(r) }
func isHiragana(r rune) bool    { return 'ぁ' <= r && r <= 'ゖ' }
func isKatakana(r rune) bool    { return 'ァ' <= r && r <= 'ヺ' || r == 'ー' }
func isHangul(r rune) bool      { return '가' <= r && r <= '힣' }
func isCommonHan(r rune) bool   { return '一' <= r && r <= '\u9fff' }
func isHan(r rune) bool {
	return isCommonHan(r) || r >= '々' && !isHangul(r) && unicode.Is(unicode.Han, r)
}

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
