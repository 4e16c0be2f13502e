package stats

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestIntervalsMatchWilsonsFormula(t *testing.T) {
	for _, c := range []struct {
		wrong, n  int
		low, high float64
	}{{0, 0, 0, 1}, {0, 15, 0, 0.2039}, {2, 100, 0.0055, 0.0700}, {15, 15, 0.7961, 1}} {
		low, high := Interval(c.wrong, c.n)
		assert.InDeltaSlice(t, []float64{c.low, c.high}, []float64{low, high}, 1e-4, c)
	}
}
