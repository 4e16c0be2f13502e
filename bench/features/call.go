package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/launch"
)

const (
	model       = "gpt-4o-mini"
	apiKey      = "sk-bench"
	keyVariable = "BENCH_KEY"
	system      = "You help the customers of a bank."
)

type result struct {
	took   time.Duration
	output []byte
	status string // a reply's Cache-Status
}

// send times a request. Headers are "Name: value".
func send(method, url string, body []byte, headers ...string) (result, error) {
	req, err := http.NewRequest(method, url, bytes.NewReader(body))
	if err != nil {
		return result{}, err
	}
	req.Header.Set("Authorization", "Bearer "+apiKey)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Set(name, value)
	}
	started := time.Now()
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return result{}, err
	}
	defer resp.Body.Close()
	output, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: status %d: %s", req.URL.Path, resp.StatusCode, output)
	}
	return result{time.Since(started), output, resp.Header.Get("Cache-Status")}, err
}

func chatBody(system, question string) []byte {
	return fake.Body(fake.Chat, model, false, system, question)
}

func chat(server *launch.Server, body []byte, headers ...string) (result, error) {
	return send(http.MethodPost, server.URL+fake.Path(fake.Chat), body, headers...)
}

// command times a command. The server is nil if it needs none.
func (b *bench) command(server *launch.Server, args ...string) (result, error) {
	cmd := exec.Command(b.binary, append(args, "--json")...)
	cmd.Env = append(launch.Environ(), keyVariable+"="+apiKey, "REPRISE_UPSTREAM_URL="+b.upstream, "REPRISE_DATA_DIR="+b.path("data"))
	if server != nil {
		cmd.Env = append(cmd.Env, "REPRISE_ADMIN_LISTEN="+strings.TrimPrefix(server.AdminURL, "http://"))
	}
	var problems bytes.Buffer
	cmd.Stderr = &problems
	started := time.Now()
	output, err := cmd.Output()
	if err != nil {
		return result{}, fmt.Errorf("%s: %w: %s", args[0], err, &problems)
	}
	return result{took: time.Since(started), output: output}, nil
}
