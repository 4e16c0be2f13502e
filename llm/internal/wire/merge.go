package wire

import (
	"bytes"
	"slices"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
)

// Rule says how the values that a stream gives for one member add up. Under
// every rule, an empty value is replaced by the next one.
type Rule uint8

// The rules.
const (
	// Constant is for a member that may be repeated but not changed.
	Constant Rule = iota
	// Single is for an unknown member of a delta, where a repeat could be a
	// fragment as well as a copy.
	Single
	// Latest is for running totals.
	Latest
	// Joined is for fragments of a string or of a list.
	Joined
)

// Merged is an object that arrives in deltas. Its zero value is empty.
type Merged struct {
	// Lossy is set once a value could not be kept under its rule.
	Lossy bool

	members []*merged
	byName  map[string]*merged
}

type merged struct {
	name  string
	raw   []byte
	empty bool
}

// AddAll merges each member of an object. It ignores any other value.
func (m *Merged) AddAll(object rawjson.Value, rule Rule) {
	if object.IsObject() {
		for member := range object.All() {
			m.Add(member, rule)
		}
	}
}

// Add merges a member of a delta under its own name. It copies what it keeps.
func (m *Merged) Add(value rawjson.Value, rule Rule) {
	if !value.Exists() {
		return
	}
	raw, kept := value.Raw(), m.byName[string(value.Name())]
	if kept == nil {
		if m.byName == nil {
			m.byName = map[string]*merged{}
		}
		kept = &merged{name: string(value.Name()), raw: []byte("null"), empty: true}
		m.members, m.byName[kept.name] = append(m.members, kept), kept
	}
	switch {
	case !value.IsSet() || value.IsEmpty() && !kept.empty:
	case kept.empty || rule == Latest:
		kept.raw, kept.empty = append(kept.raw[:0], raw...), value.IsEmpty()
	case rule == Joined && value.IsString() && kept.raw[0] == '"':
		// Joined before decoding, the halves of a split character make it whole.
		kept.raw = append(kept.raw[:len(kept.raw)-1], raw[1:]...)
	case rule == Joined && value.IsArray() && kept.raw[0] == '[':
		kept.raw[len(kept.raw)-1] = ','
		kept.raw = append(kept.raw, raw[1:]...)
	case rule != Constant || !bytes.Equal(kept.raw, raw):
		m.Lossy = true
	}
}

// Get returns a member's value so far, or nil while that is empty.
func (m *Merged) Get(name string) []byte {
	if kept := m.byName[name]; kept != nil && !kept.empty {
		return kept.raw
	}
	return nil
}

// Bytes writes the object, with edits as in Set. It is nil without any member.
func (m *Merged) Bytes(edits ...llm.Field) []byte {
	edits = slices.Clone(edits)
	members := make([]llm.Field, 0, len(m.members)+len(edits))
	for _, kept := range m.members {
		member := Raw(kept.name, kept.raw)
		if i := lastEdit(edits, kept.name); i >= 0 {
			member, edits[i].Raw = edits[i], nil
		}
		members = append(members, member)
	}
	if object := Object(append(members, edits...)...); len(object) > len("{}") {
		return object
	}
	return nil
}

// Has reports whether a member has arrived, even if it is empty.
func (m *Merged) Has(name string) bool { return m.byName[name] != nil }
