// Package wire holds what the wire formats have in common: reading the members
// that every request has, splicing edits into JSON, merging deltas and writing
// events.
package wire

import (
	"bytes"
	"encoding/json/jsontext"
	"slices"
	"strconv"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
)

// Raw returns a member whose value is JSON already. With a nil value, Object
// leaves it out and Set removes it.
func Raw(name string, value []byte) llm.Field { return llm.Field{Name: name, Raw: value} }

// JSON returns a member whose value is a JSON constant.
func JSON(name, value string) llm.Field { return Raw(name, []byte(value)) }

// String returns a member whose value is a string.
func String(name, value string) llm.Field { return Raw(name, Quote(value)) }

// Int returns a member whose value is a number.
func Int[T int | int64](name string, value T) llm.Field {
	return Raw(name, strconv.AppendInt(nil, int64(value), 10))
}

// Without returns an edit that removes a member.
func Without(name string) llm.Field { return llm.Field{Name: name} }

// Replace returns an edit that changes a member only if the object has it.
func Replace(object rawjson.Value, edit llm.Field) llm.Field {
	if !object.Get(edit.Name).Exists() {
		return Without(edit.Name)
	}
	return edit
}

// Copy returns a member as it was written.
func Copy(member rawjson.Value) llm.Field { return Raw(string(member.Name()), member.Raw()) }

// Quote returns text as a JSON string. Invalid UTF-8 is replaced.
func Quote(text string) []byte {
	literal, _ := jsontext.AppendQuote(make([]byte, 0, len(text)+2), text)
	return literal
}

// Object writes an object. Names are written as they are, without escaping.
func Object(members ...llm.Field) []byte {
	return append(appendMembers(append(make([]byte, 0, 2+sizeOf(members)), '{'), members...), '}')
}

// appendMembers continues an object that out has opened.
func appendMembers(out []byte, members ...llm.Field) []byte {
	for _, member := range members {
		if member.Raw == nil {
			continue
		}
		if out[len(out)-1] != '{' {
			out = append(out, ',')
		}
		out = append(append(out, '"'), member.Name...)
		out = append(append(out, '"', ':'), member.Raw...)
	}
	return out
}

// Array writes an array.
func Array(elements ...[]byte) []byte {
	size := 2
	for _, element := range elements {
		size += len(element) + 1
	}
	out := append(make([]byte, 0, size), '[')
	for i, element := range elements {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, element...)
	}
	return append(out, ']')
}

// MapArray writes the array of what change makes of each element of array.
func MapArray(array rawjson.Value, change func(element rawjson.Value) []byte) []byte {
	var elements [][]byte
	for element := range array.All() {
		elements = append(elements, change(element))
	}
	return Array(elements...)
}

// Set returns an object with members replaced, removed or added at the end.
// The others keep their bytes and their place. Of two edits to one name the
// last counts. A value that is no object is returned as it is.
func Set(object rawjson.Value, edits ...llm.Field) []byte {
	raw := object.Raw()
	if !object.IsObject() {
		return raw
	}
	base, _ := object.Span()
	out := append(make([]byte, 0, len(raw)+sizeOf(edits)), '{')
	written := make([]bool, len(edits))
	done := 1
	for member := range object.All() {
		start, end := member.Span()
		lead, value := raw[done:start-base], member.Raw() // lead is the comma and the name
		first := done == 1
		done = end - base
		if i := lastEdit(edits, string(member.Name())); i >= 0 {
			if edits[i].Raw == nil || written[i] {
				continue
			}
			value, written[i] = edits[i].Raw, true
		}
		if len(out) == 1 && !first {
			_, lead, _ = bytes.Cut(lead, []byte(","))
		}
		out = append(append(out, lead...), value...)
	}
	for i, edit := range edits {
		if edit.Raw != nil && !written[i] && lastEdit(edits, edit.Name) == i {
			out = appendMembers(out, edit)
		}
	}
	return append(out, raw[done:]...)
}

// SetIn is Set for an object that has not been indexed.
func SetIn(object []byte, edits ...llm.Field) []byte {
	parsed, err := rawjson.Parse(object)
	if err != nil {
		return object
	}
	return Set(parsed, edits...)
}

// JoinLiterals joins JSON strings with blank lines, without decoding them.
func JoinLiterals(literals [][]byte) []byte {
	if len(literals) == 1 {
		return literals[0]
	}
	out := []byte{'"'}
	for i, literal := range literals {
		if i > 0 {
			out = append(out, `\n\n`...)
		}
		out = append(out, literal[1:len(literal)-1]...)
	}
	return append(out, '"')
}

func lastEdit(edits []llm.Field, name string) int {
	for i, edit := range slices.Backward(edits) {
		if edit.Name == name {
			return i
		}
	}
	return -1
}

func sizeOf(members []llm.Field) (size int) {
	for _, member := range members {
		size += len(member.Name) + len(member.Raw) + len(`,"":`)
	}
	return size
}
