package llm

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"regexp"
	"slices"
	"strconv"

	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
)

// Question returns the last Text part of a conversation that ends with a
// message from the user. After a tool result or a prefill there is none.
func (r *Request) Question() (Part, bool) {
	if i := r.questionIndex(); i >= 0 {
		return r.Messages[len(r.Messages)-1].Parts[i], true
	}
	return Part{}, false
}

// QuestionKey returns the bytes that stand for the Question in a key. They are
// the same however a client's JSON encoder escapes the text.
func (r *Request) QuestionKey() []byte {
	question, _ := r.Question()
	return r.Source.Respell(question.Literal)
}

// questionIndex is the Question's place in the last message, or -1.
func (r *Request) questionIndex() int {
	if len(r.Messages) == 0 {
		return -1
	}
	last := &r.Messages[len(r.Messages)-1]
	if last.Role != User || last.Has(ToolResult) {
		return -1
	}
	for i := len(last.Parts) - 1; i >= 0; i-- {
		if last.Parts[i].Kind == Text {
			return i
		}
	}
	return -1
}

// WriteContext writes everything that can change the answer, except the
// Question's text and Identity, to a hash. Requests that are not Uncacheable
// write the same bytes only if they differ in nothing but spacing, escapes, the
// order of the members of the body, a message or a part, the ids that pair tool
// calls with results, known clients' nonces, and members that never change an
// answer. Errors from w are not reported.
func (r *Request) WriteContext(w io.Writer) {
	c := contextWriter{Writer: rawjson.Writer{Writer: bufio.NewWriterSize(w, 256)}, calls: r.callNumbers()}
	// Each record is a letter, then values that carry their length or are
	// compact JSON, then a line feed, which compact JSON cannot hold.
	if r.Format != nil {
		c.Text(r.Format.Name())
	}
	c.Byte('\n')
	for _, field := range r.Fields {
		c.Byte('F')
		c.sizedString(field.Name)
		c.Compact(plainNumber(field.Name, r.Source.Respell(field.Raw)))
		c.Byte('\n')
	}
	if r.PreviousResponse != "" { // until it is expanded into Messages
		c.Byte('P')
		c.sizedString(r.PreviousResponse)
		c.Byte('\n')
	}
	for _, tool := range r.Tools {
		c.tool(tool)
	}
	for i := range r.Messages {
		question := -1
		if i == len(r.Messages)-1 {
			question = r.questionIndex()
		}
		m := &r.Messages[i]
		// An answer that is sent back in full means the same under any id.
		c.system = m.Role == System
		c.withoutID = m.IgnoreID || !r.SignedReasoning && m.Role == Assistant && (m.Has(Text) || m.Has(ToolCall))
		c.message(m, question)
	}
	_ = c.Flush()
}

// plainNumber makes Python's temperature of 0.0 the 0 of other languages. Other
// members keep their digits, since a template may print them.
func plainNumber(name string, raw []byte) []byte {
	switch name {
	case "temperature", "top_p", "frequency_penalty", "presence_penalty":
		return bytes.TrimSuffix(raw, []byte(".0"))
	}
	return raw
}

// callNumbers numbers the ids of tool calls as they appear. A replay has fresh
// ids, so the next turn of a replayed loop could otherwise never be a hit.
// Signed reasoning is bound to the ids before it, so there they count.
func (r *Request) callNumbers() (numbers map[string]int) {
	if r.SignedReasoning {
		return nil
	}
	for i := range r.Messages {
		for _, part := range r.Messages[i].Parts {
			if part.Kind != ToolCall {
				continue
			}
			if numbers == nil {
				numbers = map[string]int{}
			}
			if literal := `"` + part.CallID + `"`; numbers[literal] == 0 {
				numbers[literal] = len(numbers) + 1
			}
		}
	}
	return numbers
}

type contextWriter struct {
	rawjson.Writer
	calls map[string]int // by the id as a JSON string
	// withoutID leaves out the id of the next message.
	withoutID bool
	// system is set while a system message is written.
	system bool
}

func (c contextWriter) size(n int) { c.Bytes(binary.AppendUvarint(c.AvailableBuffer(), uint64(n))) }

func (c contextWriter) sized(b []byte) {
	c.size(len(b))
	c.Bytes(b)
}

func (c contextWriter) sizedString(s string) {
	c.size(len(s))
	c.Text(s)
}

func (c contextWriter) tool(tool ToolDefinition) {
	if source, _ := tool.Source.For(tool.Raw); source.IsObject() {
		c.Byte('T')
		for member := range source.All() {
			if !isMarker(member) {
				c.name(member)
				c.Compact(member.Respell(member.Raw()))
			}
		}
	} else {
		c.Byte('t')
		c.sized(tool.Raw)
	}
	c.Byte('\n')
}

func (c contextWriter) message(m *Message, question int) {
	if m.TopLevel {
		c.Byte('S')
	}
	var omitted []byte
	if question >= 0 {
		omitted = m.Parts[question].Literal
	}
	switch source, _ := m.Source.For(m.Raw); {
	case m.Edited || !source.Exists():
		c.builtMessage(m, question)
	case m.TopLevel:
		c.Byte('M')
		c.content(source, omitted)
	default:
		c.Byte('M')
		c.envelope(source, omitted, true)
	}
	c.Byte('\n')
}

// builtMessage writes all that Encode could read from a message that did not
// come from a client as it is.
func (c contextWriter) builtMessage(m *Message, question int) {
	c.Byte('B')
	c.sizedString(string(m.Role))
	c.sized(m.Raw)
	c.builtParts(m.Parts, question)
}

func (c contextWriter) builtParts(parts []Part, question int) {
	c.size(len(parts))
	for i, part := range parts {
		c.Byte(byte(part.Kind))
		c.sized(part.Raw)
		c.sizedString(part.CallID)
		c.sizedString(part.ToolName)
		if i == question {
			part.Literal = nil
		}
		c.sized(part.Literal)
		c.builtParts(part.Attached, -1)
	}
}

func (c contextWriter) content(content rawjson.Value, omitted []byte) {
	if !content.IsArray() {
		c.leaf(content, omitted)
		return
	}
	c.Byte('[')
	for part := range content.All() {
		c.Byte(',')
		c.envelope(part, omitted, false)
	}
	c.Byte(']')
}

// envelope writes a message or a part, with its members sorted unless their
// order could decide which of two names a provider reads.
func (c contextWriter) envelope(object rawjson.Value, omitted []byte, isMessage bool) {
	if !object.IsObject() {
		c.leaf(object, omitted)
		return
	}
	members := make([]rawjson.Value, 0, 8)
	for member := range object.All() {
		if !isMarker(member) && (!isMessage || !c.withoutID || string(member.Name()) != "id") {
			members = append(members, member)
		}
	}
	if !object.HasAmbiguousNames() {
		slices.SortFunc(members, func(a, b rawjson.Value) int { return bytes.Compare(a.Name(), b.Name()) })
	}
	c.Byte('{')
	for _, member := range members {
		c.name(member)
		switch name := string(member.Name()); {
		case isMessage && (name == "content" || name == "tool_calls"):
			c.content(member, omitted)
		case (name == "id" || name == "call_id" || name == "tool_call_id" || name == "tool_use_id") && c.calls[string(member.Raw())] > 0:
			c.Byte('#')
			c.Bytes(strconv.AppendInt(c.AvailableBuffer(), int64(c.calls[string(member.Raw())]), 10))
		default:
			c.leaf(member, omitted)
		}
	}
	c.Byte('}')
}

func (c contextWriter) name(member rawjson.Value) {
	c.Text(`,"`)
	c.Bytes(member.Name())
	c.Text(`":`)
}

func (c contextWriter) leaf(v rawjson.Value, omitted []byte) {
	if rawjson.Same(v.Raw(), omitted) {
		c.Byte('?')
		return
	}
	raw := v.Respell(v.Raw())
	if c.system {
		raw = WithoutBillingHeader(raw)
	}
	c.Compact(raw)
}

const billingHeaderStart = `"x-anthropic-billing-header:`

var billingHeader = regexp.MustCompile(`^` + billingHeaderStart + `(?: *\w+=[\w.+/=-]*;?)+(?: |\\n)*`)

// WithoutBillingHeader returns a JSON string without the line that Claude Code
// puts first in its system prompt. It holds a nonce, and no model uses it.
func WithoutBillingHeader(literal []byte) []byte {
	if !bytes.HasPrefix(literal, []byte(billingHeaderStart)) {
		return literal
	}
	return billingHeader.ReplaceAll(literal, []byte(`"`))
}

func isMarker(member rawjson.Value) bool {
	name := member.Name()
	return string(name) == "cache_control" || string(name) == "prompt_cache_breakpoint"
}
