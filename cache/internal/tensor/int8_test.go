//go:build amd64 || arm64

package tensor

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func forEachKernel(t *testing.T, test func(*testing.T, kernel)) {
	for _, k := range kernels {
		t.Run(k.name, func(t *testing.T) {
			if !k.supported {
				t.Skip("this processor lacks the instructions")
			}
			test(t, k)
		})
	}
}

func TestEachKernelMultiplies(t *testing.T) {
	forEachKernel(t, func(t *testing.T, k kernel) {
		checkDense(t, 4e-3, func(weights Matrix, bias []float32) Dense { return newInt8Dense(k, weights, bias) })
	})
}

// Whole numbers with a largest value of 127 in a short block are not rounded,
// so any slip in a kernel shows.
func TestEachKernelIsExactOnWholeNumbers(t *testing.T) {
	forEachKernel(t, func(t *testing.T, k kernel) {
		random := rand.New(rand.NewPCG(1, 2))
		wholeNumbers := func(rows int) (m Matrix) {
			m.Resize(rows, narrow)
			for i := range m.Values {
				m.Values[i] = float32(random.IntN(41) - 20)
			}
			for block := 0; block < len(m.Values); block += blockDepth {
				i := block + random.IntN(blockDepth)
				m.Values[i], m.Values[i^1] = 127*float32(1-2*random.IntN(2)), 0
			}
			return m
		}
		weights, src, bias := wholeNumbers(2*panelWidth), wholeNumbers(7), make([]float32, 2*panelWidth)
		dst := randomMatrix(random, src.Rows(), len(bias), 1)
		newInt8Dense(k, weights, bias).Apply(dst, src, new(Scratch))
		for row := range src.Rows() {
			for out := range bias {
				require.InDelta(t, dot(src.Row(row), weights.Row(out)), dst.Row(row)[out], 0.1)
			}
		}
	})
}

// A product is largest between a row and itself, or its negative.
func TestNoInputOverflowsAKernel(t *testing.T) {
	forEachKernel(t, func(t *testing.T, k kernel) {
		random := rand.New(rand.NewPCG(1, 2))
		for range 50 {
			weights, src := randomMatrix(random, panelWidth, blockDepth, 0), randomMatrix(random, panelWidth, blockDepth, 0)
			for row := range panelWidth {
				sign := float32(1 - row%2*2)
				for i := range 1 + random.IntN(blockDepth) {
					weights.Row(row)[i] = float32(1 - row/2%2*2*random.IntN(2))
					src.Row(row)[i] = sign * weights.Row(row)[i]
				}
			}
			dst := randomMatrix(random, panelWidth, panelWidth, 1)
			newInt8Dense(k, weights, make([]float32, panelWidth)).Apply(dst, src, new(Scratch))
			for row := range panelWidth {
				require.InEpsilon(t, dot(src.Row(row), weights.Row(row)), dst.Row(row)[row], 0.04)
			}
		}
	})
}
