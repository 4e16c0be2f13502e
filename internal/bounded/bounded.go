// Package bounded is a concurrent table that drops its least useful items to
// stay within a size.
package bounded

import (
	"iter"
	"math"

	"github.com/maypok86/otter/v2"
)

// Table maps keys to values. Any item may be gone at the next call.
type Table[K comparable, V any] struct{ items items }

// items hides otter's generic types. Each instance of them that a package can
// see adds seconds to its compilation, and a megabyte to the binary.
type items interface {
	GetIfPresent(key any) (any, bool)
	Set(key, value any) (any, bool)
	SetIfAbsent(key, value any) (any, bool)
	Invalidate(key any) (any, bool)
	InvalidateAll()
	All() iter.Seq2[any, any]
	update(key any, change func(old any) any)
}

type otterItems struct{ *otter.Cache[any, any] }

func (o otterItems) update(key any, change func(old any) any) {
	o.Compute(key, func(old any, _ bool) (any, otter.ComputeOp) { return change(old), otter.WriteOp })
}

//go:noinline
func newItems(limit int, weigh func(key, value any) uint32) items {
	if weigh == nil {
		return otterItems{otter.Must(&otter.Options[any, any]{MaximumSize: limit})}
	}
	return otterItems{otter.Must(&otter.Options[any, any]{MaximumWeight: uint64(limit), Weigher: weigh})}
}

// New returns a table of at most size items.
func New[K comparable, V any](size int) Table[K, V] { return Table[K, V]{newItems(size, nil)} }

// NewWeighted returns a table whose values weigh at most limit in all.
func NewWeighted[K comparable, V any](limit int, weigh func(V) int) Table[K, V] {
	return Table[K, V]{newItems(limit, func(_, value any) uint32 { return uint32(min(weigh(value.(V)), math.MaxInt32)) })}
}

// Get returns the key's value, or the zero value and false.
func (t Table[K, V]) Get(key K) (V, bool) {
	found, ok := t.items.GetIfPresent(key)
	value, _ := found.(V)
	return value, ok
}

// Set adds or replaces the key's value.
func (t Table[K, V]) Set(key K, value V) { t.items.Set(key, value) }

// SetIfAbsent adds a value for a key that has none.
func (t Table[K, V]) SetIfAbsent(key K, value V) { t.items.SetIfAbsent(key, value) }

// Update replaces the key's value, or the zero value, in one atomic step, and
// returns the result. change must not use the table.
func (t Table[K, V]) Update(key K, change func(V) V) (value V) {
	t.items.update(key, func(old any) any {
		value, _ = old.(V)
		value = change(value)
		return value
	})
	return value
}

// Delete removes a key.
func (t Table[K, V]) Delete(key K) { t.items.Invalidate(key) }

// Clear removes every key.
func (t Table[K, V]) Clear() { t.items.InvalidateAll() }

// All yields the items, in no order.
func (t Table[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for key, value := range t.items.All() {
			if !yield(key.(K), value.(V)) {
				return
			}
		}
	}
}
