// Package storetest is the conformance suite that every cache.Store and
// cache.Index passes.
package storetest

import (
	"bytes"
	"crypto/sha256"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/internal/seal"
	"github.com/reprise-proxy/reprise/llm"
)

// Patience is how long a test waits for work in the background.
const Patience = 60 * time.Second

// Start is the time at which a Clock starts.
var Start = time.Date(2027, 1, 2, 3, 4, 5, 6, time.UTC)

// Forever is past what a count of nanoseconds can hold.
var Forever = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// Clock stands still until it is advanced. It is safe for concurrent use.
type Clock struct{ elapsed atomic.Int64 }

// Now returns the clock's time.
func (c *Clock) Now() time.Time { return Start.Add(time.Duration(c.elapsed.Load())) }

// Advance moves the clock on.
func (c *Clock) Advance(d time.Duration) { c.elapsed.Add(int64(d)) }

// Key returns the key that stands for a name.
func Key(name string) cache.Key { return sha256.Sum256([]byte(name)) }

// Entry returns an entry with every field set, made at Start, fresh for one
// hour and kept for two, after the changes.
func Entry(name string, changes ...func(*cache.Entry)) *cache.Entry {
	e := &cache.Entry{
		Key: Key(name), Partition: Key("partition"),
		Tenant: "tenant", User: "user", Model: "acme/m-1.5:q4", Tags: []string{"a", "b"},
		Question: "question " + name, Format: "chat", Body: []byte("body " + name), Text: "text " + name,
		Usage:   llm.Usage{Input: 5, CacheRead: 4, CacheWrite: 3, CacheWriteLong: 2, Output: 1},
		Created: Start, Expires: Start.Add(time.Hour), Discard: Start.Add(2 * time.Hour),
	}
	for _, change := range changes {
		change(e)
	}
	return e
}

// Sized gives an entry a body of this many bytes.
func Sized(n int) func(*cache.Entry) {
	return func(e *cache.Entry) { e.Body = bytes.Repeat([]byte{'x'}, n) }
}

// Pinned pins an entry.
func Pinned(e *cache.Entry) { e.Pinned, e.Expires, e.Discard = true, Forever, Forever }

func ownedBy(tenant string) func(*cache.Entry) {
	return func(e *cache.Entry) { e.Tenant = tenant }
}

// SealKey returns an encryption key made of one hexadecimal digit.
func SealKey(t testing.TB, digit string) *seal.Key {
	key, err := seal.ParseKey(strings.Repeat(digit, 64))
	require.NoError(t, err)
	return key
}

// Put stores entries under the current epoch.
func Put(t testing.TB, store cache.Store, entries ...*cache.Entry) {
	t.Helper()
	require.NoError(t, TryPut(t, store, entries...))
}

// TryPut is Put that returns its error.
func TryPut(t testing.TB, store cache.Store, entries ...*cache.Entry) error {
	epoch, err := store.Epoch(t.Context())
	if err != nil {
		return err
	}
	return store.Put(t.Context(), epoch, entries...)
}

// Get returns the entry of a name, or nil.
func Get(t testing.TB, store cache.Store, name string) *cache.Entry {
	t.Helper()
	entries, err := store.Get(t.Context(), Key(name))
	require.NoError(t, err)
	require.Len(t, entries, 1)
	return entries[0]
}

// Stats returns the store's size.
func Stats(t testing.TB, store cache.Store) cache.StoreStats {
	t.Helper()
	stats, err := store.Stats(t.Context())
	require.NoError(t, err)
	return stats
}

// Opener opens a store on the same data each time. The suite closes one
// before it opens the next.
type Opener func(cache.StoreOptions) (cache.Store, error)

// rig is a store under test, with its clock and the removals it reported.
type rig struct {
	*testing.T
	cache.Store
	opener Opener
	clock  Clock

	mu       sync.Mutex
	removals map[cache.Removal][]cache.Key
}

// reopen replaces the store with one that has other options.
func (r *rig) reopen(opts cache.StoreOptions) {
	if r.Store != nil {
		require.NoError(r, r.Close())
	}
	opts.Now = r.clock.Now
	opts.OnRemove = func(cause cache.Removal, keys []cache.Key) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.removals[cause] = append(r.removals[cause], keys...)
	}
	store, err := r.opener(opts)
	require.NoError(r, err)
	r.Store = store
}

func (r *rig) removed(cause cache.Removal) []cache.Key {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.removals[cause]
}

// scan pages through the selected entries. Unlike Get, it does not use them.
func (r *rig) scan(sel cache.Selector, limit int) (all []*cache.Entry) {
	for cursor := ""; ; {
		page, next, err := r.Scan(r.Context(), sel, cursor, limit)
		require.NoError(r, err)
		require.LessOrEqual(r, len(page), limit)
		if all, cursor = append(all, page...), next; next == "" {
			return all
		}
	}
}

func (r *rig) names(sel cache.Selector) (names []string) {
	for _, e := range r.scan(sel, 100) {
		names = append(names, strings.TrimPrefix(e.Question, "question "))
	}
	return names
}

func (r *rig) purge(sel cache.Selector) int {
	n, err := r.Purge(r.Context(), sel)
	require.NoError(r, err)
	return n
}

func (r *rig) points() map[cache.Key]cache.Point {
	points := map[cache.Key]cache.Point{}
	for point, err := range r.Points(r.Context()) {
		require.NoError(r, err)
		require.NotContains(r, points, point.Key)
		points[point.Key] = point
	}
	return points
}

// RunStore tests a kind of Store. For each test, fresh makes empty storage.
func RunStore(t *testing.T, fresh func(*testing.T) Opener) {
	for _, tests := range []map[string]func(*rig){entryTests, purgeTests, sizeTests} {
		for name, test := range tests {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				r := &rig{T: t, opener: fresh(t), removals: map[cache.Removal][]cache.Key{}}
				r.reopen(cache.StoreOptions{MaxBytes: 1 << 30})
				t.Cleanup(func() { require.NoError(t, r.Close()) })
				test(r)
			})
		}
	}
}
