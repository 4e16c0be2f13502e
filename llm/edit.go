package llm

import (
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
)

// TextPart returns a new part that holds text.
func TextPart(text string) Part { return Part{Kind: Text, Literal: rawjson.Quote([]byte(text))} }

// Text decodes the part's Literal.
func (p Part) Text() string { return rawjson.Unquote(p.Literal) }

// Text joins the message's Text parts with blank lines.
func (m Message) Text() string {
	var texts []string
	for _, p := range m.Parts {
		if p.Kind == Text {
			texts = append(texts, p.Text())
		}
	}
	return strings.Join(texts, "\n\n")
}

// Has reports whether the message has a part of that kind.
func (m Message) Has(kind PartKind) bool {
	return slices.ContainsFunc(m.Parts, func(p Part) bool { return p.Kind == kind })
}

// Clone returns a copy whose messages, parts and tools may be edited.
func (r *Request) Clone() *Request {
	clone := *r
	clone.Tools = slices.Clone(r.Tools)
	clone.Extra = slices.Clone(r.Extra)
	clone.Messages = slices.Clone(r.Messages)
	for i := range clone.Messages {
		clone.Messages[i].Parts = slices.Clone(clone.Messages[i].Parts)
	}
	return &clone
}

// Reparse returns an edited request as if a client had sent it so.
func (r *Request) Reparse() (*Request, error) {
	body, err := r.Format.Encode(r)
	if err != nil {
		return nil, err
	}
	return r.Format.Parse(body)
}
