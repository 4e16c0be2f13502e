package local

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache"
	. "github.com/reprise-proxy/reprise/cache/storetest" //nolint:staticcheck // the vocabulary of these tests
)

func TestIndexConforms(t *testing.T) {
	RunIndex(t, func(_ *testing.T, opts cache.IndexOptions) cache.Index { return NewIndex(opts) })
}

func randomPoints(count, dimension int) []cache.Point {
	random := rand.New(rand.NewPCG(uint64(count), uint64(dimension)))
	points := make([]cache.Point, count)
	for i := range points {
		points[i] = Point(fmt.Sprint(i), "p", RandomValues(random, dimension)...)
	}
	return points
}

func indexOf(t testing.TB, clock *Clock, points []cache.Point) *Index {
	x := NewIndex(cache.IndexOptions{Now: clock.Now})
	require.NoError(t, x.Add(t.Context(), points...))
	return x
}

func TestSimilaritiesAreAccurateInAnyDimensionAndWithADominantOne(t *testing.T) {
	for _, dimension := range []int{1, 3, 16, 64, 127, 128, 129, 384, 1536, 3072} {
		tolerance := Tolerance
		if dimension < 64 {
			tolerance = 0.01 // so few values round alike, and their errors add up
		}
		for _, dominant := range []float32{0, 2} {
			points := randomPoints(40, dimension)
			byKey := map[cache.Key][]float32{}
			for _, p := range points {
				p.Vector.Values[0] += dominant
				byKey[p.Key] = p.Vector.Values
			}
			query := points[0].Vector
			found, err := indexOf(t, new(Clock), points).Search(t.Context(), Key("p"), query, 100)
			require.NoError(t, err)
			require.Len(t, found, len(points))
			for _, n := range found {
				a, b := query.Values, byKey[n.Key]
				require.InDelta(t, Dot(a, b)/math.Sqrt(Dot(a, a)*Dot(b, b)), n.Similarity, tolerance, "dimension %d", dimension)
			}
		}
	}
}

func TestVectorsWithoutNegativeValuesAreToldApart(t *testing.T) {
	points := randomPoints(3000, 384)
	for _, p := range points {
		for i, value := range p.Vector.Values {
			p.Vector.Values[i] = max(value, -value)
		}
	}
	x := indexOf(t, new(Clock), points)
	for _, p := range points[:50] {
		require.Equal(t, []cache.Key{p.Key}, Nearest(t, x, p, 1))
	}
}

func TestTheKernelsAgreeWithPlainArithmetic(t *testing.T) {
	for blocks := 1; blocks <= 8; blocks++ {
		points := randomPoints(2, blocks*blockSize)
		a, b := points[0].Vector.Values, points[1].Vector.Values
		query, values := quantiseQuery(a), quantise(b).values
		var product, differing int32
		for i := range a {
			product += int32(query[i]) * int32(values[i])
			if a[i]*b[i] < 0 {
				differing++
			}
		}
		require.Equal(t, product, dot(query, values))
		require.Equal(t, product, plainDot(query, values))
		distances := []int32{-1, -1}
		hamming(distances, appendSigns(nil, a), appendSigns(appendSigns(nil, a), b))
		require.Equal(t, []int32{0, differing}, distances)
	}
}

func TestAVectorWithoutDirectionIsRefused(t *testing.T) {
	x := indexOf(t, new(Clock), []cache.Point{Point("a", "p", 1, 0)})
	for _, values := range [][]float32{nil, {0, 0}, {1, float32(math.NaN())}, {1, float32(math.Inf(1))}} {
		require.ErrorIs(t, x.Add(t.Context(), Point("b", "p", values...)), errNoDirection)
	}
}

func TestExpiredPointsDoNotCrowdOutALiveOne(t *testing.T) {
	live := Point("live", "p", 0, 1)
	live.Expires = Forever
	points := []cache.Point{live}
	for i := range 5000 {
		points = append(points, Point(fmt.Sprint(i), "p", 1, 0))
	}
	clock := new(Clock)
	x := indexOf(t, clock, points)
	require.Len(t, Nearest(t, x, points[1], 16), 16)
	clock.Advance(time.Hour)
	require.Equal(t, []cache.Key{live.Key}, Nearest(t, x, points[1], 16))
	require.NoError(t, x.Sweep(t.Context()))
	require.Len(t, x.points, 1)
	require.Equal(t, []cache.Key{live.Key}, Nearest(t, x, points[1], 16))
}

func TestASearchMissesNothingThatRemovalsMove(t *testing.T) {
	points := randomPoints(4*stride, 64)
	x := indexOf(t, new(Clock), points)
	doomed, kept := points[:3*stride], points[3*stride:]
	var remover sync.WaitGroup
	remover.Go(func() {
		for _, p := range doomed {
			assert.NoError(t, x.Remove(t.Context(), p.Key))
		}
	})
	for _, p := range slices.Backward(kept[len(kept)-200:]) {
		found := Nearest(t, x, p, 2)
		require.Equal(t, p.Key, found[0])
		require.NotEqual(t, p.Key, found[1])
	}
	remover.Wait()
}

func BenchmarkIndex(b *testing.B) {
	points := randomPoints(100_000, 384)
	x := indexOf(b, new(Clock), points)
	b.Run("Search", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			Nearest(b, x, points[i%len(points)], 16)
		}
	})
	b.Run("Add", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			require.NoError(b, x.Add(b.Context(), points[i%len(points)]))
		}
	})
}
