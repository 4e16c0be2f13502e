package rawjson

import (
	"bytes"
	"encoding/json/jsontext"
	"strings"
	"unicode/utf8"
)

// Quote and Unquote copy the text between two escapes at once, which for a long
// prompt is several times as fast as jsontext. Both replace invalid UTF-8.

// Quote encodes a JSON string.
func Quote(text []byte) []byte {
	if !utf8.Valid(text) {
		literal, _ := jsontext.AppendQuote(nil, text)
		return literal
	}
	literal := append(make([]byte, 0, len(text)+len(text)/32+len(`""`)), '"')
	for i := 0; ; i++ {
		plain := i
		i = skipPlain(text, i)
		if literal = append(literal, text[plain:i]...); i == len(text) {
			return append(literal, '"')
		}
		literal = appendCharacter(literal, rune(text[i]))
	}
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// Unquote decodes a JSON string whose syntax has been checked.
func Unquote(literal []byte) string {
	if len(literal) >= len(`""`) && literal[0] == '"' && utf8.Valid(literal) {
		var text strings.Builder
		text.Grow(len(literal) - len(`""`))
		for rest := literal[1 : len(literal)-1]; ; {
			plain, escape, found := bytes.Cut(rest, []byte{'\\'})
			if text.Write(plain); !found {
				return text.String()
			}
			if len(escape) == 0 || shortEscapes[escape[0]] == 0 {
				break
			}
			text.WriteByte(shortEscapes[escape[0]])
			rest = escape[1:]
		}
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(literal)), literal)
	return string(text)
}
