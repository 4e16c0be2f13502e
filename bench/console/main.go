// Command console times the calls behind each console page on a full cache,
// and fails if one takes longer than a page may.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/internal/app"
	"github.com/reprise-proxy/reprise/internal/config"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/proxy"
)

const (
	limit  = 200 * time.Millisecond
	runs   = 21
	model  = "gpt-4o-mini"
	apiKey = "sk-bench"
)

func main() {
	entries := flag.Int("entries", 100_000, "how many entries to store, all in one partition")
	flag.Parse()
	if err := run(*entries); err != nil {
		fmt.Fprintln(os.Stderr, "console:", err)
		os.Exit(1)
	}
}

// wordEmbedder stands in for the model, whose time does not depend on the
// number of entries.
type wordEmbedder struct{}

func (wordEmbedder) Embed(_ context.Context, text string) (cache.Vector, error) {
	return cache.Vector{Model: "words", Values: fake.Vector(text, 384)}, nil
}

func run(entries int) error {
	dir, err := os.MkdirTemp("", "reprise-console")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	provider := httptest.NewServer(fake.New())
	defer provider.Close()
	cfg, err := config.Parse(map[string]string{
		"REPRISE_DATA_DIR": dir, "REPRISE_UPSTREAM_URL": provider.URL + "/v1", "REPRISE_AUDIT_EVERY": "2", "REPRISE_MAX_SIZE": "8GB",
		"REPRISE_STORE_TIMEOUT": "20s", "REPRISE_EMBEDDER_TIMEOUT": "20s",
	})
	if err != nil {
		return err
	}
	server, err := app.New(cfg, app.Options{Embedder: &app.Embedder{Embedder: wordEmbedder{}, Models: []string{"words"}}})
	if err != nil {
		return err
	}
	defer server.Close()
	<-server.Ready()
	oldest, err := fill(server, entries)
	if err != nil {
		return err
	}
	// Traffic fills the buffers of decisions and reviews.
	for i := range cfg.RecentDecisions {
		req := httptest.NewRequest(http.MethodPost, fake.Path(fake.Chat), strings.NewReader(request(strings.ToLower(question(entries-1-i)))))
		req.Header.Set("Authorization", "Bearer "+apiKey)
		server.Proxy.ServeHTTP(httptest.NewRecorder(), req)
	}
	console := httptest.NewServer(server.AdminHandler())
	defer console.Close()
	return timePages(console.URL, oldest)
}

func question(i int) string {
	return fmt.Sprintf("How do I change the %s of order %d?", []string{"address", "size", "colour", "date"}[i%4], i)
}

func request(question string) string {
	return string(fake.Body(fake.Chat, model, false, "You help the customers of a shop.", question))
}

func fill(server *app.App, count int) (oldest cache.Key, err error) {
	sample, err := server.Proxy.Inspect(proxy.Sample{Path: fake.Path(fake.Chat), Header: http.Header{}, Body: []byte(request("?")), APIKey: apiKey})
	if err != nil {
		return oldest, err
	}
	fmt.Fprintf(os.Stderr, "storing %d entries\n", count)
	entries := make([]*cache.Entry, count)
	for i := range entries {
		q, err := sample.Asking(question(i))
		if err != nil {
			return oldest, err
		}
		text := strings.Repeat("Open your orders, choose the one to change, and save. ", 8) + strconv.Itoa(i)
		entries[i] = server.Cache.NewEntry(q, &llm.Answer{Text: text, Body: q.Request.Format.TextAnswer(model, text, llm.Usage{})}, 0)
	}
	sample.Vouch(context.Background())
	return entries[0].Key, server.Cache.Put(context.Background(), entries, nil)
}

func timePages(base string, oldest cache.Key) error {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer out.Flush()
	fmt.Fprintln(out, "page\tmedian\tslowest\tbytes")
	var slow []string
	for _, page := range []struct{ name, path, body string }{
		{"overview", "/stats?window=24h", ""},
		{"decisions", "/decisions", ""},
		{"misses", "/diagnosis", ""},
		{"review", "/reviews", ""},
		{"entries", "/entries/search", `{}`},
		{"search, common word", "/entries/search", `{"text":"colour"}`},
		{"search, absent word (one step)", "/entries/search", `{"text":"walrus"}`},
		{"filter, absent tag", "/entries/search", `{"tag":"walrus"}`},
		{"oldest entry", "/entries/" + oldest.String(), ""},
		{"playground", "/lookup", fmt.Sprintf(`{"api_key":%q,"body":%q}`, apiKey, request("Can I still change the size?"))},
	} {
		var times []time.Duration
		var size int64
		for range runs {
			start := time.Now()
			var err error
			if size, err = fetch(base+"/api/v1"+page.path, page.body); err != nil {
				return fmt.Errorf("%s: %w", page.name, err)
			}
			times = append(times, time.Since(start).Round(100*time.Microsecond))
		}
		slices.Sort(times)
		fmt.Fprintf(out, "%s\t%s\t%s\t%d\n", page.name, times[runs/2], times[runs-1], size)
		if times[runs/2] > limit {
			slow = append(slow, page.name)
		}
	}
	if slow != nil {
		return fmt.Errorf("slower than %s: %s", limit, strings.Join(slow, "; "))
	}
	return nil
}

func fetch(url, body string) (size int64, err error) {
	var resp *http.Response
	if body == "" {
		resp, err = http.Get(url)
	} else {
		resp, err = http.Post(url, "application/json", strings.NewReader(body))
	}
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("status %d", resp.StatusCode)
	}
	return io.Copy(io.Discard, resp.Body)
}
