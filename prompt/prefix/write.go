package prefix

import (
	"slices"
	"strings"
	"unicode"

	"github.com/reprise-proxy/reprise/llm"
)

// layout is how a zone is written out.
type layout struct {
	order []int // blocks, by their index in the zone
	cuts  []int // places in order before which a new part begins
}

// write returns the planned request. Without additions it has the moves alone,
// except that a signed prefix must not vary and so keeps its cuts.
func (d *draft) write(additions bool) (req *llm.Request, moved, added bool) {
	clone := *d.source
	clone.Tools, clone.Extra, clone.Messages = slices.Clone(d.tools), slices.Clone(clone.Extra), nil
	moved = d.toolsMoved
	var late []llm.Message
	next := 0
	for _, s := range d.sections {
		l := s.layout
		if !additions && !d.source.SignedReasoning {
			l.cuts = nil
		}
		behind := additions && s.late
		if behind {
			kept := len(l.order) - s.stamps
			late = s.lateMessages(l.order[kept:])
			l.order = l.order[:kept]
		}
		if !behind && !s.moved() && len(l.cuts) == 0 {
			continue
		}
		messages := s.write(l)
		divided := slices.ContainsFunc(messages, func(m llm.Message) bool { return m.Edited }) && len(l.cuts) > 0
		moved = moved || behind || s.moved() || divided && d.source.SignedReasoning
		added = added || behind || divided && !d.source.SignedReasoning
		clone.Messages = append(append(clone.Messages, d.source.Messages[next:s.first]...), messages...)
		next = s.first + len(s.messages)
	}
	clone.Messages = slices.Concat(clone.Messages, d.source.Messages[next:], late)
	return &clone, moved, added
}

// lateMessages writes stamps as messages of the role that they came in.
func (z *zone) lateMessages(stamps []int) []llm.Message {
	messages := z.write(layout{order: stamps})
	for i, message := range messages {
		if message.TopLevel {
			messages[i] = llm.Message{Role: llm.System, Parts: []llm.Part{llm.TextPart(message.Text())}}
		}
	}
	return messages
}

// piece is a part of the zone as it is written out.
type piece struct {
	source *source
	texts  []string
	whole  bool // it is the source part, unchanged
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
			p.texts = slices.Insert(p.texts, 0, margin[:strings.LastIndexByte(margin, '\n')+1]) // an indent moves with its block
		}
		last[p.source] = p
	}
	for s, p := range last {
		text := z.text[s.start:s.end]
		p.texts = append(p.texts, text[len(strings.TrimRightFunc(text, unicode.IsSpace)):])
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
		text := z.text[own.start:own.end]
		switch last := len(pieces) - 1; {
		case last < 0 || whole:
			pieces = append(pieces, piece{s, []string{text}, whole})
		case pieces[last].source == s && !cut:
			pieces[last].texts = append(pieces[last].texts, gap, text)
		case pieces[last].source.message == s.message:
			// Some providers join parts with nothing between them.
			pieces = append(pieces, piece{source: s, texts: []string{gap, text}})
		default:
			pieces = append(pieces, piece{source: s, texts: []string{text}})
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
				part = llm.TextPart(strings.Join(p.texts, ""))
			}
			message.Edited = message.Edited || !p.whole || p.source.part != len(message.Parts)
			message.Parts = append(message.Parts, part)
		}
		message.Edited = message.Edited || len(message.Parts) != len(original.Parts)
		messages = append(messages, message)
	}
	return messages
}
