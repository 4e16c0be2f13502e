package session

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
	"unicode/utf8"
)

// Owner is a tenant and one of its end users, or none.
type Owner struct{ Tenant, User string }

// Ref names a session. The same ID under another Owner is another session.
type Ref struct {
	Owner
	ID string
}

var validID = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.:@+=|~-]{0,127}$`)

// CheckID returns an *InputError unless id may name a session.
func CheckID(id string) error {
	if validID.MatchString(id) {
		return nil
	}
	return &InputError{"invalid_session_id",
		"invalid session id: use 1 to 128 letters, digits and _ . : @ + = | ~ -, starting with a letter, digit or _"}
}

const (
	maxNameBytes = 255
	hashedName   = "sha256:"
)

// name returns text as every database can store and index it: as it is where
// possible, or else hashed. Different texts get different names.
func name(text string) string {
	if len(text) <= maxNameBytes && utf8.ValidString(text) && !strings.Contains(text, "\x00") && !strings.HasPrefix(text, hashedName) {
		return text
	}
	sum := sha256.Sum256([]byte(text))
	return hashedName + hex.EncodeToString(sum[:])
}

// args returns the owner's columns, then more.
func (o Owner) args(more ...any) []any {
	return append([]any{name(o.Tenant), name(o.User)}, more...)
}
