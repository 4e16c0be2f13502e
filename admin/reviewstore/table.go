// Package reviewstore keeps the console's small tables in a folder or in Redis.
package reviewstore

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"

	"github.com/reprise-proxy/reprise/internal/seal"
)

// batchSize is how many rows one call reads or deletes.
const batchSize = 100

// Store holds rows by table and name. Both kinds of name must suit a file.
type Store interface {
	names(ctx context.Context, table string) ([]string, error)
	// get returns nil for a row that is absent.
	get(ctx context.Context, table string, names []string) ([][]byte, error)
	put(ctx context.Context, table, name string, value []byte) error
	delete(ctx context.Context, table string, names []string) error
	Close() error
}

// Table holds values of one type as JSON.
type Table[T any] struct {
	Store Store
	Name  string
	// Key encrypts the values. Nil stores them as they are.
	Key *seal.Key
}

// Names returns the names of all rows, sorted.
func (t Table[T]) Names(ctx context.Context) ([]string, error) {
	names, err := t.Store.names(ctx, t.Name)
	slices.Sort(names)
	return names, err
}

// Put adds or replaces a row.
func (t Table[T]) Put(ctx context.Context, name string, value *T) error {
	data, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	if t.Key != nil {
		data = t.Key.Seal(nil, data, []byte(t.Name+name))
	}
	return t.Store.put(ctx, t.Name, name, data)
}

// Get returns nil for a row that is absent or cannot be read.
func (t Table[T]) Get(ctx context.Context, name string) (value *T, err error) {
	err = t.Each(ctx, []string{name}, func(_ string, found *T) { value = found })
	return value, err
}

// Each visits those of the named rows that exist. The value is nil for one that
// is damaged, or was written under another key.
func (t Table[T]) Each(ctx context.Context, names []string, visit func(name string, value *T)) error {
	for batch := range slices.Chunk(names, batchSize) {
		rows, err := t.Store.get(ctx, t.Name, batch)
		if err != nil {
			return err
		}
		for i, data := range rows {
			if data != nil {
				visit(batch[i], t.decode(batch[i], data))
			}
		}
	}
	return nil
}

func (t Table[T]) decode(name string, data []byte) (value *T) {
	// A row from before the key was set stays readable, as an entry does.
	if opened, err := t.Key.Open(data, []byte(t.Name+name)); err == nil {
		data = opened
	}
	if json.Unmarshal(data, &value) != nil {
		return nil
	}
	return value
}

// Delete removes those of the named rows that exist.
func (t Table[T]) Delete(ctx context.Context, names ...string) error {
	for batch := range slices.Chunk(names, batchSize) {
		if err := t.Store.delete(ctx, t.Name, batch); err != nil {
			return err
		}
	}
	return nil
}

// Select returns the names of the rows that pick accepts or that cannot be read.
func (t Table[T]) Select(ctx context.Context, pick func(*T) bool) (picked []string, err error) {
	names, err := t.Names(ctx)
	if err != nil {
		return nil, err
	}
	err = t.Each(ctx, names, func(name string, value *T) {
		if value == nil || pick(value) {
			picked = append(picked, name)
		}
	})
	return picked, err
}
