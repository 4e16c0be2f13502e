package wire

import (
	"bytes"
	"cmp"
	"regexp"
)

var (
	// Kimi's ids, such as functions.tides:0, hold the tool's name and the call's
	// place in the conversation. The model reads them, so they stay as they are.
	positionalID = regexp.MustCompile(`^[^:]+:\d+$`)
	idPrefix     = regexp.MustCompile(`^([a-z]+[_-])*`)
)

// CallID returns a tool call id in the form of old, which providers check: it
// has the same prefix, length, dashes and kind of characters. random holds
// capitals and digits. Stored responses rely on an id from CallID having the
// form of old too, so that it gives the same results in old's place.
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
	isHex := len(bytes.Trim(rest, "-0123456789abcdef")) == 0
	for i := range rest {
		switch c := random[i%len(random)]; {
		case rest[i] == '-':
		case isHex && rest[i] <= '9':
			rest[i] = '0' + c%10
		case isHex:
			rest[i] = 'a' + c%6
		default:
			rest[i] = c
		}
	}
	return prefix + string(rest)
}
