package prefix

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/reprise-proxy/reprise/llm"
)

// landmarkBytes is the least distance between two landmarks.
const landmarkBytes = 1024

// landmark is one place, both in a zone's text and in the literal that it came from.
type landmark struct{ text, literal int }

// source is a part's span of the zone's text. Text that moves is copied from
// the part's JSON literal, so it keeps the client's escapes and is not encoded
// again.
type source struct {
	span
	message, part int

	literal   []byte // without its quotes
	landmarks []landmark
}

// decode appends the source's text. It fails on half a surrogate pair.
func (s *source) decode(text *strings.Builder) bool {
	s.start = text.Len()
	s.landmarks = append(make([]landmark, 0, 1+len(s.literal)/landmarkBytes), landmark{s.start, 0})
	for at, next := 0, landmarkBytes; at < len(s.literal); {
		if at >= next {
			s.landmarks, next = append(s.landmarks, landmark{text.Len(), at}), at+landmarkBytes
		}
		if s.literal[at] != '\\' {
			plain := plainLength(s.literal[at:])
			text.Write(s.literal[at : at+plain])
			at += plain
			continue
		}
		if c := shortEscapes[s.literal[at+1]]; c != 0 {
			text.WriteByte(c)
			at += len(`\n`)
			continue
		}
		r, size := unescape(s.literal[at:])
		if r < 0 {
			return false
		}
		text.WriteRune(r)
		at += size
	}
	s.end = text.Len()
	return true
}

// literalOf returns the JSON that a span of the zone's text was decoded from.
func (s *source) literalOf(text span) []byte {
	return s.literal[s.locate(text.start):s.locate(text.end)]
}

func (s *source) locate(offset int) int {
	i, exact := slices.BinarySearchFunc(s.landmarks, offset, func(l landmark, offset int) int { return l.text - offset })
	if !exact {
		i--
	}
	at := s.landmarks[i]
	for at.text < offset {
		if plain := min(plainLength(s.literal[at.literal:]), offset-at.text); plain > 0 {
			at = landmark{at.text + plain, at.literal + plain}
		} else {
			r, size := unescape(s.literal[at.literal:])
			at = landmark{at.text + utf8.RuneLen(r), at.literal + size}
		}
	}
	return at.literal
}

func plainLength(literal []byte) int {
	if length := bytes.IndexByte(literal, '\\'); length >= 0 {
		return length
	}
	return len(literal)
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unescape reads the escape that literal begins with, whose syntax the parser
// has checked. The rune is negative for half a surrogate pair.
func unescape(literal []byte) (r rune, size int) {
	if literal[1] != 'u' {
		return rune(shortEscapes[literal[1]]), len(`\n`)
	}
	const unit = len(`\u0000`)
	if r = hexadecimal(literal[2:unit]); !utf16.IsSurrogate(r) {
		return r, unit
	}
	if bytes.HasPrefix(literal[unit:], []byte(`\u`)) {
		if r = utf16.DecodeRune(r, hexadecimal(literal[unit+2:2*unit])); r != utf8.RuneError {
			return r, 2 * unit
		}
	}
	return -1, unit
}

func hexadecimal(digits []byte) (r rune) {
	for _, c := range digits {
		r = r<<4 | rune(c&0xF+9*(c>>6))
	}
	return r
}

// quoted returns the literal of some white space, without its quotes.
func quoted(space string) []byte {
	literal := llm.TextPart(space).Literal
	return literal[1 : len(literal)-1]
}
