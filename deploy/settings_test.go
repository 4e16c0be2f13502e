// Package deploy_test holds the deployment files to the server that they run.
package deploy_test

import (
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/config"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestFilesNameOnlySettingsThatExist(t *testing.T) {
	for _, path := range []string{
		"Dockerfile", "compose.yaml", "kubernetes/deployment.yaml", "kubernetes/kustomization.yaml",
		"systemd/reprise.service", "prometheus/alerts.yml", "grafana/dashboards/reprise.json", "../docs/deployment.md",
	} {
		names := regexp.MustCompile(`REPRISE_\w+`).FindAllString(read(t, path), -1)
		require.NotEmpty(t, names, path)
		variables := map[string]string{}
		for _, name := range names {
			variables[name] = ""
		}
		variables["REPRISE_DATA_DIR"] = t.TempDir()
		_, err := config.Parse(variables)
		assert.NoError(t, err, path)
	}
}

func TestNoManagerKillsTheServerBeforeItsStreamsMayFinish(t *testing.T) {
	defaults, err := config.Parse(map[string]string{"REPRISE_DATA_DIR": t.TempDir()})
	require.NoError(t, err)
	seconds := func(path, key string) time.Duration {
		match := regexp.MustCompile(key + `(\d+)`).FindStringSubmatch(read(t, path))
		require.NotNil(t, match, "%s has no %s", path, key)
		d, err := time.ParseDuration(match[1] + "s")
		require.NoError(t, err)
		return d
	}
	const pod = "kubernetes/deployment.yaml"
	assert.Greater(t, seconds("compose.yaml", "stop_grace_period: "), defaults.ShutdownTimeout)
	assert.Greater(t, seconds("systemd/reprise.service", "TimeoutStopSec="), defaults.ShutdownTimeout)
	assert.Greater(t, seconds(pod, "terminationGracePeriodSeconds: "), seconds(pod, " seconds: ")+defaults.ShutdownTimeout)
}
