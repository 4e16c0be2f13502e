package rawjson

import (
	"bufio"
	"bytes"
)

// Writer writes to something that cannot fail, such as a hash.
type Writer struct{ *bufio.Writer }

// Byte writes c.
func (w Writer) Byte(c byte) { _ = w.WriteByte(c) }

// Bytes writes b.
func (w Writer) Bytes(b []byte) { _, _ = w.Write(b) }

// Text writes s.
func (w Writer) Text(s string) { _, _ = w.WriteString(s) }

// Compact writes a valid JSON value without the space between its tokens.
func (w Writer) Compact(raw []byte) {
	if len(raw) > 0 && raw[0] == '"' && raw[len(raw)-1] == '"' {
		w.Bytes(raw)
		return
	}
	start := 0
	for i := 0; i < len(raw); i++ {
		if raw[i] == '"' {
			for i = skipPlain(raw, i+1); i < len(raw) && raw[i] != '"'; {
				i = skipPlain(raw, i+2)
			}
		} else if isSpace(raw[i]) {
			w.Bytes(raw[start:i])
			start = i + 1
		}
	}
	w.Bytes(raw[start:])
}

// Compact returns a valid JSON value without the space between its tokens.
func Compact(raw []byte) []byte {
	out := bytes.NewBuffer(make([]byte, 0, len(raw)))
	w := Writer{bufio.NewWriterSize(out, 64)}
	w.Compact(raw)
	_ = w.Flush()
	return out.Bytes()
}
