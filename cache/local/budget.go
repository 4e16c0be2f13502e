package local

import (
	"container/heap"
	"slices"
	"unique"
)

type tenantName = unique.Handle[string]

// budget counts the bytes of records and chooses which ones leave. It is the
// writer's alone.
type budget struct {
	max, share int64
	total      int64
	tenants    map[tenantName]*tenant
	overShare  map[*tenant]struct{}
	queue      queue
	expiry     expiryHeap
}

type tenant struct {
	name  tenantName
	bytes int64
	queue queue
}

func newBudget(maxBytes, share int64) *budget {
	return &budget{max: maxBytes, share: share, tenants: map[tenantName]*tenant{}, overShare: map[*tenant]struct{}{}}
}

func (b *budget) charge(name tenantName, bytes int64) {
	t := b.tenants[name]
	if t == nil {
		t = &tenant{name: name, queue: queue{lane: 1}}
		b.tenants[name] = t
	}
	b.total += bytes
	t.bytes += bytes
	if t.bytes > b.share {
		b.overShare[t] = struct{}{}
	} else {
		delete(b.overShare, t)
	}
	if t.bytes == 0 {
		delete(b.tenants, name)
	}
}

// add counts a record and queues it for eviction, last.
func (b *budget) add(r *record) {
	b.charge(r.tenant, r.size())
	heap.Push(&b.expiry, r)
	if !r.pinned {
		b.queue.push(r)
		b.tenants[r.tenant].queue.push(r)
	}
}

func (b *budget) remove(r *record) {
	if !r.pinned {
		b.queue.remove(r)
		b.tenants[r.tenant].queue.remove(r)
	}
	heap.Remove(&b.expiry, r.heapSlot)
	b.charge(r.tenant, -r.size())
}

// restore undoes the removal of records, and queues them first.
func (b *budget) restore(records []*record) {
	for _, r := range slices.Backward(records) {
		b.add(r)
		if !r.pinned {
			b.queue.first, b.tenants[r.tenant].queue.first = r, r
		}
	}
}

// makeRoom removes and returns records until the tenants' incoming bytes fit,
// or reports that they cannot and removes none.
func (b *budget) makeRoom(incoming map[tenantName]int64, now int64) (victims []*record, ok bool) {
	var needed int64
	for _, bytes := range incoming {
		needed += bytes
	}
	if needed > b.max {
		return nil, false
	}
	for name, bytes := range incoming {
		b.charge(name, bytes)
	}
	defer func() {
		for name, bytes := range incoming {
			b.charge(name, -bytes)
		}
	}()
	for b.total > b.max {
		r := b.victim(incoming, now)
		if r == nil {
			b.restore(victims)
			return nil, false
		}
		b.remove(r)
		victims = append(victims, r)
	}
	return victims, true
}

// surplus removes and returns up to limit records that have expired or that
// exceed the cap.
func (b *budget) surplus(now int64, limit int) (victims []*record) {
	for len(victims) < limit && (b.hasExpired(now) || b.total > b.max) {
		r := b.victim(nil, now)
		if r == nil {
			break
		}
		b.remove(r)
		victims = append(victims, r)
	}
	return victims
}

func (b *budget) hasExpired(now int64) bool {
	return len(b.expiry) > 0 && b.expiry[0].discard <= now
}

// victim returns the next record to evict for the incoming tenants, or nil.
func (b *budget) victim(incoming map[tenantName]int64, now int64) *record {
	if b.hasExpired(now) {
		return b.expiry[0]
	}
	var largest *tenant
	writerOverShare := false
	for t := range b.overShare {
		if t.queue.first != nil && (largest == nil || t.bytes > largest.bytes) {
			largest = t
		}
		if _, writing := incoming[t.name]; writing {
			writerOverShare = true
		}
	}
	switch {
	case largest != nil:
		return b.unused(&largest.queue)
	case writerOverShare:
		return nil
	}
	return b.unused(&b.queue)
}

// unused returns the first record of q that was not read since its last turn.
// The others go to the back. Reads only set a mark, so they need no lock.
func (b *budget) unused(q *queue) *record {
	for range len(b.expiry) {
		r := q.first
		if r == nil || !r.used.Swap(false) {
			break
		}
		for _, q := range []*queue{&b.queue, &b.tenants[r.tenant].queue} {
			q.remove(r)
			q.push(r)
		}
	}
	return q.first
}

// queue is a ring of records. A record is in two: the store's and its
// tenant's. The lane says which of its links a queue uses.
type queue struct {
	first *record
	lane  int
}

type link struct{ prev, next *record }

func (q *queue) push(r *record) {
	if q.first == nil {
		q.first, r.links[q.lane] = r, link{r, r}
		return
	}
	last := q.first.links[q.lane].prev
	r.links[q.lane] = link{last, q.first}
	last.links[q.lane].next, q.first.links[q.lane].prev = r, r
}

func (q *queue) remove(r *record) {
	l := r.links[q.lane]
	l.prev.links[q.lane].next, l.next.links[q.lane].prev = l.next, l.prev
	r.links[q.lane] = link{}
	if l.next == r {
		q.first = nil
	} else if q.first == r {
		q.first = l.next
	}
}

// expiryHeap is a heap.Interface with the soonest to be discarded on top.
type expiryHeap []*record

func (h expiryHeap) Len() int           { return len(h) }
func (h expiryHeap) Less(i, j int) bool { return h[i].discard < h[j].discard }

func (h expiryHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].heapSlot, h[j].heapSlot = i, j
}

func (h *expiryHeap) Push(x any) {
	r := x.(*record)
	r.heapSlot = len(*h)
	*h = append(*h, r)
}

func (h *expiryHeap) Pop() any {
	last := len(*h) - 1
	r := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return r
}
