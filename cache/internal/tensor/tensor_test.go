package tensor

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

const narrow, wide = 384, 1536

func randomMatrix(random *rand.Rand, rows, columns int, spread float64) (m Matrix) {
	m.Resize(rows, columns)
	for i := range m.Values {
		m.Values[i] = float32(random.NormFloat64() * spread)
	}
	return m
}

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

// checkDense compares a layer with the definition of one. The tolerance is a
// share of the largest product that rows of those lengths could have.
func checkDense(t *testing.T, tolerance float64, build func(weights Matrix, bias []float32) Dense) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, in := range []int{narrow, wide} {
		weights, bias := randomMatrix(random, 2*panelWidth, in, 1), randomMatrix(random, 1, 2*panelWidth, 1).Values
		layer := build(weights, bias)
		for rows := 4; rows <= 9; rows++ {
			src, dst := randomMatrix(random, rows, in, 1), randomMatrix(random, rows, len(bias), 1)
			// The extremes: nothing, all in one value, and the largest product.
			clear(src.Values[:2*in])
			src.Row(1)[rows] = 500 * float32(1-rows%2*2)
			copy(src.Row(2), weights.Row(rows))
			layer.Apply(dst, src, new(Scratch))
			for row := range rows {
				for out, b := range bias {
					x, w := src.Row(row), weights.Row(out)
					require.InDelta(t, dot(x, w)+float64(b), dst.Row(row)[out], tolerance*math.Sqrt(dot(x, x)*dot(w, w))+1e-6)
				}
			}
		}
	}
}

func TestTheFloatLayerMultiplies(t *testing.T) {
	checkDense(t, 1e-4, NewFloatDense)
}

func TestGELUFollowsItsDefinition(t *testing.T) {
	x := randomMatrix(rand.New(rand.NewPCG(1, 2)), 1, wide, 3).Values
	x[0], x[1], x[2] = 0, 1e6, -1e6
	got := slices.Clone(x)
	GELU(got)
	for i, v := range x {
		require.InDelta(t, float64(v)*(1+math.Erf(float64(v)/math.Sqrt2))/2, got[i], 1e-5, v)
	}
}

func TestSoftmaxFollowsItsDefinitionAtAnyLength(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for n := 1; n <= 2*panelWidth; n++ {
		scores := randomMatrix(random, n, panelWidth, float64(n%3*100+1))
		got := Matrix{slices.Clone(scores.Values), panelWidth}
		Softmax(got)
		for column := range panelWidth {
			var x []float64
			for row := range n {
				x = append(x, float64(scores.Row(row)[column]))
			}
			top, sum := slices.Max(x), 0.0
			for _, v := range x {
				sum += math.Exp(v - top)
			}
			for row, v := range x {
				require.InDelta(t, math.Exp(v-top)/sum, got.Row(row)[column], 1e-5)
			}
		}
	}
}
