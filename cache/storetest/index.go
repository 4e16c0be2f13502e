package storetest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/reprise-proxy/reprise/cache"
)

// Tolerance is how far a similarity may be from the true cosine.
const Tolerance = 0.003

// Point returns a point of model "m" that is fresh for an hour from Start.
func Point(name, partition string, values ...float32) cache.Point {
	return cache.Point{Key: Key(name), Partition: Key(partition), Vector: cache.Vector{Model: "m", Values: values}, Expires: Start.Add(time.Hour)}
}

// RandomValues returns a vector of length 1.
func RandomValues(random *rand.Rand, dimension int) []float32 {
	values := make([]float32, dimension)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	length := float32(math.Sqrt(Dot(values, values)))
	for i := range values {
		values[i] /= length
	}
	return values
}

// Dot returns the dot product of two vectors.
func Dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

// Nearest returns the keys that an index finds near a point, in order.
func Nearest(t testing.TB, index cache.Index, p cache.Point, limit int) (keys []cache.Key) {
	t.Helper()
	found, err := index.Search(t.Context(), p.Partition, p.Vector, limit)
	require.NoError(t, err)
	for _, n := range found {
		keys = append(keys, n.Key)
	}
	return keys
}

// Populated reports whether an index has a point in the named partition.
func Populated(t testing.TB, index cache.Index, partition string) bool {
	t.Helper()
	found, err := index.Populated(t.Context(), Key(partition))
	require.NoError(t, err)
	return found
}

type indexRig struct {
	*testing.T
	cache.Index
	clock   Clock
	emptied chan struct{}
}

func (r *indexRig) add(points ...cache.Point) { require.NoError(r, r.Add(r.Context(), points...)) }

// RunIndex tests a kind of Index. For each test, fresh opens an empty one.
func RunIndex(t *testing.T, fresh func(*testing.T, cache.IndexOptions) cache.Index) {
	for name, test := range indexTests {
		t.Run(name, func(t *testing.T) {
			r := &indexRig{T: t, emptied: make(chan struct{}, 100)}
			r.Index = fresh(t, cache.IndexOptions{Now: r.clock.Now, OnEmpty: func() { r.emptied <- struct{}{} }})
			t.Cleanup(func() { require.NoError(t, r.Close()) })
			test(r)
		})
	}
}

var indexTests = map[string]func(*indexRig){
	"ANewIndexIsEmptyAndSaysSo": func(r *indexRig) {
		require.Eventually(r, func() bool { return len(r.emptied) > 0 }, Patience, time.Millisecond)
		r.add()
		require.NoError(r, r.Remove(r.Context(), Key("a")))
		require.NoError(r, r.Sweep(r.Context()))
		require.False(r, Populated(r, r, "p"))
		require.Empty(r, Nearest(r, r, Point("a", "p", 1, 0), 5))
	},

	"SimilarityIsTheCosineNearestFirst": func(r *indexRig) {
		r.add(Point("opposite", "p", -1, 0), Point("near", "p", 0.8, 0.6), Point("same", "p", 1, 0), Point("apart", "p", 0, 1))
		query := Point("", "p", 1, 0)
		found, err := r.Search(r.Context(), query.Partition, query.Vector, 10)
		require.NoError(r, err)
		require.Len(r, found, 4)
		for i, want := range []cache.Neighbour{
			{Key: Key("same"), Similarity: 1}, {Key: Key("near"), Similarity: 0.8}, {Key: Key("apart")}, {Key: Key("opposite"), Similarity: -1},
		} {
			require.Equal(r, want.Key, found[i].Key)
			require.InDelta(r, want.Similarity, found[i].Similarity, Tolerance)
			require.LessOrEqual(r, math.Abs(found[i].Similarity), 1.0)
		}
		require.Equal(r, []cache.Key{Key("same"), Key("near")}, Nearest(r, r, query, 2))
	},

	"ModelsAndDimensionsStayApart": func(r *indexRig) {
		points := []cache.Point{Point("a", "p", 1, 0), Point("b", "p", 1, 0), Point("c", "p", 1, 0, 0)}
		points[0].Vector.Model, points[1].Vector.Model, points[2].Vector.Model = "acme/m-1.5:q4", "acme/m-1.5/q4", "acme/m-1.5:q4"
		r.add(points...)
		for _, i := range []int{1, 2, 0} {
			require.True(r, Populated(r, r, "p"))
			require.Equal(r, []cache.Key{points[i].Key}, Nearest(r, r, points[i], 5))
			require.NoError(r, r.Remove(r.Context(), points[i].Key))
			require.Empty(r, Nearest(r, r, points[i], 5))
		}
		require.False(r, Populated(r, r, "p"))
	},

	"PartitionsStayApart": func(r *indexRig) {
		r.add(Point("mine", "p", 0, 1), Point("theirs", "q", 1, 0))
		require.Equal(r, []cache.Key{Key("mine")}, Nearest(r, r, Point("", "p", 1, 0), 5))
		require.Empty(r, Nearest(r, r, Point("", "r", 1, 0), 5))
		require.False(r, Populated(r, r, "r"))
	},

	"AddReplacesAPoint": func(r *indexRig) {
		r.add(Point("a", "p", 1, 0), Point("b", "p", 0.6, 0.8))
		r.add(Point("a", "p", 0, 1))
		require.Equal(r, []cache.Key{Key("b"), Key("a")}, Nearest(r, r, Point("", "p", 1, 0), 5))
		r.add(Point("a", "q", 0, 1))
		require.Equal(r, []cache.Key{Key("b")}, Nearest(r, r, Point("", "p", 1, 0), 5))
	},

	"ExpiredPointsAreHiddenAndThenSwept": func(r *indexRig) {
		pinned := Point("pinned", "p", 0, 1)
		pinned.Expires = Forever
		r.add(Point("a", "p", 1, 0), pinned, Point("b", "q", 1, 0))
		r.clock.Advance(time.Hour - time.Millisecond)
		require.NoError(r, r.Sweep(r.Context()))
		require.Len(r, Nearest(r, r, pinned, 5), 2)
		r.clock.Advance(time.Millisecond)
		require.Equal(r, []cache.Key{pinned.Key}, Nearest(r, r, Point("", "p", 1, 0), 1))
		require.NoError(r, r.Sweep(r.Context()))
		r.clock.Advance(-time.Hour) // a point that was only hidden would be back
		require.Equal(r, []cache.Key{pinned.Key}, Nearest(r, r, pinned, 5))
		require.False(r, Populated(r, r, "q"))
	},

	"EachOfManyPointsFindsItself": func(r *indexRig) {
		random := rand.New(rand.NewPCG(5, 6))
		points := make([]cache.Point, 700)
		var removed []cache.Key
		for i := range points {
			if points[i] = Point(fmt.Sprint(i), "p", RandomValues(random, 200)...); i%2 == 1 {
				removed = append(removed, points[i].Key)
			}
		}
		r.add(points...)
		require.NoError(r, r.Remove(r.Context(), removed...))
		for i := 0; i < len(points); i += 13 {
			found := Nearest(r, r, points[i], 16)
			require.Len(r, found, 16)
			require.Equal(r, i%2 == 0, found[0] == points[i].Key)
		}
	},

	"APointIsFoundOnceAddReturnsWhateverElseRuns": func(r *indexRig) {
		var workers errgroup.Group
		for worker := range uint64(4) {
			workers.Go(func() error {
				random := rand.New(rand.NewPCG(worker, 7))
				for i := range 20 {
					p := Point(fmt.Sprint(worker, i), "p", RandomValues(random, 64)...)
					if err := r.Add(r.Context(), p); err != nil {
						return err
					}
					found, err := r.Search(r.Context(), p.Partition, p.Vector, 1)
					if err != nil || len(found) == 0 || found[0].Key != p.Key {
						return fmt.Errorf("found %v: %w", found, err)
					}
					if err := r.Remove(r.Context(), Key(fmt.Sprint(worker, i-3))); err != nil {
						return err
					}
				}
				return nil
			})
		}
		require.NoError(r, workers.Wait())
	},
}
