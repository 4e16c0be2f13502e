package server

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache"
)

// lanes names the way that it was called in the vector's model.
type lanes struct{ loading bool }

func (l *lanes) Embed(ctx context.Context, _ string) (cache.Vector, error) {
	if _, urgent := ctx.Deadline(); !urgent {
		return cache.Vector{Model: "background"}, nil
	} else if l.loading {
		return cache.Vector{}, cache.ErrBusy
	}
	return cache.Vector{Model: "every core"}, nil
}

func TestBackgroundEmbeddingTakesEveryCoreOnlyWithoutClientsAndIsNeverRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var clients traffic
		var models lanes
		lane := func() string {
			vector, err := eagerWhenIdle{&models, &clients}.Embed(t.Context(), "Open?")
			require.NoError(t, err)
			return vector.Model
		}
		require.Equal(t, "every core", lane())
		clients.note()
		require.Equal(t, "background", lane())
		time.Sleep(2 * idleAfter)
		require.Equal(t, "every core", lane())
		models.loading = true
		require.Equal(t, "background", lane())
	})
}
