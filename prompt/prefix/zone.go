package prefix

import (
	"encoding/json/jsontext"
	"strings"

	"github.com/reprise-proxy/reprise/llm"
)

// zone is text within which blocks may change places: the system messages that
// open a request, or one user message. Its parts are read as one text, since a
// fence or an element may begin in one and end in another.
type zone struct {
	messages []llm.Message
	text     string
	sources  []*source
	blocks   []block
	gap      string // the blank line between two blocks
	scan     func(text string) class
}

// source is the span of a zone's text that one part holds.
type source struct {
	span
	message, part int
}

// readZone returns nil unless the messages hold only text, and text that can
// be written back without loss.
func readZone(messages []llm.Message, scan func(string) class) *zone {
	z := &zone{messages: messages, scan: scan, gap: "\n\n"}
	var texts []string
	start := 0
	for m, message := range messages {
		if len(message.Parts) == 0 {
			return nil
		}
		for p, part := range message.Parts {
			if part.Kind != llm.Text {
				return nil
			}
			text := part.Text()
			// Invalid UTF-8, and half a surrogate pair, have been replaced.
			lossy := strings.Contains(text, "\uFFFD") && !jsontext.Value(part.Literal).IsValid()
			if lossy || strings.TrimSpace(text) == "" {
				return nil
			}
			z.sources = append(z.sources, &source{span{start, start + len(text)}, m, p})
			texts, start = append(texts, text), start+len(text)+len(z.gap)
		}
	}
	z.text = strings.Join(texts, z.gap)
	if strings.Contains(z.text, "\r\n") {
		z.gap = "\r\n\r\n"
	}
	z.blocks = split(z.text)
	return z
}

func sizeOf(messages ...llm.Message) (size int) {
	for _, message := range messages {
		for _, part := range message.Parts {
			size += len(part.Literal)
		}
	}
	return size
}

func (z *zone) role() llm.Role { return z.messages[0].Role }

func (z *zone) textOf(i int) string { return z.text[z.blocks[i].start:z.blocks[i].end] }

// classes scans a block the first time that someone asks about its words.
func (z *zone) classes(i int) class {
	b := &z.blocks[i]
	if !b.scanned {
		b.classes, b.scanned = z.scan(z.textOf(i)), true
	}
	return b.classes
}
