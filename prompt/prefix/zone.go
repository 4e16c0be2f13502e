package prefix

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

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

// layout is how a zone is written out.
type layout struct {
	order []int // blocks, by their index in the zone
	cuts  []int // places in order before which a new part begins
}

// readZone returns nil unless the messages hold only text, and text that can
// be written back without loss.
func readZone(messages []llm.Message, scan func(string) class) *zone {
	z := &zone{messages: messages, scan: scan, gap: "\n\n"}
	var text strings.Builder
	text.Grow(sizeOf(messages...))
	for m, message := range messages {
		if len(message.Parts) == 0 {
			return nil
		}
		for p, part := range message.Parts {
			if part.Kind != llm.Text || len(part.Literal) < len(`""`) {
				return nil
			}
			if len(z.sources) > 0 {
				text.WriteString(z.gap)
			}
			s := &source{message: m, part: p, literal: part.Literal[1 : len(part.Literal)-1]}
			if !s.decode(&text) {
				return nil
			}
			z.sources = append(z.sources, s)
		}
	}
	z.text = text.String()
	if slices.ContainsFunc(z.sources, func(s *source) bool { return strings.TrimSpace(z.text[s.start:s.end]) == "" }) {
		return nil
	}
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

// piece is a part of the zone as it is written out.
type piece struct {
	source *source
	texts  [][]byte // as JSON, without quotes
	whole  bool     // it is the source part, unchanged
}

// write returns the zone's messages in that layout. A block stays in a message
// like its own, and a part or message that is not divided keeps its bytes.
func (z *zone) write(l layout) []llm.Message {
	var pieces []piece
	for from := 0; from < len(l.order); {
		to := from + 1
		for to < len(l.order) && l.order[to] == l.order[to-1]+1 && !slices.Contains(l.cuts, to) {
			to++
		}
		run := span{z.blocks[l.order[from]].start, z.blocks[l.order[to-1]].end}
		gap := z.gap
		if from > 0 && l.order[from] == l.order[from-1]+1 {
			gap = z.text[z.blocks[l.order[from-1]].end:run.start]
		}
		pieces = z.appendRun(pieces, run, gap, slices.Contains(l.cuts, from))
		from = to
	}
	z.restoreMargins(pieces)
	return z.assemble(pieces)
}

// restoreMargins keeps the white space around a divided part around it, so that
// a move adds no tokens.
func (z *zone) restoreMargins(pieces []piece) {
	last := map[*source]*piece{}
	for i := range pieces {
		p := &pieces[i]
		if p.whole {
			continue
		}
		if last[p.source] == nil {
			text := z.text[p.source.start:p.source.end]
			margin := text[:len(text)-len(strings.TrimLeftFunc(text, unicode.IsSpace))]
			p.texts = slices.Insert(p.texts, 0, quoted(margin[:strings.LastIndexByte(margin, '\n')+1])) // an indent is its block's
		}
		last[p.source] = p
	}
	for s, p := range last {
		text := z.text[s.start:s.end]
		p.texts = append(p.texts, quoted(text[len(strings.TrimRightFunc(text, unicode.IsSpace)):]))
	}
}

// appendRun adds blocks that were already neighbours, which may span parts.
func (z *zone) appendRun(pieces []piece, run span, gap string, cut bool) []piece {
	first, _ := slices.BinarySearchFunc(z.sources, run.start, func(s *source, at int) int { return s.end - at })
	for _, s := range z.sources[first:] {
		if s.start >= run.end {
			break
		}
		own := span{max(s.start, run.start), min(s.end, run.end)}
		whole := strings.TrimSpace(z.text[s.start:own.start]) == "" && strings.TrimSpace(z.text[own.end:s.end]) == ""
		text := s.literalOf(own)
		switch last := len(pieces) - 1; {
		case last < 0 || whole:
			pieces = append(pieces, piece{s, [][]byte{text}, whole})
		case pieces[last].source == s && !cut:
			pieces[last].texts = append(pieces[last].texts, quoted(gap), text)
		case pieces[last].source.message == s.message:
			// Some providers join parts with nothing between them.
			pieces = append(pieces, piece{source: s, texts: [][]byte{quoted(gap), text}})
		default:
			pieces = append(pieces, piece{source: s, texts: [][]byte{text}})
		}
	}
	return pieces
}

func (z *zone) assemble(pieces []piece) []llm.Message {
	var messages []llm.Message
	for len(pieces) > 0 {
		index := pieces[0].source.message
		original := z.messages[index]
		message := original
		message.Parts = nil
		for ; len(pieces) > 0 && pieces[0].source.message == index; pieces = pieces[1:] {
			p := pieces[0]
			part := original.Parts[p.source.part]
			if !p.whole {
				quote := [][]byte{{'"'}}
				part = llm.Part{Kind: llm.Text, Literal: bytes.Join(slices.Concat(quote, p.texts, quote), nil)}
			}
			message.Edited = message.Edited || !p.whole || p.source.part != len(message.Parts)
			message.Parts = append(message.Parts, part)
		}
		message.Edited = message.Edited || len(message.Parts) != len(original.Parts)
		messages = append(messages, message)
	}
	return messages
}
