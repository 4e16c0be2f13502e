package local

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unique"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/codec"
)

// record is what stays in memory of an entry. Replacing the entry makes a new
// record with the same id.
type record struct {
	position
	key                 cache.Key
	tenant, user, model unique.Handle[string]
	tags                []string
	discard             int64
	pinned              bool
	used                atomic.Bool // read since eviction last considered it

	// The rest belongs to the writer.
	gone                  bool
	entrySize, vectorSize int64
	links                 [2]link
	heapSlot              int
}

// position orders records by age. The id, of the row, is never used again
// while the process runs.
type position struct{ created, id int64 }

func (p position) compare(q position) int {
	return cmp.Or(cmp.Compare(p.created, q.created), cmp.Compare(p.id, q.id))
}

func newRecord(id int64, e *cache.Entry, size int64) *record {
	return &record{
		position:  position{codec.Nanos(e.Created), id},
		key:       e.Key,
		tenant:    unique.Make(e.Tenant),
		user:      unique.Make(e.User),
		model:     unique.Make(e.Model),
		tags:      e.Tags,
		discard:   codec.Nanos(e.Discard),
		pinned:    e.Pinned,
		entrySize: size,
	}
}

func (r *record) size() int64 { return r.entrySize + r.vectorSize }

func (r *record) selectedBy(sel cache.Selector) bool {
	return sel.Matches(&cache.Entry{
		Key: r.key, Tenant: r.tenant.Value(), User: r.user.Value(), Model: r.model.Value(),
		Tags: r.tags, Created: time.Unix(0, r.created), Pinned: r.pinned,
	})
}

// catalogue lists the committed entries. Anyone may call find; the other
// methods are the writer's.
type catalogue struct {
	mu    sync.RWMutex
	byKey map[cache.Key]*record

	byAge  []*record // may hold records that are gone
	sorted int       // how many at its start are known to be in order
}

func (c *catalogue) find(key cache.Key) *record {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.byKey[key]
}

// apply removes and adds records, and returns how many there are.
func (c *catalogue) apply(removed, added []*record) int {
	c.mu.Lock()
	for _, r := range removed {
		r.gone = true
		delete(c.byKey, r.key)
	}
	for _, r := range added {
		c.byKey[r.key] = r
	}
	c.mu.Unlock()

	c.byAge = append(c.byAge, added...)
	if len(c.byAge) > len(c.byKey)+len(c.byKey)/4 {
		c.byAge, c.sorted = slices.DeleteFunc(c.byAge, func(r *record) bool { return r.gone }), 0
	}
	return len(c.byKey)
}

// newest returns up to limit selected records that are older than before and
// outlive now, newest first.
func (c *catalogue) newest(sel cache.Selector, before position, now int64, limit int) []*record {
	var found []*record
	for _, r := range slices.Backward(c.candidates(sel, before)) {
		if len(found) == limit {
			break
		}
		if !r.gone && r.discard > now && r.selectedBy(sel) {
			found = append(found, r)
		}
	}
	return found
}

func (c *catalogue) candidates(sel cache.Selector, before position) []*record {
	if sel.Key != (cache.Key{}) {
		if r := c.byKey[sel.Key]; r != nil && r.compare(before) < 0 {
			return []*record{r}
		}
		return nil
	}
	c.sort()
	return c.byAge[:countOlder(c.byAge, before)]
}

// sort orders byAge from where the oldest new record belongs. Concurrent misses
// arrive out of order, so a full sort would hold them up for each page of a scan.
func (c *catalogue) sort() {
	if fresh := c.byAge[c.sorted:]; len(fresh) > 0 {
		from := countOlder(c.byAge[:c.sorted], slices.MinFunc(fresh, compareAge).position)
		slices.SortFunc(c.byAge[from:], compareAge)
		c.sorted = len(c.byAge)
	}
}

func compareAge(a, b *record) int { return a.compare(b.position) }

func countOlder(sorted []*record, than position) int {
	n, _ := slices.BinarySearchFunc(sorted, than, func(r *record, p position) int { return r.compare(p) })
	return n
}
