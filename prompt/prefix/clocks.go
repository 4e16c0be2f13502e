package prefix

import (
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/llm"
)

// movingStamps says which blocks of the system prompt are stamps that go to its
// end. Unless they go behind the history, only the tools and the system prompt
// decide, so every turn of a conversation gets the same layout.
func (d *draft) movingStamps(s section) []bool {
	n := len(s.blocks)
	moving := make([]bool, n)
	for from, to := range stretches(n, func(i int) bool { return s.blocks[i].isStamp() }) {
		reason := s.whyStampsAttached(from, to)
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
		reason = s.whyStampsHold(first, moving)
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

// whyStampsAttached says why the stamps from up to to belong where they are.
func (z *zone) whyStampsAttached(from, to int) string {
	top := from == 0 || from == 1 && z.blocks[0].heading || from == 2 && z.blocks[0].stamp != noStamp && z.blocks[1].heading
	bare := !slices.ContainsFunc(z.blocks[from:to], func(b block) bool { return b.stamp != bareClock })
	if bare && !top && to < len(z.blocks) {
		return stayFreeText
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
	return z.whyAttached(from, to)
}

// seenToChange reports whether other stamps have stood where these do. Until
// then, a date under a heading may be the date of what follows.
func (d *draft) seenToChange(z *zone, from, to int) bool {
	if d.source.SignedReasoning {
		return false
	}
	place := chain(chain(d.scope, hashText(z.textOf(from-1))), hashText(z.textOf(to)))
	stamps := hashText(z.text[z.blocks[from].start:z.blocks[to-1].end])
	p := d.planner
	p.mu.Lock()
	defer p.mu.Unlock()
	before, seen := p.sightings.get(place)
	changes := seen && (before.branches || before.next != stamps)
	p.sightings.set(place, sighting{next: stamps, branches: changes})
	return changes
}

// allowsLateSystem is false wherever the message would outlive its request: in
// a prefix that reasoning is bound to, or in a stored response.
func (d *draft) allowsLateSystem() bool {
	req := d.source
	last := req.Messages[len(req.Messages)-1].Role
	return d.planner.options.BehindHistory && d.rules.lateSystem && (last == llm.User || last == llm.Tool) &&
		!req.SignedReasoning && !req.Retained && req.PreviousResponse == ""
}
