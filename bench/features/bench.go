package main

import (
	"bytes"
	"encoding/json/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/launch"
)

const (
	model       = "gpt-4o-mini"
	apiKey      = "sk-bench"
	keyVariable = "BENCH_KEY"
	system      = "You help the customers of a bank."
)

// api is one of the chat APIs, by its name in the tables and in package fake.
type api struct{ name, id string }

var apis = []api{{"Chat", fake.Chat}, {"Responses", fake.Responses}, {"Messages", fake.Anthropic}}

// bench is what one part works with.
type bench struct {
	corpus
	t        *testing.T
	scratch  string
	provider *fake.Provider
	upstream string
	// url and adminURL are those of the server that was started last.
	url, adminURL string
	// received is used again, so that a reply's time is not that of making room for it.
	received bytes.Buffer
	// lookups counts the playground's questions, so that each is a new one.
	lookups int
}

func newBench(t *testing.T, c corpus) *bench {
	provider := fake.New()
	provider.StopRecording()
	upstream := httptest.NewServer(provider)
	t.Cleanup(upstream.Close)
	return &bench{corpus: c, t: t, scratch: t.TempDir(), provider: provider, upstream: upstream.URL + "/v1"}
}

func (b *bench) path(name string) string { return filepath.Join(b.scratch, name) }

// save writes a scratch file, and returns its path.
func (b *bench) save(name string, content []byte) string {
	require.NoError(b.t, os.WriteFile(b.path(name), content, 0o600))
	return b.path(name)
}

func (b *bench) encode(value any) []byte {
	text, err := json.Marshal(value)
	require.NoError(b.t, err)
	return text
}

// start lifts the deadlines, so that a slow call shows as its time and not as a miss.
func (b *bench) start(settings ...string) (stop func()) {
	server, err := launch.Start(*binary, b.upstream, append(settings, "REPRISE_STORE_TIMEOUT=20s", "REPRISE_EMBEDDER_TIMEOUT=20s")...)
	require.NoError(b.t, err)
	b.url, b.adminURL = server.URL, server.AdminURL
	return server.Stop
}

type result struct {
	took   time.Duration
	output []byte
	header http.Header
}

// send times a request. Headers are "Name: value".
func (b *bench) send(method, url string, body []byte, headers ...string) result {
	req, err := http.NewRequest(method, url, bytes.NewReader(body))
	require.NoError(b.t, err)
	req.Header.Set("Authorization", "Bearer "+apiKey)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Set(name, value)
	}
	b.received.Reset()
	started := time.Now()
	resp, err := http.DefaultClient.Do(req)
	require.NoError(b.t, err)
	defer resp.Body.Close()
	_, err = b.received.ReadFrom(resp.Body)
	took, output := time.Since(started), bytes.Clone(b.received.Bytes())
	require.NoError(b.t, err)
	require.Equal(b.t, http.StatusOK, resp.StatusCode, "%s: %s", req.URL.Path, output)
	return result{took, output, resp.Header}
}

// post times a request to one of package fake's APIs.
func (b *bench) post(api string, body []byte, headers ...string) result {
	if api == fake.Anthropic {
		headers = append(headers, "Anthropic-Version: 2023-06-01")
	}
	return b.send(http.MethodPost, b.url+fake.Path(api), body, headers...)
}

// command times a command, which finds the server if one was started.
func (b *bench) command(args ...string) result {
	cmd := exec.Command(*binary, append(args, "--json")...)
	cmd.Env = append(launch.Environ(), keyVariable+"="+apiKey, "REPRISE_UPSTREAM_URL="+b.upstream,
		"REPRISE_DATA_DIR="+b.path("data"), "REPRISE_ADMIN_LISTEN="+strings.TrimPrefix(b.adminURL, "http://"))
	var problems bytes.Buffer
	cmd.Stderr = &problems
	started := time.Now()
	output, err := cmd.Output()
	took := time.Since(started)
	require.NoError(b.t, err, "%s: %s", args[0], &problems)
	return result{took: took, output: output}
}
