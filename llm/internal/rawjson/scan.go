// Package rawjson checks a JSON text in one pass and indexes its values, which
// stay spans of the text. It exists because every cache hit reads a whole
// prompt: jsontext decodes each character, and reads a nested value again for
// each level that is kept raw (see BenchmarkParse).
package rawjson

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"unicode/utf16"
)

// MaxDepth is how deeply arrays and objects may nest.
const MaxDepth = 200

// maxValues bounds the index, which would otherwise be ten times the size of
// a text made of nothing but small numbers.
const maxValues = 1 << 21

// ErrTooLarge reports a text with more values or bytes than can be indexed.
var ErrTooLarge = errors.New("too many JSON values")

// node locates one value. A container's descendants follow it in the index.
type node struct {
	start, end         int32
	nameStart, nameEnd int32 // inside the quotes
	next               int32 // the first node that is not a descendant
}

type document struct {
	text            []byte
	nodes           []node
	maxNodes        int
	loneSurrogate   bool
	optionalEscapes bool // see Respell
	problem         string
	problemAt       int
}

// Parse indexes text. It allows invalid UTF-8 and repeated names. An error
// quotes none of the text.
func Parse(text []byte) (Value, error) { return ParseAtMost(text, maxValues) }

// ParseAtMost is Parse with ErrTooLarge for a text of that many values or more.
func ParseAtMost(text []byte, values int) (Value, error) {
	if len(text) > math.MaxInt32 {
		return Value{}, ErrTooLarge
	}
	d := &document{text: text, maxNodes: values, nodes: make([]node, 0, min(len(text)/12+4, 64))}
	end := d.value(skipSpace(text, 0), 0, 0, 0)
	if end >= 0 && skipSpace(text, end) < len(text) {
		end = d.fail("data after the top-level value", end)
	}
	if end < 0 {
		return Value{}, fmt.Errorf("%s at offset %d", d.problem, d.problemAt)
	}
	if len(d.nodes) == d.maxNodes {
		return Value{}, ErrTooLarge
	}
	return Value{doc: d}, nil
}

// The methods below take the offset of a token and return the offset after
// it, or -1 once fail has noted why not.

func (d *document) fail(problem string, at int) int {
	if at >= len(d.text) {
		problem, at = "unexpected end", len(d.text)
	}
	d.problem, d.problemAt = problem, at
	return -1
}

// at returns the byte at i, or past the end a byte that no token accepts.
func (d *document) at(i int) byte {
	if i < len(d.text) {
		return d.text[i]
	}
	return 0
}

func (d *document) value(start, depth, nameStart, nameEnd int) (end int) {
	self := len(d.nodes)
	if self < d.maxNodes {
		d.nodes = append(d.nodes, node{start: int32(start), nameStart: int32(nameStart), nameEnd: int32(nameEnd)})
	}
	switch d.at(start) {
	case '"':
		end = d.string(start)
	case '{':
		end = d.container(start, depth+1, '}')
	case '[':
		end = d.container(start, depth+1, ']')
	case 't':
		end = d.word(start, "true")
	case 'f':
		end = d.word(start, "false")
	case 'n':
		end = d.word(start, "null")
	default:
		end = d.number(start)
	}
	if self < d.maxNodes {
		d.nodes[self].end, d.nodes[self].next = int32(end), int32(len(d.nodes))
	}
	return end
}

func (d *document) container(i, depth int, closer byte) int {
	if depth > MaxDepth {
		return d.fail("nested deeper than "+strconv.Itoa(MaxDepth)+" levels", i)
	}
	if i = skipSpace(d.text, i+1); d.at(i) == closer {
		return i + 1
	}
	for {
		if closer == '}' {
			i = d.member(i, depth)
		} else {
			i = d.value(i, depth, 0, 0)
		}
		if i < 0 {
			return i
		}
		switch i = skipSpace(d.text, i); d.at(i) {
		case ',':
			i = skipSpace(d.text, i+1)
		case closer:
			return i + 1
		default:
			return d.fail("expected , or "+string(closer), i)
		}
	}
}

func (d *document) member(i, depth int) int {
	if d.at(i) != '"' {
		return d.fail("expected a member name", i)
	}
	end := d.string(i)
	if end < 0 {
		return end
	}
	colon := skipSpace(d.text, end)
	if d.at(colon) != ':' {
		return d.fail("expected a colon", colon)
	}
	return d.value(skipSpace(d.text, colon+1), depth, i+1, end-1)
}

func (d *document) word(i int, word string) int {
	end := i + len(word)
	if end > len(d.text) || string(d.text[i:end]) != word {
		return d.fail("expected a value", i)
	}
	return end
}

func (d *document) number(i int) int {
	if d.at(i) == '-' {
		i++
	}
	if d.at(i) == '0' {
		i++
	} else if i = d.digits(i, "expected a value"); i < 0 {
		return i
	}
	if d.at(i) == '.' {
		if i = d.digits(i+1, "expected a digit"); i < 0 {
			return i
		}
	}
	if d.at(i)|0x20 != 'e' {
		return i
	}
	if i++; d.at(i) == '+' || d.at(i) == '-' {
		i++
	}
	return d.digits(i, "expected a digit")
}

func (d *document) digits(start int, problem string) int {
	i := start
	for d.at(i)-'0' <= 9 {
		i++
	}
	if i == start {
		return d.fail(problem, i)
	}
	return i
}

func (d *document) string(i int) int {
	for i++; ; {
		switch i = skipPlain(d.text, i); d.at(i) {
		case '"':
			return i + 1
		case '\\':
			switch d.at(i + 1) {
			case 'n', '"', '\\', 'b', 'f', 'r', 't':
				i += 2
			case '/':
				d.optionalEscapes = true
				i += 2
			default:
				d.optionalEscapes = true
				if i = d.unicodeEscape(i); i < 0 {
					return i
				}
			}
		default:
			return d.fail("control character in a string", i)
		}
	}
}

func (d *document) unicodeEscape(i int) int {
	const size = len(`\u0000`)
	r := d.codeUnit(i)
	if r < 0 {
		return d.fail("invalid escape in a string", i)
	}
	if utf16.IsSurrogate(r) {
		if utf16.DecodeRune(r, d.codeUnit(i+size)) > 0xFFFF {
			return i + 2*size
		}
		d.loneSurrogate = true
	}
	return i + size
}

// codeUnit reads a \u escape. It is negative for anything else.
func (d *document) codeUnit(i int) rune {
	if i+6 > len(d.text) {
		return -1
	}
	e := d.text[i : i+6]
	if e[0] != '\\' || e[1] != 'u' {
		return -1
	}
	return rune(hexDigit[e[2]])<<12 | rune(hexDigit[e[3]])<<8 | rune(hexDigit[e[4]])<<4 | rune(hexDigit[e[5]])
}

var hexDigit = func() (table [256]int8) {
	for c := range table {
		table[c] = -1
		if n, err := strconv.ParseInt(string(rune(c)), 16, 8); err == nil {
			table[c] = int8(n)
		}
	}
	return table
}()

// skipPlainWords is skipPlain without vector instructions. It looks at eight
// bytes at a time.
func skipPlainWords(text []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(text); i += 8 {
		w := binary.LittleEndian.Uint64(text[i : i+8])
		// Flipping bit 1 turns the quote into 0x20 and keeps control characters
		// below it. A subtraction sets the high bit of the first byte it takes
		// below zero; bytes that had that bit already are masked out.
		found := (((w ^ ones*0x02) - ones*0x21) | ((w ^ ones*0x5C) - ones)) &^ w & highs
		if found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && text[i] >= ' ' && text[i] != '"' && text[i] != '\\' {
		i++
	}
	return i
}

func skipSpace(text []byte, i int) int {
	for i < len(text) && isSpace(text[i]) {
		i++
	}
	return i
}

func isSpace(c byte) bool {
	return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t')
}
