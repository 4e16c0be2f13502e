package main

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/launch"
)

const (
	megabyte    = 1e6
	memoryLimit = 1000 // megabytes
)

// start runs the binary until the scenario ends.
func start(t *testing.T, providerURL string, settings ...string) *launch.Server {
	server, err := launch.Start(*binary, providerURL+"/v1", settings...)
	require.NoError(t, err)
	t.Cleanup(server.Kill)
	return server
}

// startEnglish is start with the embedded stores and the English model.
func startEnglish(t *testing.T, providerURL string) *launch.Server {
	server := start(t, providerURL, "REPRISE_EMBEDDER=local-english")
	require.Equal(t, 1.0, scrape(t, server).value(`reprise_dependency_up{dependency="embedder"}`), "the English model did not load")
	return server
}

// samples is one reading of /metrics.
type samples struct {
	t    *testing.T
	text string
}

func scrape(t *testing.T, server *launch.Server) samples {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.AdminURL+"/metrics", nil)
	require.NoError(t, err)
	_, body, err := fetch(&http.Client{Timeout: 30 * time.Second}, req)
	require.NoError(t, err)
	return samples{t, string(body)}
}

// value returns a series by its name and labels, as /metrics prints them.
func (s samples) value(series string) float64 {
	_, rest, found := strings.Cut(s.text, "\n"+series+" ")
	require.True(s.t, found, "/metrics has no %s", series)
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	require.NoError(s.t, err)
	return value
}

func (s samples) megabytes(series string) float64 { return s.value(series) / megabyte }

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMegabytes asks the kernel, since scrapes would miss a short peak.
func peakMegabytes(t *testing.T, server *launch.Server) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.Process.Pid))
	if err != nil {
		t.Fatal("the server has ended:", err)
	}
	match := highWaterMark.FindSubmatch(status)
	require.NotNil(t, match, "the kernel reports no peak memory")
	kibibytes, err := strconv.ParseFloat(string(match[1]), 64)
	require.NoError(t, err)
	return kibibytes * 1024 / megabyte
}
