// Package e2e drives the built binary with the official SDKs, agent frameworks
// and coding agents. .ci/clients installs those, and docs/development.md says how to run it.
package e2e

import (
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/launch"
)

var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "reprise-e2e-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	defer stopScripts()
	m.Run()
}

var binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("TEST_BINARY"); path != "" {
		return path, nil
	}
	path := filepath.Join(scratch, "reprise.exe") // Windows needs the suffix
	build := exec.Command("go", "build", "-o", path, "../cmd/reprise")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build: %w: %s", err, output)
	}
	return path, nil
})

// startReprise returns the client URL of a new server in front of upstream.
func startReprise(t *testing.T, upstream string, settings ...string) string {
	t.Helper()
	path, err := binary()
	require.NoError(t, err)
	server, err := launch.Start(path, upstream, append(settings, "REPRISE_SIMILARITY_THRESHOLD=off", "REPRISE_STORE_TIMEOUT=5s")...)
	require.NoError(t, err)
	t.Cleanup(func() {
		if log, err := os.ReadFile(server.LogFile); err == nil && t.Failed() {
			t.Logf("Reprise's log:\n%s", log)
		}
		server.Stop()
	})
	return server.URL
}

// startProvider returns a fake provider and its URL, without /v1.
func startProvider(t *testing.T) (*fake.Provider, string) {
	provider := fake.New()
	server := httptest.NewServer(provider)
	t.Cleanup(server.Close)
	return provider, server.URL
}

// start returns a fake provider and the URL of a Reprise in front of it.
func start(t *testing.T) (*fake.Provider, string) {
	t.Helper()
	provider, upstream := startProvider(t)
	return provider, startReprise(t, upstream+"/v1")
}
