package cache

import (
	"context"
	"iter"
	"time"
)

// FailedStore stands in for a store that could not be opened, so that the
// server still forwards requests and its health says why nothing is cached.
func FailedStore(err error) Store { return failedStore{err} }

type failedStore struct{ err error }

func (s failedStore) Get(context.Context, ...Key) ([]*Entry, error)        { return nil, s.err }
func (s failedStore) Epoch(context.Context) (uint64, error)                { return 0, s.err }
func (s failedStore) Put(context.Context, uint64, ...*Entry) error         { return s.err }
func (s failedStore) Delete(context.Context, ...Key) error                 { return s.err }
func (s failedStore) Purge(context.Context, Selector) (int, error)         { return 0, s.err }
func (s failedStore) Stats(context.Context) (StoreStats, error)            { return StoreStats{}, s.err }
func (s failedStore) PutPoint(context.Context, Point) error                { return s.err }
func (s failedStore) SetFlag(context.Context, string, time.Duration) error { return s.err }
func (s failedStore) HasFlag(context.Context, string) (bool, error)        { return false, s.err }
func (s failedStore) ClearFlag(context.Context, string) error              { return s.err }
func (s failedStore) Close() error                                         { return nil }

func (s failedStore) Scan(context.Context, Selector, string, int) ([]*Entry, string, error) {
	return nil, "", s.err
}

func (s failedStore) Points(context.Context) iter.Seq2[Point, error] {
	return func(yield func(Point, error) bool) { yield(Point{}, s.err) }
}
