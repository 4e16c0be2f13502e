// The race detector makes this arithmetic take minutes, so CI runs it without.

//go:build !race

package embed

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache/embed/internal/bert"
)

func TestFloatVectorsMatchPython(t *testing.T) {
	for _, s := range (LocalOptions{}).specs() {
		weights := realEngine(t, s.name).model.(*miniLM).weights
		encoder, err := bert.LoadFloat(weights, s.layers, s.maxTokens)
		require.NoError(t, err)
		checkVectors(t, &engine{spec: s, model: &miniLM{encoder: encoder, weights: weights}}, 1e-5)
	}
}
