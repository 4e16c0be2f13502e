package prefix

import (
	"slices"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/llm"
)

// draft is one request while it is being planned.
type draft struct {
	planner *Planner
	source  *llm.Request
	rules   rules
	now     time.Time
	scope   uint64 // the tenant and the model

	// context identifies the prompt so far, without its stamps. Text is worth
	// moving only if it recurs after the same prompt.
	context uint64
	size    int // of the prompt so far, in bytes

	tools      []llm.ToolDefinition
	toolsMoved bool
	sections   []section
	recurred   bool // a new cut ends text that another request has just sent

	position int   // the message being planned
	scanned  int   // how many messages earlier covers
	earlier  class // of the words in them
}

// section is a zone and its plan.
type section struct {
	*zone
	first  int // its first message in the request
	layout layout
	stamps int      // how many stamps end the order
	late   bool     // they go behind the history
	notes  []string // why a block that varies stays
}

func (s section) moved() bool { return !slices.IsSorted(s.layout.order) }

func systemLength(messages []llm.Message) int {
	n := 0
	for n < len(messages) && messages[n].Role == llm.System {
		n++
	}
	return n
}

func (d *draft) plan() {
	d.orderTools()
	messages := d.source.Messages
	for d.position < len(messages) {
		length := 1
		if d.position == 0 && !messages[0].TopLevel {
			length = max(1, systemLength(messages))
		}
		group := messages[d.position : d.position+length]
		d.planGroup(group)
		d.size += sizeOf(group...)
		d.position += length
	}
}

// planGroup plans the opening system messages or one later message.
func (d *draft) planGroup(group []llm.Message) {
	before, content := d.context, d.context
	for _, message := range group {
		for _, part := range message.Parts {
			content = chain(content, hashPart(message.Role, part))
		}
	}
	if !d.isZone(group) {
		d.context = content
		return
	}
	keys := d.skipKeys(group, before, content)
	if context, skip := d.planner.skips(keys, content); skip {
		d.context = context
		return
	}
	z := readZone(group, d.scan)
	if z == nil {
		d.context = content
		return
	}
	s := d.planZone(z)
	d.sections = append(d.sections, s)
	d.planner.noteOutcome(keys, s, d.context)
}

func (d *draft) isZone(group []llm.Message) bool {
	if group[0].Role == llm.System {
		return d.position == 0
	}
	return group[0].Role == llm.User && d.rules.worthMoving(sizeOf(group...)) &&
		(!d.source.SignedReasoning || d.position == systemLength(d.source.Messages))
}

func hashPart(role llm.Role, part llm.Part) uint64 {
	content := part.Raw
	if part.Kind == llm.Text || len(content) == 0 {
		content = part.Literal
	}
	return chain(hashText(string(role)), hashBytes(content))
}

func (d *draft) planZone(z *zone) section {
	system := z.role() == llm.System
	s := section{zone: z, first: d.position, notes: make([]string, len(z.blocks))}
	moving := make([]bool, len(z.blocks))
	if system {
		s.late = d.allowsLateSystem()
		moving = d.movingStamps(s)
	}
	var stamps []int
	s.layout.order = make([]int, 0, len(z.blocks))
	for i := range z.blocks {
		if moving[i] {
			stamps = append(stamps, i)
		} else {
			s.layout.order = append(s.layout.order, i)
		}
	}
	if !d.source.SignedReasoning {
		s.layout = d.learn(z, s.layout.order, s.notes)
	} else if document := d.documentAfterQuestion(s); document > 0 {
		s.layout.order = slices.Concat(s.layout.order[document:], s.layout.order[:document])
		if d.canMark(z.messages[0]) {
			s.layout.cuts = []int{len(z.blocks) - document}
		}
	}
	s.stamps, s.late = len(stamps), s.late && len(stamps) > 0
	if s.stamps > 0 && d.canMark(z.messages[0]) && d.rules.cacheable(d.size+len(z.text)) {
		s.layout.cuts = append(s.layout.cuts, len(s.layout.order))
	}
	s.layout.order = append(s.layout.order, stamps...)
	return s
}

// documentAfterQuestion returns the block that begins a titled document, if only
// stamps and one paragraph of a user's stand before it and can go behind it.
// It goes by form alone, for a layout that must not depend on what was learned.
func (d *draft) documentAfterQuestion(s section) int {
	opening := s.opening()
	if s.role() != llm.User || opening < 0 {
		return 0
	}
	document := opening
	for ; document < len(s.blocks) && !s.opensDocument(document); document++ {
		if strings.Contains(s.text[s.blocks[opening].start:s.blocks[document].end], s.gap) {
			return 0
		}
	}
	if document == 0 || document == len(s.blocks) {
		return 0
	}
	if size := len(s.text) - s.blocks[document].start; !d.rules.worthMoving(size) || !d.rules.cacheable(d.size+size) {
		return 0
	}
	moving := make([]bool, len(s.blocks))
	for i := range document {
		moving[i] = true
	}
	reason := s.standsAlone(0, document, 0)
	if reason == "" {
		reason = d.meaningBlocked(s.zone, moving)
	}
	if note(s.notes[:document], reason); reason != "" {
		return 0
	}
	return document
}

// movingStamps says which blocks of the system prompt end it as stamps. Short
// of a move behind the history, only the tools and the system prompt decide, so
// every turn of a conversation gets the same answer.
func (d *draft) movingStamps(s section) []bool {
	n := len(s.blocks)
	moving := make([]bool, n)
	for from, to := range stretches(n, func(i int) bool { return s.blocks[i].isStamp() }) {
		reason := s.stampAttached(from, to)
		if reason == "" && to < n && s.followsHeadingLine(from) && !d.seenToChange(s.zone, from, to) {
			reason = stayFramed
		}
		for i := from; i < to; i++ {
			moving[i], s.notes[i] = reason == "", reason
		}
	}
	first, last := slices.Index(moving, true), lastStaying(moving)
	if last < 0 {
		return make([]bool, n) // nothing but stamps
	}
	if first < 0 || first > last && !s.late {
		return moving
	}
	gain, total := len(s.text)-s.blocks[first].end, d.size+len(s.text)
	if d.canMark(s.messages[0]) && !d.canMarkTools() && first == 0 {
		gain += d.size // the first marker that can cover the tools stands after this text
	}
	if s.late {
		history := sizeOf(d.source.Messages[len(s.messages):]...)
		gain, total = gain+history, total+history
	}
	reason := stayTooLittle
	if d.rules.worthMoving(gain) && d.rules.cacheable(total) {
		reason = s.stampBlocked(first, moving)
	}
	for i := range moving {
		if moving[i] && reason != "" {
			moving[i], s.notes[i] = false, reason
		}
	}
	return moving
}

func (z *zone) followsHeadingLine(i int) bool {
	return i > 0 && z.blocks[i-1].heading && !strings.Contains(z.textOf(i-1), "\n")
}

// stampAttached says why the stamps from up to to belong where they are.
func (z *zone) stampAttached(from, to int) string {
	top := from == 0 || from == 1 && z.blocks[0].heading || from == 2 && z.blocks[0].stamp != noStamp && z.blocks[1].heading
	bare := !slices.ContainsFunc(z.blocks[from:to], func(b block) bool { return b.stamp != bareClock })
	if bare && !top && to < len(z.blocks) {
		return stayProse
	}
	// Dates that open other blocks too are those of a log or of examples.
	for i := range z.blocks {
		if (i < from || i >= to) && (bare || !top) && stampOf(firstLine(z.textOf(i))) == z.blocks[from].stamp {
			return staySeries
		}
	}
	if to == len(z.blocks) && !z.isCaption(max(0, from-1)) {
		return ""
	}
	return z.attached(from, to)
}

// allowsLateSystem is false wherever the message would outlive its request: in
// a prefix that reasoning is bound to, or in a stored response.
func (d *draft) allowsLateSystem() bool {
	req := d.source
	last := req.Messages[len(req.Messages)-1].Role
	return d.planner.options.BehindHistory && d.rules.lateSystem && (last == llm.User || last == llm.Tool) &&
		!req.SignedReasoning && !req.Retained && req.PreviousResponse == ""
}

// scan remembers its results: reading the words is the dearest step, and the
// text that it is asked about is text that recurs.
func (d *draft) scan(text string) class {
	return d.remembered(hashText(text), func() string { return text })
}

func (d *draft) remembered(hash uint64, text func() string) class {
	p, key := d.planner, chain(d.scope, hash)
	p.mu.Lock()
	found, ok := p.scans.get(key)
	p.mu.Unlock()
	if ok {
		return found
	}
	found = words().scan(text())
	p.mu.Lock()
	defer p.mu.Unlock()
	p.scans.put(key, found)
	return found
}

// earlierClasses reads the instructions before the current message, which may
// make data of it or point into it.
func (d *draft) earlierClasses() class {
	for ; d.scanned < d.position; d.scanned++ {
		if message := d.source.Messages[d.scanned]; message.Role == llm.System || message.Role == llm.User {
			for _, part := range message.Parts {
				if part.Kind == llm.Text {
					d.earlier |= d.remembered(hashPart(message.Role, part), part.Text)
				}
			}
		}
	}
	return d.earlier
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
