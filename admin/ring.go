package admin

import "slices"

// ring keeps the last size items that were added. It grows as it fills.
type ring[T any] struct {
	size  int
	items []T
	// oldest is the item to be replaced next, once the ring is full.
	oldest int
}

func (r *ring[T]) add(item T) {
	if len(r.items) < r.size {
		r.items = append(r.items, item)
	} else if r.size > 0 {
		r.items[r.oldest] = item
		r.oldest = (r.oldest + 1) % r.size
	}
}

// list returns a copy of the items, oldest first.
func (r *ring[T]) list() []T { return slices.Concat(r.items[r.oldest:], r.items[:r.oldest]) }

func (r *ring[T]) drop(unwanted func(T) bool) {
	r.items, r.oldest = slices.DeleteFunc(r.list(), unwanted), 0
}
