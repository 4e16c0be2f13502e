package local

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
	"unique"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/codec"
)

// stride is how many points a search or a sweep visits before it lets go of
// the lock, so that neither makes other calls wait for long.
const stride = 4096

// Index is a cache.Index in memory. A search compares the sign bits of all of
// a partition's vectors, and then computes the cosines of the closest few.
type Index struct {
	now func() time.Time

	mu         sync.RWMutex
	points     map[cache.Key]*point
	partitions map[cache.Key]*group // the first of a list
	peak       int                  // the most that points has held
}

var _ cache.Index = (*Index)(nil)

// space names the vectors that can be compared with each other.
type space struct {
	model     string
	dimension int
}

func spaceOf(v cache.Vector) unique.Handle[space] { return unique.Make(space{v.Model, len(v.Values)}) }

// group holds a partition's points of one space.
type group struct {
	partition cache.Key
	space     unique.Handle[space]
	points    []member
	signs     []signBlock // those of each point in turn
	next      *group
}

// member is a point in its group. It repeats the expiry, so that a search need
// not follow the pointer to check it.
type member struct {
	*point
	expires int64
}

// point is constant but for its slot, so a search may keep it after unlocking.
type point struct {
	key    cache.Key
	vector quantised
	slot   int
	group  *group
}

// NewIndex returns an empty index, and says so to opts.OnEmpty.
func NewIndex(opts cache.IndexOptions) *Index {
	if opts.Now == nil {
		opts.Now = time.Now
	}
	x := &Index{now: opts.Now, points: map[cache.Key]*point{}, partitions: map[cache.Key]*group{}}
	if opts.OnEmpty != nil {
		opts.OnEmpty()
	}
	return x
}

// Add implements cache.Index. A key has one point, whatever its model.
func (x *Index) Add(ctx context.Context, points ...cache.Point) error {
	var scratch [4 * blockSize]float32
	var signScratch [4]signBlock
	rotated, signs := scratch[:0], signScratch[:0]
	for _, in := range points {
		err := ctx.Err()
		if err == nil {
			rotated, err = rotate(rotated, in.Vector.Values)
		}
		if err != nil {
			return err
		}
		p := &point{key: in.Key, vector: quantise(rotated)}
		signs = appendSigns(signs[:0], rotated)
		x.insert(member{p, codec.Nanos(in.Expires)}, signs, in.Partition, spaceOf(in.Vector))
	}
	return nil
}

func (x *Index) insert(p member, signs []signBlock, partition cache.Key, space unique.Handle[space]) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if old := x.points[p.key]; old != nil {
		x.remove(old)
	}
	s := x.group(partition, space)
	if s == nil {
		s = &group{partition: partition, space: space, next: x.partitions[partition]}
		x.partitions[partition] = s
	}
	p.group, p.slot = s, len(s.points)
	s.points, s.signs = append(s.points, p), append(s.signs, signs...)
	x.points[p.key] = p.point
	x.peak = max(x.peak, len(x.points))
}

func (x *Index) group(partition cache.Key, space unique.Handle[space]) *group {
	s := x.partitions[partition]
	for s != nil && s.space != space {
		s = s.next
	}
	return s
}

// remove moves the group's last point into the place of p.
func (x *Index) remove(p *point) {
	delete(x.points, p.key)
	s, width := p.group, len(p.vector.values)/blockSize
	last := len(s.points) - 1
	s.points[last].slot = p.slot
	s.points[p.slot] = s.points[last]
	s.points[last] = member{}
	copy(s.signs[p.slot*width:], s.signs[last*width:])
	s.points, s.signs = s.points[:last], s.signs[:last*width]
	if last == 0 {
		x.unlink(s)
	} else if last < cap(s.points)/4 {
		s.points, s.signs = slices.Clone(s.points), slices.Clone(s.signs)
	}
}

func (x *Index) unlink(s *group) {
	switch before := x.partitions[s.partition]; {
	case before != s:
		for before.next != s {
			before = before.next
		}
		before.next = s.next
	case s.next != nil:
		x.partitions[s.partition] = s.next
	default:
		delete(x.partitions, s.partition)
	}
}

// Populated implements cache.Index.
func (x *Index) Populated(_ context.Context, partition cache.Key) (bool, error) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.partitions[partition] != nil, nil
}

// Remove implements cache.Index.
func (x *Index) Remove(_ context.Context, keys ...cache.Key) error {
	for batch := range slices.Chunk(keys, stride) {
		x.mu.Lock()
		for _, key := range batch {
			if p := x.points[key]; p != nil {
				x.remove(p)
			}
		}
		x.mu.Unlock()
	}
	return nil
}

// Sweep implements cache.Index.
func (x *Index) Sweep(ctx context.Context) error {
	now := x.now().UnixNano()
	x.mu.Lock()
	defer x.mu.Unlock()
	visited := 0
	for key, p := range x.points {
		// Another sweep may have replaced the map that this loop reads.
		if x.points[key] == p && p.group.points[p.slot].expires <= now {
			x.remove(p)
		}
		if visited++; visited%stride == 0 {
			x.mu.Unlock()
			err := ctx.Err()
			x.mu.Lock()
			if err != nil {
				return err
			}
		}
	}
	if len(x.points) < x.peak/8 { // a map never gives memory back
		x.points, x.partitions = maps.Collect(maps.All(x.points)), maps.Collect(maps.All(x.partitions))
		x.peak = len(x.points)
	}
	return nil
}

// Close implements cache.Index. There is nothing to release.
func (x *Index) Close() error { return nil }
