package session

import (
	"regexp"

	"github.com/reprise-proxy/reprise/session/internal/sqldb"
)

// Owner is a tenant and one of its end users, or none.
type Owner = sqldb.Owner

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
