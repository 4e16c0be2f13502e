package prefix

import (
	"slices"
	"time"
)

const (
	// maxCount caps a block's count, so that an edit to a prompt soon counts as
	// much as the text around it.
	maxCount = 8
	// maxCuts is how many times a zone is divided for markers.
	maxCuts = 2
)

// sighting is what is known of a block from the earlier texts that held it.
type sighting struct {
	next     uint64 // the block that followed it last time
	at       int64  // Unix time
	count    uint8  // of those texts
	branches bool   // different blocks have followed it
}

// sightings forgets what was not set in its last two generations. A new text sets
// hundreds, which in a bounded.Table would cost as much as all the rest of its
// request. The caller holds Planner.mu.
type sightings struct{ recent, older map[uint64]sighting }

func (s *sightings) get(key uint64) (seen sighting, ok bool) {
	if seen, ok = s.recent[key]; !ok {
		seen, ok = s.older[key]
	}
	return seen, ok
}

func (s *sightings) set(key uint64, seen sighting) {
	if s.recent == nil || len(s.recent) == tableSize/2 {
		s.recent, s.older = map[uint64]sighting{}, s.recent
	}
	s.recent[key] = seen
}

// decision is the layout chosen when a text was first seen. The text keeps it,
// as the provider has cached that layout and a conversation will repeat it.
type decision struct {
	moved []int // the places in a recurrence whose blocks go to the end
	cuts  []int
}

// recurrence says which of a zone's blocks have come before. It leaves out the
// stamps that move by their form alone. Its slices have one place for each block.
type recurrence struct {
	zone   *zone
	blocks []int // indexes into the zone
	hashes []uint64
	seen   []sighting
	usual  int // the count that most of the text has
}

// learn returns the order of the given blocks of a section, and where to cut it.
func (d *draft) learn(s section, blocks []int) layout {
	r := recurrence{zone: s.zone, blocks: blocks, hashes: make([]uint64, 0, len(blocks))}
	context := chain(d.context, hashText(string(s.role())))
	repeats := make(map[uint64]uint64, len(blocks)) // equal blocks are told apart
	for _, b := range blocks {
		hash := chain(context, hashText(s.textOf(b)))
		r.hashes = append(r.hashes, hash+repeats[hash])
		repeats[hash]++
	}
	key := r.key(r.order(nil))
	chosen, known := d.planner.recall(key, &r, d.now)
	if !known {
		r.findUsualCount()
		chosen.moved = d.movers(&r, s.notes)
		if d.canMark(s.messages[0]) {
			chosen.cuts = d.cuts(&r, r.order(chosen.moved))
		}
		d.planner.decisions.SetIfAbsent(key, chosen)
		if first, ok := d.planner.decisions.Get(key); ok {
			chosen = first // it may be a concurrent request's
		}
	}
	order := r.order(chosen.moved)
	if d.context = r.key(order); !known {
		d.planner.decisions.SetIfAbsent(d.context, decision{cuts: chosen.cuts}) // planning twice changes nothing
	}
	for i, place := range order {
		order[i] = blocks[place]
	}
	return layout{order: order, cuts: slices.Clone(chosen.cuts)}
}

func (r *recurrence) key(order []int) (key uint64) {
	for _, i := range order {
		key = chain(key, r.hashes[i])
	}
	return key
}

// order lists all places, with the moved ones last.
func (r *recurrence) order(moved []int) []int {
	staying := slices.DeleteFunc(indexes(0, len(r.blocks)), func(i int) bool { return slices.Contains(moved, i) })
	return append(staying, moved...)
}

// recall returns the decision for a known text. For a new one it fills in what
// was seen of each block, and records this sighting.
func (p *Planner) recall(key uint64, r *recurrence, now time.Time) (decision, bool) {
	if chosen, ok := p.decisions.Get(key); ok {
		return chosen, true
	}
	r.seen = make([]sighting, 0, len(r.hashes))
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, hash := range r.hashes {
		seen, _ := p.sightings.get(hash)
		seen.branches = seen.branches || seen.count > 0 && seen.next != r.follower(i)
		r.seen = append(r.seen, seen)
		p.sightings.set(hash, sighting{r.follower(i), now.Unix(), min(seen.count+1, maxCount), seen.branches})
	}
	return decision{}, false
}

func (r *recurrence) follower(i int) uint64 {
	if i+1 == len(r.hashes) {
		return 0
	}
	return r.hashes[i+1]
}

func (r *recurrence) size(i int) int { return r.zone.blocks[r.blocks[i]].size() }

// static reports whether block i is about as frequent as the bulk of the text.
// A popular question recurs too, but less often than its handbook.
func (r *recurrence) static(i int) bool { return 2*int(r.seen[i].count) > r.usual }

func (r *recurrence) findUsualCount() {
	var sizes [maxCount + 1]int
	for i, seen := range r.seen {
		sizes[seen.count] += r.size(i)
	}
	r.usual = 1 + slices.Index(sizes[1:], slices.Max(sizes[1:]))
}

// repeated returns how many blocks at the head of order, and how many bytes,
// stand as they stood in an earlier text.
func (r *recurrence) repeated(order []int) (count, size int) {
	for at, i := range order {
		if !r.static(i) || at > 0 && order[at-1] == i-1 && r.seen[i-1].next != r.follower(i-1) {
			break
		}
		count, size = count+1, size+r.size(i)
	}
	return count, size
}

// movers returns the varying blocks that may go behind the others, if that
// gains enough. It notes why the other varying blocks stay.
func (d *draft) movers(r *recurrence, notes []string) (moved []int) {
	z, n := r.zone, len(r.blocks)
	for from, to := range stretches(n, func(i int) bool { return !r.static(i) }) {
		first, end := r.blocks[from], r.blocks[to-1]+1
		if to == n {
			// A closing question stays last. Other closing text may belong to the
			// document, so what moves goes behind it.
			if text := z.textOf(first); end-first == 1 && len(text) <= maxQuestionBytes && hasQuestionMark(text) {
				moved = append(moved, from)
			}
		} else if reason := z.whyNotMovable(first, end); reason != "" {
			note(notes[first:end], reason)
		} else {
			moved = append(moved, indexes(from, to)...)
		}
	}
	order := r.order(moved)
	if slices.IsSorted(order) {
		return nil
	}
	_, before := r.repeated(r.order(nil))
	_, after := r.repeated(order)
	reason := stayTooLittle
	if d.rules.worthMoving(after-before) && d.rules.cacheable(d.size+after) {
		moving := slices.Repeat([]bool{true}, len(z.blocks)) // stamps move too
		for i, b := range r.blocks {
			moving[b] = slices.Contains(moved, i)
		}
		reason = d.whyMeaningHolds(z, moving)
	}
	if reason == "" {
		return moved
	}
	for _, i := range moved {
		note(notes[r.blocks[i]:][:1], reason)
	}
	return nil
}

// cuts returns the places where the repeated head of order has been seen to
// end. A marker can only stand at the end of a part.
func (d *draft) cuts(r *recurrence, order []int) (cuts []int) {
	count, _ := r.repeated(order)
	size, lastCut := 0, 0
	for at, i := range order[:min(count, len(order)-1)] {
		size += r.size(i)
		ends := at == count-1 || r.seen[i].branches && order[at+1] == i+1
		if ends && len(cuts) < maxCuts && d.rules.cacheable(d.size+size) && d.rules.worthMoving(size-lastCut) {
			cuts, lastCut = append(cuts, at+1), size
			d.recurred = d.recurred || d.now.Sub(time.Unix(r.seen[i].at, 0)) < d.rules.lifetime
		}
	}
	return cuts
}
