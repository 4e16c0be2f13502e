package wire

import (
	"bytes"
	"cmp"
	"errors"
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
)

// Progress is how far a stream has come. Every assembler has one.
type Progress struct {
	Finished bool
	err      error
}

// Fail notes that the stream has no answer. The first reason stays.
func (p *Progress) Fail(err error) { p.err = cmp.Or(p.err, err) }

// Err says why the stream has no answer yet, or never will.
func (p *Progress) Err() error {
	if p.err == nil && !p.Finished {
		return llm.ErrUnfinished
	}
	return p.err
}

// Read returns an event's data. Where there is nothing to assemble, that is
// absent and kind says how to relay the event.
func (p *Progress) Read(event llm.Event) (data rawjson.Value, kind llm.EventKind) {
	if p.Finished {
		return data, llm.Content
	}
	if event.Partial {
		p.Fail(ErrBadEvent)
	}
	if event.Name != "error" && len(bytes.TrimSpace(event.Data)) == 0 {
		return data, llm.Content
	}
	data, err := ParseReply(event.Data)
	switch {
	case event.Name == "error" || errors.Is(err, ErrProvider):
		p.Fail(ErrProvider)
		return rawjson.Value{}, llm.Failure
	case err != nil:
		p.Fail(ErrBadEvent)
		return rawjson.Value{}, llm.Content
	}
	return data, llm.Content
}

// ParseForStream indexes an answer's body so that each value fits on one line.
func ParseForStream(body []byte) (rawjson.Value, error) {
	root, err := ParseReply(body)
	if err == nil && (bytes.IndexByte(body, '\n') >= 0 || bytes.IndexByte(body, '\r') >= 0) {
		return rawjson.Parse(rawjson.Compact(body))
	}
	return root, err
}

// AppendEvent writes an event without a name.
func AppendEvent(out, data []byte) []byte {
	return append(append(append(out, "data: "...), data...), "\n\n"...)
}

// AppendTypedEvent writes an event that has its name, which needs no escaping,
// again as its data's type.
func AppendTypedEvent(out []byte, name string, members ...llm.Field) []byte {
	out = append(append(out, "event: "...), name...)
	out = append(append(append(out, "\ndata: {\"type\":\""...), name...), '"')
	return append(appendMembers(out, members...), "}\n\n"...)
}

// maxPiece keeps a delta's line well below the 64 KB that some clients allow.
const maxPiece = 16 << 10

// Pieces cuts a JSON string into shorter ones, between characters. It yields
// nothing for an empty string, or for a value that is no string.
func Pieces(literal []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if len(literal) < 2 || literal[0] != '"' {
			return
		}
		for rest := literal[1 : len(literal)-1]; len(rest) > 0; {
			n := pieceLength(rest)
			if !yield(slices.Concat(literal[:1], rest[:n], literal[:1])) {
				return
			}
			rest = rest[n:]
		}
	}
}

func pieceLength(text []byte) (n int) {
	if len(text) <= maxPiece {
		return len(text)
	}
	for n < len(text) && (n < maxPiece || isLowSurrogate(text[n:])) {
		switch {
		case text[n] != '\\':
			_, size := utf8.DecodeRune(text[n:])
			n += size
		case text[n+1] == 'u':
			n += len(`\u0000`)
		default:
			n += len(`\n`)
		}
	}
	return n
}

func isLowSurrogate(text []byte) bool {
	return bytes.HasPrefix(text, []byte(`\u`)) && text[2]|0x20 == 'd' && text[3]|0x20 >= 'c'
}
