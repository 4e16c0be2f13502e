package prefix

import (
	"hash/maphash"
	"slices"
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
	content := d.context
	for _, message := range group {
		for _, part := range message.Parts {
			content = chain(content, hashPart(message.Role, part))
		}
	}
	if !d.isZone(group) {
		d.context = content
		return
	}
	// Most large text has come before and needs no change, so it is not read again.
	key := maphash.Comparable(seed, unchangedZone{content, d.source.Format.Name(), d.source.SignedReasoning})
	if after, ok := d.planner.unchanged.Get(key); ok {
		d.context = after
		return
	}
	// In a user's message only what stands at the top can move, and so a message
	// that opens like one that stayed, as when a new question ends it, stays too.
	opening, opensLong := d.openingOf(group[0])
	if _, ok := d.planner.unchanged.Get(opening); ok && opensLong {
		d.context = content
		return
	}
	z := readZone(group, d.scan)
	if z == nil {
		d.context = content
		return
	}
	s := d.planZone(z)
	d.sections = append(d.sections, s)
	// What becomes of a stamp depends on other requests too.
	hasStamps := z.role() == llm.System && slices.ContainsFunc(z.blocks, block.isStamp)
	if !s.moved() && len(s.layout.cuts) == 0 && !hasStamps && !d.planner.explains {
		d.planner.unchanged.Set(key, d.context)
		if opensLong && len(z.blocks) > 2 && z.blocks[2].start < openingBytes/maxEscapeGrowth {
			d.planner.unchanged.Set(opening, 0)
		}
	}
}

const (
	openingBytes = 8 << 10
	// maxEscapeGrowth is how many times longer text may be in a JSON string.
	maxEscapeGrowth = 3
)

// openingOf identifies the start of a user's long message, unless markers may
// have to divide the rest.
func (d *draft) openingOf(m llm.Message) (hash uint64, ok bool) {
	if m.Role != llm.User || d.canMark(m) || d.source.SignedReasoning || len(m.Parts[0].Literal) < openingBytes {
		return 0, false
	}
	return chain(d.context, hashBytes(m.Parts[0].Literal[:openingBytes])), true
}

// unchangedZone is all that decides whether a zone without stamps stays as it is.
type unchangedZone struct {
	content uint64 // with the prompt before it
	format  string
	signed  bool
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
	s := section{zone: z, first: d.position, notes: make([]string, len(z.blocks))}
	moving := make([]bool, len(z.blocks))
	if z.role() == llm.System {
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
		s.layout = d.learn(s, s.layout.order)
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

// documentAfterQuestion returns the block that begins a titled or tagged
// document, if only stamps and a question stand before it and can go behind it.
// It goes by form alone, for a layout that must not depend on what was learned.
func (d *draft) documentAfterQuestion(s section) int {
	document := s.opening()
	if s.role() != llm.User || document < 0 {
		return 0
	}
	if !s.opensDocument(document) {
		document++
	}
	if document == 0 || document == len(s.blocks) || !s.opensDocument(document) {
		return 0
	}
	if size := len(s.text) - s.blocks[document].start; !d.rules.worthMoving(size) || !d.rules.cacheable(d.size+size) {
		return 0
	}
	moving := make([]bool, len(s.blocks))
	for i := range document {
		moving[i] = true
	}
	reason := s.whyNotMovable(0, document)
	if reason == "" {
		reason = d.whyMeaningHolds(s.zone, moving)
	}
	if note(s.notes[:document], reason); reason != "" {
		return 0
	}
	return document
}
