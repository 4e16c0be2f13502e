package cache

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/reprise-proxy/reprise/internal/seal"
)

// ErrPurged reports a Put that lost a race with a purge, and stored nothing.
var ErrPurged = errors.New("a purge ran since the lookup")

// ErrTooLarge reports entries that do not fit the store or the tenant's share.
var ErrTooLarge = errors.New("entries exceed the cache's size")

// Store keeps entries by key. It is the authority on what exists: a point in
// an Index whose entry is gone is never served. An entry past its Discard
// time is gone. Every method returns soon after its context ends.
type Store interface {
	// Get returns one entry for each key, nil where there is none.
	Get(ctx context.Context, keys ...Key) ([]*Entry, error)
	// Epoch returns a number that changes whenever a purge starts.
	Epoch(ctx context.Context) (uint64, error)
	// Put adds or replaces all of the entries or none, and evicts others to
	// make room. It returns ErrPurged if epoch is no longer current.
	Put(ctx context.Context, epoch uint64, entries ...*Entry) error
	// Delete removes entries without changing the epoch.
	Delete(ctx context.Context, keys ...Key) error
	// Purge changes the epoch, removes the selected entries, pinned or not,
	// and returns how many there were.
	Purge(ctx context.Context, sel Selector) (int, error)
	// Scan returns a page of about limit selected entries, newest first where
	// the store has an order, and the cursor of the next page or "". A page
	// may be empty and still have a next one.
	Scan(ctx context.Context, sel Selector, cursor string, limit int) ([]*Entry, string, error)
	// Stats says how much is stored. It is cheap enough for every scrape.
	Stats(ctx context.Context) (StoreStats, error)

	// PutPoint keeps an entry's vector for as long as the entry, in place of
	// any earlier one, so that an Index can be rebuilt. Without the entry it
	// does nothing.
	PutPoint(ctx context.Context, point Point) error
	// Points yields one point for each entry, with the entry's current Expires.
	// Its Vector is zero if none was kept, and an ExactOnly entry is then left out.
	Points(ctx context.Context) iter.Seq2[Point, error]

	Flags
	Close() error
}

// Flags are named facts that lapse, such as "this credential worked".
// Replicas share them, and they outlast a restart.
type Flags interface {
	SetFlag(ctx context.Context, name string, ttl time.Duration) error
	HasFlag(ctx context.Context, name string) (bool, error)
	ClearFlag(ctx context.Context, name string) error
}

// Claimer is a Store that replicas share, and that lets one of them at a
// time fetch an answer.
type Claimer interface {
	// Claim takes the key for ttl. It returns a nil release if another holds it,
	// and reports whether the key had an entry just after.
	Claim(ctx context.Context, key Key, ttl time.Duration) (release func(context.Context), stored bool, err error)
	// GetWithEpoch is Get, and saves a round trip for Epoch. The epoch serves a Put
	// of any key, but equals only those read with the same first key.
	GetWithEpoch(ctx context.Context, keys ...Key) ([]*Entry, uint64, error)
}

// StoreStats is the size of a Store.
type StoreStats struct {
	Entries int64
	Bytes   int64
}

// StoreOptions are the settings that every Store takes.
type StoreOptions struct {
	// MaxBytes caps the size of all entries.
	MaxBytes int64
	// TenantShare is the fraction of MaxBytes that one tenant may hold at the
	// expense of others: a full store evicts first from a tenant above it,
	// and a tenant above it never evicts one below.
	TenantShare float64
	// Key encrypts questions and answers. Nil stores them as they are.
	Key *seal.Key
	// OnRemove, if set, hears of entries that this process removed. It must
	// not block or call the Store.
	OnRemove func(cause Removal, keys []Key)
	// Now is the clock. Nil means time.Now.
	Now func() time.Time
}

// Removal says why an entry left a Store.
type Removal string

// The causes of removal.
const (
	Evicted Removal = "evicted"
	Expired Removal = "expired"
	Purged  Removal = "purged" // by Purge or Delete
)

// Index finds the nearest questions within a partition. Every method returns
// soon after its context ends.
type Index interface {
	// Add inserts or replaces points. They can be found when it returns.
	Add(ctx context.Context, points ...Point) error
	// Populated reports whether the partition may hold a point of any model.
	Populated(ctx context.Context, partition Key) (bool, error)
	// Search returns up to limit unexpired points of the vector's model,
	// nearest first.
	Search(ctx context.Context, partition Key, vector Vector, limit int) ([]Neighbour, error)
	// Remove deletes points of any model.
	Remove(ctx context.Context, keys ...Key) error
	// Sweep deletes expired points.
	Sweep(ctx context.Context) error
	Close() error
}

// IndexOptions are the settings that every Index takes.
type IndexOptions struct {
	// OnEmpty, if set, is called when the index starts or is found without
	// its points, so that they can be added again. It must not block.
	OnEmpty func()
	// Now is the clock. Nil means time.Now.
	Now func() time.Time
}

// Point places an entry's question in an Index.
type Point struct {
	Key       Key
	Partition Key
	Vector    Vector
	Expires   time.Time
}

// Neighbour is a point that a search found.
type Neighbour struct {
	Key Key
	// Similarity is the cosine, from -1 to 1, on every Index.
	Similarity float64
}
