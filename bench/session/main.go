// Command session measures conversation memory and budgets: whether recorded
// conversations survive being sent turn by turn, what restoring costs, and how
// much of each prompt repeats the one before.
package main

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/bench/internal/dataset"
	"github.com/reprise-proxy/reprise/config"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server"
)

const model = "gpt-4o-mini"

func main() {
	data := flag.String("data", "", "the folder that holds tau-airline.jsonl.gz")
	database := flag.String("db", "", "an empty session database, as in REPRISE_SESSION_DB; SQLite if empty")
	flag.Parse()
	if err := run(*data, *database); err != nil {
		fmt.Fprintln(os.Stderr, "session:", err)
		os.Exit(1)
	}
}

func run(data, database string) error {
	conversations, err := dataset.Read[conversation](data, "tau-airline")
	if err != nil {
		return fmt.Errorf("-data: %w", err)
	}
	turns := spokenTurns(conversations)
	return errors.Join(
		withServer(database, func(b *bench) error { return b.replay(conversations) }),
		withServer(database, func(b *bench) error { return errors.Join(b.restore(turns), b.prefix(turns)) }),
	)
}

type conversation struct {
	Messages []jsontext.Value `json:"messages"`
	Tools    jsontext.Value   `json:"tools"`
}

// bench is Reprise, without semantic matching, in front of a provider that
// answers at once.
type bench struct {
	url      string
	provider *fake.Provider
	// asked is the provider's last request that was not for a summary.
	asked chan *fake.Request
}

func withServer(database string, measure func(*bench) error) error {
	folder, err := os.MkdirTemp("", "reprise-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	b := &bench{provider: fake.New(), asked: make(chan *fake.Request, 1)}
	b.provider.StopRecording()
	upstream := httptest.NewServer(b.provider)
	defer upstream.Close()
	cfg, err := config.Parse(map[string]string{
		"REPRISE_UPSTREAM_URL": upstream.URL + "/v1", "REPRISE_DATA_DIR": folder,
		"REPRISE_SESSION_DB": database, "REPRISE_SIMILARITY_THRESHOLD": "off",
	})
	if err != nil {
		return err
	}
	running, err := server.New(cfg, server.Options{})
	if err != nil {
		return err
	}
	defer running.Close()
	<-running.Ready()
	clients := httptest.NewServer(running.Proxy)
	defer clients.Close()
	b.url = clients.URL
	return measure(b)
}

// post returns how long a call took. Headers are "Name: value".
func (b *bench) post(path string, body []byte, headers ...string) (time.Duration, error) {
	req, err := http.NewRequest(http.MethodPost, b.url+path, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	req.Header.Set("Authorization", "Bearer bench")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Set(name, value)
	}
	started := time.Now()
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: status %d: %s", path, resp.StatusCode, reply)
	}
	return time.Since(started), err
}

// exchange has the provider answer c with a message, never the cache. It
// returns what the provider was asked, and how long the client waited.
func (b *bench) exchange(c conversation, answer jsontext.Value, headers ...string) (asked conversation, took time.Duration, err error) {
	b.provider.Respond(func(r *fake.Request) fake.Reply {
		if bytes.Contains(r.Body, []byte("Write a summary")) {
			return fake.Reply{Text: strings.Repeat(fmt.Sprintf("It was %d bytes long. ", len(r.Body)), 40)}
		}
		b.asked <- r
		return fake.Reply{Raw: `{"id":"1","object":"chat.completion","choices":[{"index":0,"finish_reason":"stop","message":` + string(answer) + `}]}`}
	})
	body, err := json.Marshal(struct {
		Model    string           `json:"model"`
		Messages []jsontext.Value `json:"messages"`
		Tools    jsontext.Value   `json:"tools,omitzero"`
	}{model, c.Messages, c.Tools})
	if err != nil {
		return asked, 0, err
	}
	if took, err = b.post(fake.Path(fake.Chat), body, append(headers, "Cache-Control: no-cache")...); err != nil {
		return asked, 0, err
	}
	return asked, took, json.Unmarshal((<-b.asked).Body, &asked)
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }
