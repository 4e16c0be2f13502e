package wire

import (
	"bytes"
	"errors"
	"slices"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
)

// ErrShape reports an edit to a request whose own members could not be read.
var ErrShape = errors.New("the request's messages are not in a form that can be edited")

// MessageWriter writes a new or edited message, as one or more native ones.
type MessageWriter func(llm.Message) ([][]byte, error)

// Encode implements Format.Encode, given the format's own top-level edits.
func Encode(req *llm.Request, own func(root rawjson.Value) ([]llm.Field, error)) ([]byte, error) {
	var root rawjson.Value
	if req.Source.Exists() { // otherwise Parse found too many values, and read none
		root, _ = req.Source.For(req.Body)
	}
	if !root.IsObject() {
		if len(req.Messages) > 0 {
			return nil, ErrShape
		}
		return req.Body, nil
	}
	edits, err := own(root)
	if err != nil {
		return nil, err
	}
	edits = append(append(edits, toolsEdit(req, root.Get("tools"))), req.Extra...)
	var changes []llm.Field
	for i, edit := range edits {
		if lastEdit(edits, edit.Name) == i && !bytes.Equal(edit.Raw, root.Get(edit.Name).Raw()) {
			changes = append(changes, edit)
		}
	}
	if changes == nil {
		return req.Body, nil
	}
	return Set(root, changes...), nil
}

func toolsEdit(req *llm.Request, old rawjson.Value) llm.Field {
	tools := make([][]byte, len(req.Tools))
	for i, tool := range req.Tools {
		if tools[i] = tool.Raw; tool.Marker == llm.CacheControl { // breakpoints go on parts only
			tools[i] = Mark(tool.Raw, tool.Marker)
		}
	}
	switch {
	case holds(old, tools):
		return Raw("tools", old.Raw())
	case len(tools) == 0: // providers refuse an empty list
		return Without("tools")
	}
	return Raw("tools", Array(tools...))
}

// holds reports whether list has just those elements. What is no list has none.
func holds(list rawjson.Value, elements [][]byte) bool {
	if !IsList(list) {
		return len(elements) == 0
	}
	for element := range list.All() {
		if len(elements) == 0 || !bytes.Equal(element.Raw(), elements[0]) {
			return false
		}
		elements = elements[1:]
	}
	return len(elements) == 0
}

// WriteMessages returns the native JSON of messages.
func WriteMessages(messages []llm.Message, write MessageWriter) ([][]byte, error) {
	raws := make([][]byte, 0, len(messages))
	for _, message := range messages {
		if message.TopLevel { // in a list, its Raw would be no message
			message.Raw = nil
		}
		if message.Raw != nil && !message.Edited {
			raws = append(raws, message.Raw)
			continue
		}
		written, err := write(message)
		if err != nil {
			return nil, err
		}
		raws = append(raws, written...)
	}
	return raws, nil
}

// WriteList returns the list of messages that is to stand in the place of old.
func WriteList(old rawjson.Value, messages []llm.Message, write MessageWriter) ([]byte, error) {
	raws, err := WriteMessages(messages, write)
	switch {
	case err != nil:
		return nil, err
	case holds(old, raws):
		return old.Raw(), nil
	case old.IsSet() && !IsList(old):
		return nil, ErrShape
	}
	return Array(raws...), nil
}

// SplitSystem parts the messages that go in a field of their own from the rest.
func SplitSystem(messages []llm.Message) (system, rest []llm.Message) {
	for _, message := range messages {
		if message.TopLevel {
			system = append(system, message)
		} else {
			rest = append(rest, message)
		}
	}
	return system, rest
}

// WriteSystem returns the top-level system prompt that is to stand in the
// place of old, or nil for none.
func WriteSystem(old rawjson.Value, system []llm.Message, write func([]llm.Part) ([]byte, error)) ([]byte, error) {
	if len(system) == 1 && system[0].TopLevel && system[0].Raw != nil && !system[0].Edited {
		return system[0].Raw, nil
	}
	var parts []llm.Part
	for _, message := range system {
		parts = append(parts, message.Parts...)
	}
	switch {
	case len(parts) > 0:
		return write(parts)
	case old.IsEmpty():
		return old.Raw(), nil
	}
	return nil, nil
}

// Partition returns the parts of one kind, and the others.
func Partition(parts []llm.Part, kind llm.PartKind) (of, others []llm.Part) {
	of = slices.DeleteFunc(slices.Clone(parts), func(p llm.Part) bool { return p.Kind != kind })
	others = slices.DeleteFunc(slices.Clone(parts), func(p llm.Part) bool { return p.Kind == kind })
	return of, others
}
