package e2e

import (
	"bufio"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/internal/testenv"
)

// job is one call for a client to make.
type job struct {
	URL     string            `json:"url"` // without /v1
	API     string            `json:"api"`
	Stream  bool              `json:"stream"`
	Azure   bool              `json:"azure"`
	Key     string            `json:"key"`
	Headers map[string]string `json:"headers"`
	Params  jsontext.Value    `json:"params"`

	// eventsOnly has Go read a Responses stream without an accumulator.
	eventsOnly bool
}

// result is what the client made of the reply.
type result struct {
	Final  jsontext.Value `json:"final"`
	Deltas string         `json:"deltas"` // Responses only, whose final object does not come from them
	Status string         `json:"status"` // Cache-Status
	Error  string         `json:"error"`
}

func (r result) get(path string) gjson.Result { return gjson.GetBytes(r.Final, path) }

// driver runs a job in one language.
type driver func(job) (result, error)

func (d driver) call(t *testing.T, j job) result {
	t.Helper()
	j.Key = cmp.Or(j.Key, "test-key")
	r, err := d(j)
	require.NoError(t, err)
	if r.Error != "" {
		t.Fatal(r.Error)
	}
	return r
}

// expect is call, for a reply whose Cache-Status must hold the given text.
func (d driver) expect(t *testing.T, status string, j job) result {
	t.Helper()
	r := d.call(t, j)
	require.Contains(t, r.Status, status)
	return r
}

const (
	hit  = "; hit"
	miss = "; fwd=miss"
)

var drivers = map[string]func(*testing.T) driver{
	"go":     func(*testing.T) driver { return callGo },
	"python": func(t *testing.T) driver { return python(t, "sdks.py") },
	"node":   node,
}

// eachSDK runs a test with the SDKs of the given languages, or of all three.
func eachSDK(t *testing.T, test func(*testing.T, driver), languages ...string) {
	if languages == nil {
		languages = []string{"go", "python", "node"}
	}
	for _, language := range languages {
		t.Run(language, func(t *testing.T) { test(t, drivers[language](t)) })
	}
}

func python(t *testing.T, file string) driver {
	return startScript(t, testenv.Variable(t, "TEST_PYTHON"), filepath.Join("python", file))
}

func node(t *testing.T) driver {
	if _, err := os.Stat(filepath.Join("node", "node_modules")); err != nil {
		testenv.Missing(t, "e2e/node/node_modules")
	}
	return startScript(t, testenv.Program(t, "node"), filepath.Join("node", "sdks.js"))
}

// script is a running program that answers a line of JSON with another.
type script struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

// scripts outlive a test, because importing an SDK takes seconds.
var scripts = map[string]*script{}

func startScript(t *testing.T, interpreter, file string) driver {
	if scripts[file] == nil {
		cmd := exec.Command(interpreter, file)
		cmd.Stderr = os.Stderr
		// The developer's own keys, endpoints and tracing stay out of it.
		cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
			vendor, _, _ := strings.Cut(variable, "_")
			return slices.Contains([]string{"OPENAI", "AZURE", "ANTHROPIC", "LANGCHAIN", "LANGSMITH", "OTEL"}, vendor)
		})
		in, err := cmd.StdinPipe()
		require.NoError(t, err)
		out, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		scripts[file] = &script{cmd, in, bufio.NewReader(out)}
	}
	return scripts[file].run
}

func (s *script) run(j job) (r result, err error) {
	if err := json.MarshalEncode(jsontext.NewEncoder(s.in), j); err != nil {
		return r, err
	}
	line, err := s.out.ReadBytes('\n')
	if err != nil {
		return r, err
	}
	err = json.Unmarshal(line, &r)
	return r, err
}

func stopScripts() {
	for _, s := range scripts {
		s.in.Close()
		_ = s.cmd.Wait() // a crash has already failed a test
	}
}
