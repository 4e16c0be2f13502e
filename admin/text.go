package admin

import (
	"encoding/json/jsontext"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// How many bytes are kept or shown of a text.
const (
	maxQuestion = 2000
	maxAnswer   = 4000
	maxExcerpt  = 240
	maxName     = 100
)

// clip cuts a text between characters, and lets go of the rest.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}

// excerpt decodes no more than the start of what stands between the quotes of
// a JSON string.
func excerpt(escaped []byte) string {
	quoted := append(append([]byte{'"'}, escaped[:min(len(escaped), 6*maxExcerpt)]...), '"')
	text, _ := jsontext.AppendUnquote(nil, quoted) // it stops at an escape that was cut
	return clip(string(text), maxExcerpt)
}

func unquoted(literal []byte) []byte {
	if len(literal) < 2 {
		return nil
	}
	return literal[1 : len(literal)-1]
}

// fold makes case and width not count.
func fold(text string) string { return strings.ToLower(norm.NFKC.String(text)) }
