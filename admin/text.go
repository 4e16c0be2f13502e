package admin

import (
	"encoding/json/jsontext"

	"github.com/reprise-proxy/reprise/prompt/words"
)

// How many bytes are kept or shown of a text.
const (
	maxQuestion = 2000
	maxAnswer   = 4000
	maxExcerpt  = 240
	maxName     = 100
)

// clip cuts a text between characters. A text that was cut is a copy, so the
// long original can be freed.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return words.Head(text, limit) + "…"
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
