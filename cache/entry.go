// Package cache finds and keeps answers. It knows no HTTP and no wire format.
package cache

import (
	"encoding/hex"
	"errors"
	"slices"
	"time"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/prompt/words"
)

// Key is a SHA-256 digest that names an entry or a partition.
type Key [32]byte

// String returns the key in hexadecimal. For an entry this is its public id.
func (k Key) String() string { return hex.EncodeToString(k[:]) }

// MarshalText implements encoding.TextMarshaler.
func (k Key) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, k[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (k *Key) UnmarshalText(text []byte) error {
	if len(text) == hex.EncodedLen(len(k)) {
		if _, err := hex.Decode(k[:], text); err == nil {
			return nil
		}
	}
	return errors.New("an entry id is 64 hexadecimal digits")
}

// Entry is a stored answer. It is never changed once it has been given to a
// Store or returned by one.
type Entry struct {
	Key       Key `json:"key"`
	Partition Key `json:"partition"`

	Tenant string   `json:"tenant"`
	User   string   `json:"user,omitzero"` // UserDigest of the end user
	Model  string   `json:"model"`
	Tags   []string `json:"tags,omitempty"`

	// Question is the text that rewordings are matched against. For an entry
	// that is ExactOnly it may be cut short, and serves the operator alone.
	Question  string  `json:"question"`
	ExactOnly bool    `json:"exact_only,omitzero"`
	Basis     Basis   `json:"basis,omitzero"`
	Context   Context `json:"context,omitzero"`

	Format string    `json:"format"` // the llm.Format that wrote Body
	Body   []byte    `json:"body"`
	Text   string    `json:"text"`
	Usage  llm.Usage `json:"usage"`

	Created time.Time `json:"created"`
	// Expires ends the entry's freshness, and Discard its life: in between it
	// may stand in for a provider that is down.
	Expires time.Time `json:"expires"`
	Discard time.Time `json:"discard"`
	// Pinned entries are approved: they are never evicted or replaced by a miss.
	// Their Expires and Discard are far in the future.
	Pinned bool `json:"pinned,omitzero"`

	// rowQuestion is set on a learned wording, to the question of its row in the
	// FAQ. It is not stored.
	rowQuestion string
}

// Selector picks entries. An entry must meet every field that is set.
type Selector struct {
	Key    Key
	Tenant string
	User   string // a UserDigest
	Model  string
	Tag    string
	Before time.Time // created before this
	Pinned bool
	// Text holds words that the question or the answer must hold, whatever their
	// case and width. The Cache checks it; a Store is never given one.
	Text string
}

// Matches reports whether the selector picks the entry.
func (s Selector) Matches(e *Entry) bool {
	return (s.Key == Key{} || s.Key == e.Key) &&
		(s.Tenant == "" || s.Tenant == e.Tenant) &&
		(s.User == "" || s.User == e.User) &&
		(s.Model == "" || s.Model == e.Model) &&
		(s.Tag == "" || slices.Contains(e.Tags, s.Tag)) &&
		(s.Before.IsZero() || e.Created.Before(s.Before)) &&
		(!s.Pinned || e.Pinned) &&
		(s.Text == "" || words.HoldsAll(e.Question+"\n"+e.Text, s.Text))
}
