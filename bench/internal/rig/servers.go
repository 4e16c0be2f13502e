package rig

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/launch"
)

// Model is the model that requests name.
const Model = "gpt-4o-mini"

// Start runs a build in front of a provider until t ends. It has the default
// settings, but for those of -set and those given.
func Start(t testing.TB, binary, providerURL string, more ...string) *launch.Server {
	server, err := launch.Start(binary, providerURL+"/v1", slices.Concat(settings, more)...)
	require.NoError(t, err)
	t.Cleanup(server.Kill)
	return server
}

// Provider runs a fake provider until t ends.
func Provider(t testing.TB, respond func(*fake.Request) fake.Reply) *httptest.Server {
	provider := fake.New()
	provider.StopRecording()
	provider.Respond(respond)
	return Serve(t, provider)
}

// Serve runs a handler until t ends.
func Serve(t testing.TB, handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

// Client keeps a connection for each of many callers.
var Client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// Post returns a request to one of a server's APIs, with a credential.
func Post(serverURL, api, key string, body io.Reader) *http.Request {
	req, err := http.NewRequest(http.MethodPost, serverURL+fake.Path(api), body)
	if err != nil {
		panic(err) // the URLs are those of running servers
	}
	req.Header.Set("Content-Type", "application/json")
	if api == fake.Anthropic {
		req.Header.Set("X-Api-Key", key)
		req.Header.Set("Anthropic-Version", "2023-06-01")
	} else {
		req.Header.Set("Authorization", "Bearer "+key)
	}
	return req
}

// Reply is a whole response.
type Reply struct {
	Code        int
	CacheStatus string
	Entry       string // the Reprise-Entry header
	Body        []byte
}

// Send makes a request and reads its response.
func Send(req *http.Request) (Reply, error) {
	resp, err := Client.Do(req)
	if err != nil {
		return Reply{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return Reply{resp.StatusCode, resp.Header.Get("Cache-Status"), resp.Header.Get("Reprise-Entry"), body}, err
}

// Metric returns a series by its name and labels, as /metrics prints them.
func Metric(t testing.TB, server *launch.Server, series string) float64 {
	resp, err := Client.Get(server.AdminURL + "/metrics")
	require.NoError(t, err)
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	_, rest, found := strings.Cut(string(page), "\n"+series+" ")
	require.True(t, found, "/metrics has no %s", series)
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	require.NoError(t, err)
	return value
}

// Usage is what a process has used so far.
type Usage struct {
	CPU            time.Duration
	Resident, Peak Megabytes
}

// UsageOf asks Linux about a running process.
func UsageOf(t testing.TB, process *os.Process) Usage {
	proc, err := procfs.NewProc(process.Pid)
	require.NoError(t, err, "the server has ended")
	stat, err := proc.Stat()
	require.NoError(t, err)
	status, err := proc.NewStatus()
	require.NoError(t, err)
	require.Positive(t, status.VmRSS, "the kernel reports no memory")
	return Usage{time.Duration(stat.CPUTime() * float64(time.Second)), Megabytes(status.VmRSS) / 1e6, Megabytes(status.VmHWM) / 1e6}
}
