package session

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/seal"
)

func TestMoveMergesASessionThatWentOnUnderTheNewKey(t *testing.T) {
	key, err := seal.ParseKey(strings.Repeat("ab", 32))
	require.NoError(t, err)
	onAll(t, func(t *testing.T, keyless rig) {
		r := keyless.replica(func(o *Options) { o.Key = key })
		for _, id := range []string{"new-only", "resent", "old"} {
			r.as("old", "ann", id).turn(a1, system("old"), u1)
			r.as("old", "ann", id).fitted(1, a2, u2)
		}
		r.pass(time.Minute)
		newOnly, resent := r.as("new", "ann", "new-only"), r.as("new", "ann", "resent")
		turn := newOnly.begin("key", system("new"), u3)
		assert.Zero(t, turn.Restored)
		resent.turn(a3, u1, a1, u2, a2, u3)

		var moved Counts
		done := make(chan error)
		go func() {
			var err error
			moved, err = r.Move(t.Context(), "old", "new")
			done <- err
		}()
		require.NoError(t, turn.Commit(t.Context(), r.answer(a3)), "the move waits for a running turn")
		require.NoError(t, <-done)
		assert.Equal(t, Counts{Sessions: 3}, moved)

		assert.Equal(t, []string{"new", "new", "new"}, r.query("SELECT tenant FROM chat_sessions"))
		assert.JSONEq(t, `{"said":`+a3+`}`, string(newOnly.begin("key", u3).Replay))
		assert.Equal(t, []string{system("new"), u1, a1, u2, a2, u3, a3, u1}, newOnly.turn(a1, u1))
		assert.Equal(t, []string{system("old"), u1, a1, u2, a2, u3, a3, u1}, resent.turn(a1, u1))
	})
}
