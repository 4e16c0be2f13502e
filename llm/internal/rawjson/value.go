package rawjson

import (
	"iter"
	"math"
	"strconv"
)

// Value is a value in a parsed text. The zero Value stands for one that is
// absent, and every method accepts it.
type Value struct {
	doc   *document
	index int32
}

// For returns the index of text: v if it was made from those very bytes, and
// otherwise a new one.
func (v Value) For(text []byte) (Value, error) {
	if v.doc != nil && (Same(text, v.Raw()) || v.index == 0 && Same(text, v.doc.text)) {
		return v, nil
	}
	return Parse(text)
}

// Raw returns the value's bytes.
func (v Value) Raw() []byte {
	if v.doc == nil {
		return nil
	}
	n := &v.doc.nodes[v.index]
	return v.doc.text[n.start:n.end:n.end]
}

// Span returns the offsets of Raw in the parsed text.
func (v Value) Span() (start, end int) {
	if v.doc == nil {
		return 0, 0
	}
	n := &v.doc.nodes[v.index]
	return int(n.start), int(n.end)
}

// Name returns a member's name as it is written, without the quotes.
func (v Value) Name() []byte {
	if v.doc == nil {
		return nil
	}
	n := &v.doc.nodes[v.index]
	return v.doc.text[n.nameStart:n.nameEnd:n.nameEnd]
}

func (v Value) first() byte {
	if v.doc == nil {
		return 0
	}
	return v.doc.text[v.doc.nodes[v.index].start]
}

// Exists reports whether the value is present, even if it is null.
func (v Value) Exists() bool { return v.doc != nil }

// IsSet reports whether the value is present and not null.
func (v Value) IsSet() bool { return v.doc != nil && v.first() != 'n' }

// IsObject reports whether the value is an object.
func (v Value) IsObject() bool { return v.first() == '{' }

// IsArray reports whether the value is an array.
func (v Value) IsArray() bool { return v.first() == '[' }

// IsString reports whether the value is a string.
func (v Value) IsString() bool { return v.first() == '"' }

// IsTrue reports whether the value is true.
func (v Value) IsTrue() bool { return v.first() == 't' }

// IsFalse reports whether the value is false.
func (v Value) IsFalse() bool { return v.first() == 'f' }

// IsEmpty reports whether the value is absent, null, "", [] or {}.
func (v Value) IsEmpty() bool {
	if v.IsObject() || v.IsArray() {
		return v.doc.nodes[v.index].next == v.index+1
	}
	return !v.IsSet() || v.Is("")
}

// Inner returns what stands between a string's quotes, escapes included. It
// is nil for any other value.
func (v Value) Inner() []byte {
	if !v.IsString() {
		return nil
	}
	raw := v.Raw()
	return raw[1 : len(raw)-1 : len(raw)-1]
}

// Is reports whether the value is the string s, written without escapes.
func (v Value) Is(s string) bool { return v.IsString() && string(v.Inner()) == s }

// Text decodes a string. It is empty for any other value.
func (v Value) Text() string {
	if !v.IsString() {
		return ""
	}
	return Unquote(v.Raw())
}

// Float returns a number, and whether the value is one.
func (v Value) Float() (float64, bool) {
	if c := v.first(); c != '-' && c-'0' > 9 {
		return 0, false
	}
	f, _ := strconv.ParseFloat(string(v.Raw()), 64) // out of range is an infinity
	return f, true
}

// Int returns a number as a count, which is never negative. It is 0 for any
// other value.
func (v Value) Int() int {
	f, _ := v.Float()
	return int(min(max(f, 0), math.MaxInt32))
}

// All yields an object's members or an array's elements.
func (v Value) All() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.doc == nil {
			return
		}
		nodes := v.doc.nodes
		for i := v.index + 1; i < nodes[v.index].next && yield(Value{v.doc, i}); i = nodes[i].next {
		}
	}
}

// Len counts what All yields.
func (v Value) Len() (n int) {
	for range v.All() {
		n++
	}
	return n
}

// First returns the first value that All yields.
func (v Value) First() Value {
	for child := range v.All() {
		return child
	}
	return Value{}
}

// Get returns the member of that name; of several the last, as most parsers do.
func (v Value) Get(name string) (found Value) {
	for member := range v.All() {
		if string(member.Name()) == name {
			found = member
		}
	}
	return found
}

// Contains reports whether a member at any depth has one of the names, and is
// not null.
func (v Value) Contains(names ...string) bool {
	if v.doc == nil {
		return false
	}
	for _, n := range v.doc.nodes[v.index+1 : v.doc.nodes[v.index].next] {
		for _, name := range names {
			if string(v.doc.text[n.nameStart:n.nameEnd]) == name && v.doc.text[n.start] != 'n' {
				return true
			}
		}
	}
	return false
}

// HasLoneSurrogate reports whether the whole text escapes half a character.
func (v Value) HasLoneSurrogate() bool { return v.doc != nil && v.doc.loneSurrogate }

// Same reports whether a and b are the same span of memory, and not empty.
func Same(a, b []byte) bool { return len(a) > 0 && len(a) == len(b) && &a[0] == &b[0] }
