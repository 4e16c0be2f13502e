// Package demo runs a small sample through the real pipeline, in front of the
// fake provider, and says what became of each question.
package demo

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"

	"github.com/reprise-proxy/reprise/admin"
	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/embed"
	"github.com/reprise-proxy/reprise/config"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/metrics"
	"github.com/reprise-proxy/reprise/proxy"
	"github.com/reprise-proxy/reprise/server"
)

const apiKey = "demo"

// Run plays the sample. It takes only the models' folder from the settings,
// and touches no stored data. The embedder may be nil for the local one.
func Run(ctx context.Context, out io.Writer, modelDir string, embedder *server.Embedder) (err error) {
	var answer atomic.Value
	provider := fake.New()
	provider.Respond(func(*fake.Request) fake.Reply { return fake.Reply{Text: answer.Load().(string)} })
	upstream := httptest.NewServer(provider)
	defer upstream.Close()

	dataDir, err := os.MkdirTemp("", "reprise-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dataDir)
	cfg, err := config.Parse(map[string]string{
		"REPRISE_UPSTREAM_URL": upstream.URL + "/v1", "REPRISE_DATA_DIR": dataDir, "REPRISE_MODEL_DIR": modelDir,
		"REPRISE_EMBEDDER_TIMEOUT": "10s", "REPRISE_STORE_TIMEOUT": "10s",
	})
	if err != nil {
		return err
	}
	running, err := server.New(cfg, server.Options{Embedder: embedder, Observe: func(r *proxy.Report) { describe(out, r) }})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, running.Close()) }()
	select {
	case <-running.Ready():
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := running.Health()["embedder"]; err != nil {
		fmt.Fprintf(out, "The embedder did not load, so few rewordings will hit: %v\n\n", err)
	}

	// A question in another language would start a download, and miss meanwhile.
	englishOnly := embedder == nil && !embed.OnDisk(server.LocalModels(cfg))
	asked := 0
	for _, part := range sample {
		if part.multilingual && englishOnly {
			fmt.Fprint(out, "(For other languages too, run `reprise models pull` first. It downloads 480 MB.)\n\n")
			continue
		}
		fmt.Fprintf(out, "== %s\n", part.title)
		if err := approve(ctx, running, part.faq); err != nil {
			return err
		}
		for _, step := range part.steps {
			answer.Store(step.answer)
			fmt.Fprintln(out, step.question)
			system := systemPrompt
			for _, passage := range step.passages {
				fmt.Fprintln(out, "  passage ", passage)
				system += "\n<document>" + passage + "</document>"
			}
			body := fake.Body(fake.Chat, "gpt-5.4-mini", false, system, step.question)
			req := httptest.NewRequestWithContext(ctx, http.MethodPost, fake.Path(fake.Chat), bytes.NewReader(body))
			req.Header.Set("Authorization", "Bearer "+apiKey)
			running.Proxy.ServeHTTP(httptest.NewRecorder(), req)
			asked++
		}
		fmt.Fprintln(out)
	}
	var tokens int64
	for cause, saved := range running.Metrics.Ledger.Statement().Saved {
		if cause != metrics.SavedProviderCache {
			tokens += saved.Tokens
		}
	}
	fmt.Fprintf(out, "%d questions, %d calls to the provider, %d tokens saved.\n", asked, provider.Calls(), tokens)
	return nil
}

// approve loads an FAQ as `reprise warm` does.
func approve(ctx context.Context, running *server.Server, rows []admin.FAQRow) error {
	if len(rows) == 0 {
		return nil
	}
	body, err := json.Marshal(admin.FAQRequest{APIKey: apiKey, Rows: rows})
	if err != nil {
		return err
	}
	reply := httptest.NewRecorder()
	running.AdminHandler().ServeHTTP(reply, httptest.NewRequestWithContext(ctx, http.MethodPost, "http://127.0.0.1/api/v1/faq", bytes.NewReader(body)))
	if reply.Code != http.StatusOK {
		return fmt.Errorf("load the FAQ: %s", reply.Body)
	}
	return nil
}

// A candidate below this was never in the running, and is not called refused.
const nearEnoughToMention = 0.6

func describe(out io.Writer, r *proxy.Report) {
	m := r.Match
	switch {
	case r.Outcome == cache.Exact:
		fmt.Fprintln(out, "  hit      The same request again.")
	case r.Outcome == cache.Approved:
		fmt.Fprintf(out, "  approved The FAQ answers: %q\n", m.Candidate.Text)
	case r.Outcome == cache.Semantic:
		fmt.Fprintf(out, "  hit      %q at %.2f. %s\n", m.Candidate.Question, m.Similarity, m.Reason.Advice().Explanation)
	case m.Candidate != nil && m.Similarity >= nearEnoughToMention:
		fmt.Fprintf(out, "  refused  %q at %.2f. %s\n", m.Candidate.Question, m.Similarity, m.Reason.Advice().Explanation)
	case m.Reason == cache.TextIsData:
		fmt.Fprintf(out, "  refused  %s\n", m.Reason.Advice().Explanation)
	default:
		fmt.Fprintln(out, "  miss     A new question; the provider answers it.")
	}
}
