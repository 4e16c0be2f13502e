package rawjson

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Respell returns valid JSON with each character of its strings spelled in one
// way, whichever escapes its encoder chose: Python writes Japanese as \u
// escapes, Go writes < so, and PHP escapes the slash. The result may be raw.
func Respell(raw []byte) []byte {
	var out []byte
	d, done := document{text: raw}, 0
	for i := 0; ; {
		if d.at(i) != '\\' {
			skip := bytes.IndexByte(raw[i:], '\\')
			if skip < 0 {
				break
			}
			i += skip
		}
		r, size := d.optionalEscape(i)
		if r >= 0 {
			if out == nil {
				out = make([]byte, 0, len(raw))
			}
			out, done = appendCharacter(append(out, raw[done:i]...), r), i+size
		}
		i = min(i+size, len(raw))
	}
	if out == nil {
		return raw
	}
	return append(out, raw[done:]...)
}

// Respell is the function of that name for a span of the value's text. It
// costs nothing where Parse met no escape that could change.
func (v Value) Respell(span []byte) []byte {
	if v.doc == nil || !v.doc.optionalEscapes {
		return span
	}
	return Respell(span)
}

// optionalEscape reads the escape at i. The character is negative if the escape
// is to stay, as half a character must.
func (d *document) optionalEscape(i int) (r rune, size int) {
	const unit = len(`\u0000`)
	if d.at(i+1) == '/' {
		return '/', len(`\/`)
	}
	switch r = d.codeUnit(i); {
	case r < 0:
		return -1, len(`\n`)
	case !utf16.IsSurrogate(r):
		return r, unit
	}
	if r = utf16.DecodeRune(r, d.codeUnit(i+unit)); r > 0xFFFF {
		return r, 2 * unit
	}
	return -1, unit
}

func appendCharacter(out []byte, r rune) []byte {
	if r >= ' ' && r != '"' && r != '\\' {
		return utf8.AppendRune(out, r)
	}
	if i := strings.IndexRune("\"\\\b\f\n\r\t", r); i >= 0 {
		return append(out, '\\', `"\bfnrt`[i])
	}
	return fmt.Appendf(out, `\u%04x`, r)
}
