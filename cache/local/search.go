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
	minShortlist = 256
	oversampling = 16
)

// Search implements cache.Index.
func (x *Index) Search(ctx context.Context, partition cache.Key, vector cache.Vector, limit int) ([]cache.Neighbour, error) {
	x.mu.RLock()
	s, end := x.shelf(partition, spaceOf(vector)), 0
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
	list.candidates = make([]candidate, 0, min(end, 2*list.size))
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
	return nearest(list.candidates, rotated, limit), nil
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

func (l *shortlist) scan(points []*point, signs []signBlock) {
	var buffer [256]int32
	for batch := range slices.Chunk(points, len(buffer)) {
		distances := buffer[:len(batch)]
		hamming(distances, l.query, signs)
		signs = signs[len(batch)*len(l.query):]
		for i, distance := range distances {
			if int(distance) >= l.cut || batch[i].expires <= l.now {
				continue
			}
			l.candidates = append(l.candidates, candidate{batch[i], int(distance)})
			if len(l.candidates) == 2*l.size {
				l.prune()
			}
		}
	}
}

// hamming counts, for each point, the sign bits that differ from the query's.
func hamming(distances []int32, query, signs []signBlock) {
	for i := range distances {
		distance := 0
		for j, block := range signs[i*len(query):][:len(query)] {
			distance += bits.OnesCount64(block[0]^query[j][0]) + bits.OnesCount64(block[1]^query[j][1])
		}
		distances[i] = int32(distance)
	}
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
func nearest(candidates []candidate, rotated []float32, limit int) []cache.Neighbour {
	best := make([]cache.Neighbour, 0, limit+1)
	for _, c := range candidates {
		similarity := c.point.cosine(rotated)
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
