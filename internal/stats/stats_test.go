package stats

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestUpperBoundMatchesKnownValues(t *testing.T) {
	assert.InDelta(t, 1-math.Pow(0.05, 0.01), UpperBound(0, 100), 1e-9)
	assert.InDelta(t, math.Pow(0.95, 0.1), UpperBound(9, 10), 1e-9)
	assert.InDelta(t, 0.3942, UpperBound(1, 10), 1e-4)
	assert.InDelta(t, 0.1023, UpperBound(5, 100), 1e-4)
	assert.InDelta(t, 0.0201645, UpperBound(20_000, 1_000_000), 1e-4)
}

func TestNoEvidenceBoundsNothing(t *testing.T) {
	assert.Equal(t, 1.0, UpperBound(0, 0))
	assert.Equal(t, 1.0, UpperBound(7, 7))
}

func TestBoundRisesWithErrorsAndFallsWithTrials(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		n := 2 + random.IntN(5000)
		wrong := random.IntN(n - 1)
		bound := UpperBound(wrong, n)
		assert.Greater(t, bound, float64(wrong)/float64(n))
		assert.Greater(t, UpperBound(wrong+1, n), bound)
		assert.Less(t, UpperBound(wrong, n+1), bound)
	}
}

func TestNeededIsTheFirstCountThatMeetsTheBound(t *testing.T) {
	for _, maxWrong := range []float64{0.001, 0.01, 0.02, 0.1, 0.5} {
		n := Needed(maxWrong)
		assert.LessOrEqual(t, UpperBound(0, n), maxWrong)
		assert.Greater(t, UpperBound(0, n-1), maxWrong)
	}
}
