package match_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache/match"
)

func TestParamsReadWhatTheyWrite(t *testing.T) {
	for _, p := range []match.Params{{}, defaults, defaults.Stricter(2), match.ParamsFor("remote"), match.Threshold(0.92)} {
		var read match.Params
		require.NoError(t, read.UnmarshalText([]byte(p.String())))
		assert.Equal(t, p, read)
	}
	var p match.Params
	require.NoError(t, p.UnmarshalText([]byte(" Cut = 0.7 , ")))
	assert.Equal(t, match.Params{Cut: 0.7, Lone: 0.7}, p)
}

func TestBadParamsNameTheCauseAndChangeNothing(t *testing.T) {
	for text, want := range map[string]string{
		"t=0.1,s0=0.7,cut=0.61,strict=0.87,floor=0.6": "run reprise calibrate again",
		"strict=0.9":            "run reprise calibrate again",
		"floor=0.9":             "add a cut",
		"cutoff=0.5":            "want cut, lone, floor or threshold",
		"cut=NaN":               "from 0 to 1",
		"cut=1.5":               "from 0 to 1",
		"threshold=0.9,cut=0.5": "stands alone",
	} {
		p := defaults
		assert.ErrorContains(t, p.UnmarshalText([]byte(text)), want)
		assert.Equal(t, defaults, p)
	}
}
