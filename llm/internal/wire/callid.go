package wire

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	// Kimi's ids, such as functions.tides:0, hold the tool's name and the call's
	// place in the conversation. The model reads them, so they stay as they are.
	positionalID = regexp.MustCompile(`^[^:]+:\d+$`)
	idPrefix     = regexp.MustCompile(`^([a-z]+[_-])*`)
)

// CallID returns a tool call id in the form of old, which providers check: it
// has the same prefix, length, dashes and alphabet. random holds letters and digits.
func CallID(old, random string) string {
	const shortest = 8 // fewer characters could collide
	if positionalID.MatchString(old) {
		return old
	}
	prefix := idPrefix.FindString(old)
	rest := []byte(old[len(prefix):])
	if len(rest) < shortest {
		return cmp.Or(prefix, "call_") + random
	}
	alphabet := "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	for _, narrower := range []string{"0123456789abcdef", "0123456789"} {
		if strings.Trim(string(rest), narrower+"-") == "" {
			alphabet = narrower
		}
	}
	for i := range rest {
		if rest[i] != '-' {
			rest[i] = alphabet[int(random[i%len(random)])%len(alphabet)]
		}
	}
	return prefix + string(rest)
}
