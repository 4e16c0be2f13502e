package chat

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
	"github.com/reprise-proxy/reprise/llm/internal/wire"
)

// calls sorts streamed fragments into tool calls. OpenAI tells calls apart by
// index. Other servers leave the index out, or give 0 to all, so a new id or a
// new name starts a new call too.
type calls struct {
	list    []*call
	current map[int]*call // by index
	byID    map[callKey]*call
}

type callKey struct {
	index int
	id    string
}

type call struct {
	index            int
	members          wire.Merged
	function, custom callee
}

// callee is a tool's name with its arguments.
type callee struct{ wire.Merged }

func (c *calls) add(fragment rawjson.Value) {
	call := c.find(fragment)
	for member := range fragment.All() {
		switch string(member.Name()) {
		case "index":
		case "function":
			call.function.add(member)
		case "custom":
			call.custom.add(member)
		case "id", "type", "extra_content":
			call.members.Add(member, wire.Constant)
		default:
			call.members.Add(member, wire.Single)
		}
	}
}

func (c *calls) find(fragment rawjson.Value) *call {
	if c.current == nil {
		c.current, c.byID = map[int]*call{}, map[callKey]*call{}
	}
	key := callKey{fragment.Get("index").Int(), fragment.Get("id").Text()}
	found := c.byID[key]
	if found == nil {
		found = c.current[key.index]
		if found == nil || found.endsBefore(fragment) {
			found = &call{index: key.index}
			c.list = append(c.list, found)
		}
	}
	c.current[key.index] = found
	if key.id != "" {
		c.byID[key] = found
	}
	return found
}

// endsBefore reports whether a fragment with no known id starts another call.
func (c *call) endsBefore(fragment rawjson.Value) bool {
	if !fragment.Get("id").IsEmpty() && c.members.Get("id") != nil {
		return true
	}
	name, had := fragment.Get("function").Get("name"), c.function.Get("name")
	if name.IsEmpty() || had == nil {
		return false
	}
	return !fragment.Get("index").IsSet() || c.function.Get("arguments") != nil && !bytes.Equal(had, name.Raw())
}

func (c *callee) add(fragment rawjson.Value) {
	if !fragment.IsObject() {
		c.Lossy = c.Lossy || fragment.IsSet()
		return
	}
	for member := range fragment.All() {
		switch string(member.Name()) {
		case "arguments", "input":
			c.Add(member, wire.Joined)
		case "name": // some servers repeat it with every fragment
			if !bytes.Equal(c.Get("name"), member.Raw()) {
				c.Add(member, wire.Joined)
			}
		default:
			c.Add(member, wire.Single)
		}
	}
}

// bytes writes the calls, or nil if there are none.
func (c *calls) bytes() []byte {
	if len(c.list) == 0 {
		return nil
	}
	slices.SortStableFunc(c.list, func(a, b *call) int { return cmp.Compare(a.index, b.index) })
	raws := make([][]byte, len(c.list))
	for i, call := range c.list {
		edits := []llm.Field{wire.Raw("function", call.function.Bytes()), wire.Raw("custom", call.custom.Bytes())}
		if call.members.Get("type") == nil {
			edits = append(edits, wire.String("type", "function"))
		}
		raws[i] = call.members.Bytes(edits...)
	}
	return wire.Array(raws...)
}
