package sqldb

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode/utf8"
)

// Owner is a tenant and one of its end users, or none.
type Owner struct{ Tenant, User string }

// Args returns the values of the columns tenant and end_user, then more.
func (o Owner) Args(more ...any) []any {
	return append([]any{Name(o.Tenant), Name(o.User)}, more...)
}

// Condition selects the owner's rows. Here an empty Tenant or User matches any.
func (o Owner) Condition() (condition string, args []any) {
	condition = "TRUE"
	if o.Tenant != "" {
		condition, args = condition+" AND tenant = ?", append(args, Name(o.Tenant))
	}
	if o.User != "" {
		condition, args = condition+" AND end_user = ?", append(args, Name(o.User))
	}
	return condition, args
}

const (
	maxNameBytes = 255
	hashedName   = "sha256:"
)

// Name returns text as every database can store and index it: as it is where
// possible, or else hashed. Different texts get different names.
func Name(text string) string {
	if len(text) <= maxNameBytes && utf8.ValidString(text) && !strings.Contains(text, "\x00") && !strings.HasPrefix(text, hashedName) {
		return text
	}
	sum := sha256.Sum256([]byte(text))
	return hashedName + hex.EncodeToString(sum[:])
}
