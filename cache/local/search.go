package local

import (
	"cmp"
	"context"
	"math/bits"
	"slices"

	"github.com/reprise-proxy/reprise/cache"
)

// A search computes the cosines of at least this many points in all, and of
// this many for each neighbour that it returns.
const (
	minShortlist = 384
	oversampling = 24
)

// Search implements cache.Index.
func (x *Index) Search(ctx context.Context, partition cache.Key, vector cache.Vector, limit int) ([]cache.Neighbour, error) {
	x.mu.RLock()
	s, end := x.group(partition, spaceOf(vector)), 0
	if s != nil {
		end = len(s.points)
	}
	x.mu.RUnlock()
	limit = min(limit, end)
	if limit <= 0 {
		return nil, nil
	}
	rotated, err := rotate(nil, vector.Values)
	if err != nil {
		return nil, err
	}
	list := shortlist{
		query: appendSigns(nil, rotated),
		now:   x.now().UnixNano(),
		size:  max(minShortlist, oversampling*limit),
		cut:   len(rotated) + 1,
	}
	list.candidates = make([]candidate, 0, min(end, 3*list.size))
	// Backwards, because a removal between strides moves the last point
	// forwards: it may be seen twice, but it is never missed.
	for end > 0 {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		x.mu.RLock()
		end = min(end, len(s.points))
		start := max(0, end-stride)
		list.scan(s.points[start:end], s.signs[start*len(list.query):])
		x.mu.RUnlock()
		end = start
	}
	list.prune()
	return nearest(list.candidates, quantiseQuery(rotated), limit), nil
}

// shortlist gathers the unexpired points whose sign bits differ least from the
// query's.
type shortlist struct {
	query      []signBlock
	now        int64
	size       int
	cut        int // a point this far or farther cannot be among them
	candidates []candidate
}

type candidate struct {
	point    *point
	distance int
}

func (l *shortlist) scan(points []member, signs []signBlock) {
	var distances [256]int32
	for start := 0; start < len(points); start += len(distances) {
		batch := points[start:min(start+len(distances), len(points))]
		hamming(distances[:len(batch)], l.query, signs[start*len(l.query):])
		cut := int32(l.cut)
		for i, distance := range distances[:len(batch)] {
			if distance < cut && batch[i].expires > l.now {
				l.candidates = append(l.candidates, candidate{batch[i].point, int(distance)})
			}
		}
		if len(l.candidates) >= 2*l.size {
			l.prune()
		}
	}
}

// hamming counts, for each point, the sign bits that differ from the query's.
// It takes three blocks at a time, since most models have a multiple of 384
// dimensions, and the loop costs as much as the counting.
func hamming(distances []int32, query, signs []signBlock) {
	clear(distances)
	width, done := len(query), 0
	for ; done+3 <= width; done += 3 {
		q := (*[3]signBlock)(query[done:])
		for i := range distances {
			s := (*[3]signBlock)(signs[i*width+done:])
			distances[i] += differing(&s[0], &q[0]) + differing(&s[1], &q[1]) + differing(&s[2], &q[2])
		}
	}
	for ; done < width; done++ {
		for i := range distances {
			distances[i] += differing(&signs[i*width+done], &query[done])
		}
	}
}

func differing(a, b *signBlock) int32 {
	return int32(bits.OnesCount64(a[0]^b[0]) + bits.OnesCount64(a[1]^b[1]))
}

// prune keeps the closest size candidates, and lowers the cut to the last.
func (l *shortlist) prune() {
	if len(l.candidates) <= l.size {
		return
	}
	counts := make([]int32, l.cut+1)
	for _, c := range l.candidates {
		counts[c.distance]++
	}
	room := l.size
	for l.cut = 0; int(counts[l.cut]) < room; l.cut++ {
		room -= int(counts[l.cut])
	}
	l.candidates = slices.DeleteFunc(l.candidates, func(c candidate) bool {
		if c.distance == l.cut {
			room--
			return room < 0
		}
		return c.distance > l.cut
	})
}

// nearest returns the limit candidates with the highest cosines, each key once.
func nearest(candidates []candidate, query []int16, limit int) []cache.Neighbour {
	best := make([]cache.Neighbour, 0, limit+1)
	// In a loop of their own, the processor fetches many points at once.
	vectors := make([]quantised, len(candidates))
	for i, c := range candidates {
		vectors[i] = c.point.vector
	}
	for i, c := range candidates {
		similarity := vectors[i].cosine(query)
		if len(best) == limit && similarity <= best[limit-1].Similarity {
			continue
		}
		if slices.ContainsFunc(best, func(n cache.Neighbour) bool { return n.Key == c.point.key }) {
			continue
		}
		at, _ := slices.BinarySearchFunc(best, similarity, func(n cache.Neighbour, s float64) int { return cmp.Compare(s, n.Similarity) })
		best = slices.Insert(best, at, cache.Neighbour{Key: c.point.key, Similarity: similarity})
		best = best[:min(limit, len(best))]
	}
	return best
}
