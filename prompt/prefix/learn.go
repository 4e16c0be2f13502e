package prefix

import (
	"slices"
	"strings"
	"time"
)

// maxRivals caps a block's count, so that an edit to a prompt soon counts as
// much as the text around it.
const maxRivals = 8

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
