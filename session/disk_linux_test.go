package session

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/testenv"
)

func TestEraseAndPurgeFreeRoomOnAFullDisk(t *testing.T) {
	t.Parallel()
	disk := testenv.SmallDisk(t, 12<<20)
	r := newRig(t, Options{URL: "sqlite:" + filepath.Join(disk, "sessions.db")})
	ann, bob, long := r.as("t", "ann", "s"), r.as("t", "bob", "s"), strings.Repeat("of ann ", 50_000)
	bob.saveAll("bob's")
	ann.saveAll(long)
	// The store itself takes the last of the room, with its logs half full.
	for i, err := 0, error(nil); err == nil; i++ {
		_, err = bob.hit(fmt.Sprint(i, strings.Repeat("x", 100_000)), "answer")
	}
	testenv.FillDisk(t, disk)

	erased, err := r.Erase(t.Context(), ann.ref.Owner)
	assert.Equal(t, []any{Counts{1, 1}, nil}, []any{erased, err})
	assert.NotContains(t, readFolder(t, disk), "of ann")
	assert.Greater(t, testenv.FillDisk(t, disk), len(long))

	purged, err := r.Purge(t.Context(), Owner{})
	require.NoError(t, err)
	assert.Greater(t, testenv.FillDisk(t, disk), purged*90_000)
	assert.Len(t, bob.stored(), 5)
	require.NoError(t, r.Close())
	assert.NoError(t, Check(t.Context(), r.options.URL))
}

func TestEraseWorksAfterAStartOnAFullDisk(t *testing.T) {
	t.Parallel()
	disk := testenv.SmallDisk(t, 12<<20)
	r := newRig(t, Options{URL: "sqlite:" + filepath.Join(disk, "sessions.db")})
	r.as("t", "bob", "s").saveAll("bob's")
	r.as("t", "ann", "s").saveAll(strings.Repeat("of ann ", 50_000))
	require.NoError(t, r.Close())
	testenv.FillDisk(t, disk)

	r = r.open(r.options)
	require.NoError(t, r.Health(t.Context()))
	testenv.FillDisk(t, disk)
	erased, err := r.Erase(t.Context(), Owner{Tenant: "t", User: "ann"})
	assert.Equal(t, []any{Counts{1, 1}, nil}, []any{erased, err})
	assert.NotContains(t, readFolder(t, disk), "of ann")

	bob := r.as("t", "bob", "s")
	bob.turn(a1, u1)
	assert.Len(t, bob.stored(), 7)
	assert.FileExists(t, filepath.Join(disk, "sessions.db-wal"), "the log is back")
}
