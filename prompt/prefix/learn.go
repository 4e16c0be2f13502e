package prefix

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/llm"
)

const (
	// maxRivals caps a block's count, so that an edit to a prompt soon counts
	// as much as the text around it.
	maxRivals = 8
	// maxCuts is how many times a zone is divided for markers.
	maxCuts = 2
)

// sighting is what is known of a block from the other texts that held it.
type sighting struct {
	next     uint64 // the block that followed it last time
	at       int64  // Unix time
	opening  ends   // of the text that held it last time
	rivals   uint8  // how many texts those were
	branches bool   // different blocks have followed it
}

// decision is the layout chosen when a text was first seen. The text keeps it,
// as the provider has cached that layout and a conversation will repeat it.
type decision struct {
	moved []uint8 // the blocks that go to the end
	cuts  []uint8
}

// lesson is a zone's blocks, other than the stamps that move by their form,
// beside what earlier requests taught about each.
type lesson struct {
	blocks  []int // indexes into the zone
	hashes  []uint64
	seen    []sighting
	opening ends
	rivals  int // the count that most of the text has
}

// learn returns the order of the given blocks of z, and where to cut it.
func (d *draft) learn(z *zone, blocks []int, notes []string) layout {
	l := lesson{blocks: blocks, hashes: make([]uint64, len(blocks))}
	context := chain(d.context, hashText(string(z.role())))
	l.opening = endsOf(z.textOf(max(0, z.opening())))
	var taken hashSet
	for i, b := range blocks {
		l.hashes[i] = taken.add(context + hashText(z.textOf(b)))
	}
	key := l.key(identityOrder(len(blocks)))
	chosen, known := d.planner.recall(key, &l, d.now)
	if !known {
		chosen = d.planner.settle(key, d.decide(z, &l, notes))
	}
	order := l.order(chosen.moved)
	if d.context = key; len(chosen.moved) > 0 {
		d.context = l.key(order)
	}
	if !known && len(chosen.moved) > 0 {
		d.planner.settle(d.context, decision{cuts: chosen.cuts}) // planning twice changes nothing
	}

	result := layout{order: make([]int, 0, len(z.blocks))}
	for _, i := range order {
		result.order = append(result.order, blocks[i])
	}
	for _, cut := range chosen.cuts {
		result.cuts = append(result.cuts, int(cut))
	}
	return result
}

func (l *lesson) key(order []int) (key uint64) {
	for _, i := range order {
		key = chain(key, l.hashes[i])
	}
	return key
}

func (l *lesson) order(moved []uint8) []int {
	order := slices.DeleteFunc(identityOrder(len(l.blocks)), func(i int) bool { return slices.Contains(moved, uint8(i)) })
	for _, i := range moved {
		order = append(order, int(i))
	}
	return order
}

// recall returns the decision for a known text. For a new one it fills in what
// was seen of each block, and records this sighting.
func (p *Planner) recall(key uint64, l *lesson, now time.Time) (decision, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if chosen, ok := p.decisions.get(key); ok {
		return chosen, true
	}
	l.seen = make([]sighting, len(l.hashes))
	for i, hash := range l.hashes {
		l.seen[i], _ = p.sightings.get(hash)
	}
	for i := range l.seen {
		before := &l.seen[i]
		before.branches = before.branches || before.rivals > 0 && before.next != l.follower(i)
		p.sightings.put(l.hashes[i], sighting{l.follower(i), now.Unix(), l.opening, min(before.rivals+1, maxRivals), before.branches})
	}
	return decision{}, false
}

func (l *lesson) follower(i int) uint64 {
	if i+1 == len(l.hashes) {
		return 0
	}
	return l.hashes[i+1]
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
	p.sightings.put(place, sighting{next: stamps, branches: changes})
	return changes
}

// settle records a decision, unless a concurrent request got there first.
func (p *Planner) settle(key uint64, chosen decision) decision {
	p.mu.Lock()
	defer p.mu.Unlock()
	if earlier, ok := p.decisions.get(key); ok {
		return earlier
	}
	p.decisions.put(key, chosen)
	return chosen
}

// static reports whether block i is about as frequent as the bulk of the text.
// A popular question recurs too, but less often than its handbook.
func (l *lesson) static(i int) bool { return 2*int(l.seen[i].rivals) > l.rivals }

func (l *lesson) weigh(z *zone) {
	var sizes [maxRivals + 1]int
	for i, b := range l.blocks {
		sizes[l.seen[i].rivals] += z.blocks[b].size()
	}
	l.rivals = 1 + slices.Index(sizes[1:], slices.Max(sizes[1:]))
}

// repeated returns how many blocks at the head of order, and how many bytes,
// stand as they stood in an earlier text.
func (l *lesson) repeated(z *zone, order []int) (count, size int) {
	for place, i := range order {
		if !l.static(i) {
			break
		}
		if place > 0 && order[place-1] == i-1 && l.seen[i-1].next != l.follower(i-1) {
			break
		}
		count, size = count+1, size+z.blocks[l.blocks[i]].size()
	}
	return count, size
}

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

// ends hashes the two ends of a paragraph, of which an edit mostly keeps one.
type ends [2]uint16

func endsOf(text string) ends {
	const endBytes = 24
	if text = strings.TrimSpace(text); len(text) < 2*endBytes {
		return ends{}
	}
	return ends{uint16(hashText(text[:endBytes])), uint16(hashText(text[len(text)-endBytes:]))}
}

func (e ends) resembles(other ends) bool {
	return e != ends{} && (e[0] == other[0] || e[1] == other[1])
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

// stretches yields the bounds of each run of indexes below n that are in.
func stretches(n int, in func(int) bool) func(yield func(from, to int) bool) {
	return func(yield func(from, to int) bool) {
		for from := 0; from < n; from++ {
			to := from
			for to < n && in(to) {
				to++
			}
			if to > from && !yield(from, to) {
				return
			}
			from = to
		}
	}
}

// note gives a reason to the blocks that have none yet.
func note(notes []string, reason string) {
	for i := range notes {
		notes[i] = cmp.Or(notes[i], reason)
	}
}

// narrow stores indexes below maxBlocks in a byte each.
func narrow(indexes []int) []uint8 {
	small := make([]uint8, len(indexes))
	for i, index := range indexes {
		small[i] = uint8(index)
	}
	return small
}

func identityOrder(n int) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	return order
}
