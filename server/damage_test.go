package server_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server/servertest"
)

func TestADamagedCacheFileIsSetAsideAndNamedInTheLogAndInHealth(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "cache.db"), []byte(strings.Repeat("damage", 999)), 0o600))
	s := servertest.Start(t, "DATA_DIR="+dir)
	s.Ask(fake.Chat, "Define tides").Is("miss")
	s.Ask(fake.Chat, "Define tides").Is("exact")
	require.Contains(t, s.Log(), "set aside")
	require.NoError(t, s.Health()["store"])
	require.ErrorContains(t, s.Health()["cache_file"], "cache.db.damaged")

	require.NoError(t, os.Remove(filepath.Join(dir, "cache.db.damaged")))
	require.NotContains(t, s.Health(), "cache_file")
}
