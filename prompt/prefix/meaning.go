package prefix

import (
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/llm"
)

// A move that structure permits is still given up where the words show that
// order matters: they point by position, or make data of the text. The word
// lists can only prevent a move.

// edgeBytes is how much of each end of a document is read for instructions about it.
const edgeBytes = 400

// whyStampsHold says why stamps cannot go from block first to the zone's end.
func (z *zone) whyStampsHold(first int, moving []bool) string {
	last := lastStaying(moving)
	if z.blocks[len(z.blocks)-1].open || z.classes(last).has(endsForward) {
		return stayOpenEnd
	}
	for i := range z.blocks {
		c := z.classes(i)
		switch {
		case c.has(pointsAtPlace), i > first && c.has(pointsBack):
			return stayPointer
		case i > first && moving[i-1] && words().classes(firstLine(z.textOf(i))).has(pointsBack):
			return stayPointer // whatever it names, only the moving text stands above it
		case i < last && moving[i+1] && c.has(pointsForward):
			return stayPointer
		case c.has(introducesData):
			return stayData
		}
	}
	return ""
}

// whyMeaningHolds says why a question or a labelled block cannot go to the
// zone's end. It may say anything, so this is stricter than whyStampsHold.
func (d *draft) whyMeaningHolds(z *zone, moving []bool) string {
	first := slices.Index(moving, true)
	if reason := z.whyStampsHold(first, moving); reason != "" {
		return reason
	}
	if last := z.textOf(lastStaying(moving)); strings.ContainsAny(last[len(last)-1:], ")]{}") && !endsSentence(last) {
		return stayOpenEnd // code without a fence
	}
	back := pointsAtProse
	for i, b := range z.blocks {
		c, text := z.classes(i), z.textOf(i)
		if moving[i] && b.stamp == noStamp && (b.list || c.has(namesPart) && isLabelled(text) && !hasQuestionMark(text)) {
			back |= pointsAtPart // it may be "the rules above"
		}
		if moving[i] && words().classes(text).has(points) || i > first && c.has(back) {
			return stayPointer
		}
		if i > first && !moving[i] {
			c = d.edgeClasses(text, i, moving)
		} else if c = d.scanWithTasks(text); i+1 < len(moving) && moving[i+1] {
			c |= words().classes(text) & pointsForward
		}
		if c.has(pointsForward) {
			return stayPointer
		}
		if c.has(namesTask) {
			return stayData
		}
	}
	switch earlier := d.earlierClasses(); {
	case earlier.has(namesTask):
		return stayData
	case earlier.has(pointsAtPlace):
		return stayPointer
	}
	return ""
}

// edgeClasses reads only the ends of a document. Further in, "the following"
// points within it.
func (d *draft) edgeClasses(text string, i int, moving []bool) (c class) {
	if moving[i-1] {
		c = d.scanWithTasks(text[:min(len(text), edgeBytes)])
	}
	if i+1 == len(moving) || moving[i+1] {
		c |= d.scanWithTasks(text[max(0, len(text)-edgeBytes):])
	}
	return c
}

// earlierClasses reads the instructions before the current message, which may
// make data of it or point into it.
func (d *draft) earlierClasses() class {
	for ; d.scanned < d.position; d.scanned++ {
		if message := d.source.Messages[d.scanned]; message.Role == llm.System || message.Role == llm.User {
			d.earlier |= d.scanWithTasks(message.Text())
		}
	}
	return d.earlier
}

// scan remembers its results: reading the words is the dearest step, and the
// text that it is asked about is text that recurs.
func (d *draft) scan(text string) class {
	return d.remember(chain(d.scope, hashText(text)), func() class { return words().scan(text) })
}

// scanWithTasks is dearer still, and is not needed to move a stamp.
func (d *draft) scanWithTasks(text string) class {
	return d.remember(chain(hashText(text), d.scope), func() class {
		if setsTask(text) {
			return d.scan(text) | namesTask
		}
		return d.scan(text)
	})
}

func (d *draft) remember(key uint64, scan func() class) class {
	found, ok := d.planner.scans.Get(key)
	if !ok {
		found = scan()
		d.planner.scans.Set(key, found)
	}
	return found
}
