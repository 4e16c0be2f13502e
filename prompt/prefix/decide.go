package prefix

import (
	"slices"
	"time"

	"github.com/reprise-proxy/reprise/llm"
)

// maxCuts is how many times a zone is divided for markers.
const maxCuts = 2

func (d *draft) decide(z *zone, l *lesson, notes []string) decision {
	l.weigh(z)
	chosen := decision{moved: d.movers(z, l, notes)}
	if d.canMark(z.messages[0]) {
		chosen.cuts = d.cuts(z, l, l.order(chosen.moved))
	}
	return chosen
}

// movers returns the varying blocks that can and should go behind the others.
func (d *draft) movers(z *zone, l *lesson, notes []string) []uint8 {
	var moved []int
	for from, to := range stretches(len(l.blocks), func(i int) bool { return !l.static(i) }) {
		if to-from == len(l.blocks) {
			return nil
		}
		first, end := l.blocks[from], l.blocks[to-1]+1
		if reason := d.detachable(z, l, first, end, to == len(l.blocks)); reason != "" {
			if to < len(l.blocks) {
				note(notes[first:end], reason)
			}
			continue
		}
		moved = append(moved, identityOrder(to)[from:]...)
	}
	small := narrow(moved)
	if slices.IsSorted(l.order(small)) {
		return nil
	}
	reason := d.blocked(z, l, small)
	if reason == "" {
		return small
	}
	for _, i := range moved {
		note(notes[l.blocks[i]:][:1], reason)
	}
	return nil
}

func (d *draft) detachable(z *zone, l *lesson, from, to int, last bool) string {
	if last {
		// A closing question stays last. Other closing text may belong to the
		// document, so nothing is put in front of it.
		if text := z.textOf(from); to-from == 1 && len(text) <= maxQuestionBytes && hasQuestionMark(text) {
			return ""
		}
		return stayProse
	}
	if reason := z.attached(from, to); reason != "" {
		return reason
	}
	if z.role() == llm.User && from > 1 {
		return stayProse // deep in a user's document, a label is part of it
	}
	return z.standsAlone(from, to, l.evidence(z, from, to))
}

// evidence counts the texts that show the given blocks to be a new statement each
// time, and not the opening of the document after them.
func (l *lesson) evidence(z *zone, from, to int) int {
	if l.seen[slices.Index(l.blocks, from)].rivals > 0 {
		return 0 // it recurs too
	}
	// People edit their own writing and send it again, a few times. An
	// application goes on.
	document := z.text[z.blocks[to].start:]
	reworded := l.opening.resembles(l.seen[slices.Index(l.blocks, to-1)+1].opening)
	if z.role() == llm.User && (reworded || words().classes(document[:min(len(document), edgeBytes)]).has(speaks)) {
		return l.rivals / 2
	}
	return l.rivals
}

func (d *draft) blocked(z *zone, l *lesson, moved []uint8) string {
	_, before := l.repeated(z, identityOrder(len(l.blocks)))
	_, after := l.repeated(z, l.order(moved))
	if !d.rules.worthMoving(after-before) || !d.rules.cacheable(d.size+after) {
		return stayTooLittle
	}
	moving := slices.Repeat([]bool{true}, len(z.blocks)) // stamps move too
	for i, b := range l.blocks {
		moving[b] = slices.Contains(moved, uint8(i))
	}
	return d.meaningBlocked(z, moving)
}

// meaningBlocked also reads the messages before the zone.
func (d *draft) meaningBlocked(z *zone, moving []bool) string {
	if reason := z.learnedBlocked(moving); reason != "" {
		return reason
	}
	switch earlier := d.earlierClasses(); {
	case earlier.has(namesTask):
		return stayData
	case earlier.has(pointsAtPlace):
		return stayPointer
	}
	return ""
}

// cuts returns the places where the repeated head of order has been seen to
// end. A marker can only stand at the end of a part.
func (d *draft) cuts(z *zone, l *lesson, order []int) []uint8 {
	count, _ := l.repeated(z, order)
	var cuts []int
	size, lastCut := 0, 0
	for place, i := range order[:min(count, len(order)-1)] {
		size += z.blocks[l.blocks[i]].size()
		ends := place == count-1 || l.seen[i].branches && order[place+1] == i+1
		if ends && len(cuts) < maxCuts && d.rules.cacheable(d.size+size) && d.rules.worthMoving(size-lastCut) {
			cuts, lastCut = append(cuts, place+1), size
			d.recurred = d.recurred || d.now.Sub(time.Unix(l.seen[i].at, 0)) < d.rules.lifetime
		}
	}
	return narrow(cuts)
}
