package match_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache/match"
)

func TestParamsSurviveTheirText(t *testing.T) {
	all := append(match.Grid(english, []float64{0.7, 0.8, 0.9}), match.Threshold(0.92), match.ParamsFor("unknown"), english.Stricter(1), match.Params{})
	for _, p := range all {
		text, err := p.MarshalText()
		require.NoError(t, err)
		var read match.Params
		require.NoError(t, read.UnmarshalText(text))
		assert.Equal(t, p, read)
	}
}

func TestParamsTextForgivesSpacesAndCase(t *testing.T) {
	var p match.Params
	require.NoError(t, p.UnmarshalText([]byte(" T=0.07, s0 = 0.78,cut=0.6,strict=0.9,floor=0.5,")))
	assert.Equal(t, match.Params{T: 0.07, S0: 0.78, Cut: 0.6, Strict: 0.9, Floor: 0.5}, p)
}

func TestParamsTextWithoutAFloorGetsOne(t *testing.T) {
	var p match.Params
	require.NoError(t, p.UnmarshalText([]byte("strict=0.9")))
	assert.InDelta(t, 0.7, p.Floor, 1e-9)
}

func TestBadParamsTextNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"cutt=0.6": "cutt", "cut": "number", "cut=60": "from 0 to 1", "strict=NaN": "from 0 to 1",
		"t=0.07": "go together", "threshold=0.9,strict=0.9": "stands alone",
	} {
		p := english
		assert.ErrorContains(t, p.UnmarshalText([]byte(text)), want)
		assert.Equal(t, english, p)
	}
}

func TestAtLeastOnlyTightens(t *testing.T) {
	assert.Equal(t, english, english.AtLeast(0.1))
	assert.Equal(t, english, english.AtLeast(math.NaN()))
	assert.Equal(t, match.Threshold(0.95), match.Threshold(0.9).AtLeast(0.95))
}

func TestGridFollowsTheEmbeddersScale(t *testing.T) {
	for _, typical := range []float64{0.4, 0.8, 0.97} {
		grid := match.Grid(english, []float64{typical - 0.02, math.NaN(), typical, typical + 0.02})
		assert.Greater(t, len(grid), 24)
		assert.Contains(t, grid, english)
		assert.Greater(t, grid[0].Strict, typical+0.02)
		assert.Less(t, grid[len(grid)-2].S0, typical)
	}
	assert.Equal(t, []match.Params{english}, match.Grid(english, nil))
}
