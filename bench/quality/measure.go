package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/launch"
	"github.com/reprise-proxy/reprise/internal/progress"
)

// driver plays scenarios against one server, and is its provider.
type driver struct {
	url       string
	scenarios atomic.Int64
	// answers holds, by credential, what the provider is to say next.
	answers sync.Map
}

func (d *driver) provider() *httptest.Server {
	provider := fake.New()
	provider.StopRecording()
	provider.Respond(func(r *fake.Request) fake.Reply {
		answer, _ := d.answers.Load(r.Header.Get("Authorization"))
		text, _ := answer.(string)
		return fake.Reply{Text: text}
	})
	return httptest.NewServer(provider)
}

// measure runs every row with one setting.
func measure(o options, setting string, rows []*row) (err error) {
	for _, r := range rows {
		label := r.name + " at " + setting
		if r.results[setting], err = playOnNewServer(o, setting, label, r.scenarios); err != nil {
			return fmt.Errorf("%s: %w", label, err)
		}
	}
	return nil
}

// playOnNewServer keeps a row from depending on those before it, through the
// server's count of hits towards the next audit.
func playOnNewServer(o options, setting, label string, scenarios []scenario) (tally, error) {
	d := new(driver)
	upstream := d.provider()
	defer upstream.Close()
	server, err := launch.Start(o.binary, upstream.URL+"/v1", append(o.extra, "REPRISE_SIMILARITY_THRESHOLD="+setting)...)
	if err != nil {
		return tally{}, err
	}
	defer server.Stop()
	d.url = server.URL
	return d.playAll(label, scenarios, o.parallel)
}

func (d *driver) playAll(label string, scenarios []scenario, parallel int) (tally, error) {
	steps := 0
	for _, s := range scenarios {
		steps += len(s.steps)
	}
	line := progress.Start(os.Stderr, label, steps)
	defer line.End()

	var mu sync.Mutex
	var total tally
	group, ctx := errgroup.WithContext(context.Background())
	group.SetLimit(parallel)
	for _, s := range scenarios {
		group.Go(func() error {
			return d.play(ctx, s, func(st step, o outcome) {
				mu.Lock()
				defer mu.Unlock()
				total.count(st, o)
				line.Step()
			})
		})
	}
	err := group.Wait()
	return total, err
}

// outcome is what became of a step.
type outcome struct {
	status string // Cache-Status
	// from is the step whose answer was served, on a semantic hit.
	from *step
}

// play gives the scenario a namespace and a key of its own. The key matters
// because an audit that finds a wrong hit tightens its whole tenant.
func (d *driver) play(ctx context.Context, s scenario, record func(step, outcome)) error {
	name := fmt.Sprint("scenario-", d.scenarios.Add(1))
	answered := map[string]*step{}
	for _, st := range s.steps {
		answer, status, err := d.ask(ctx, name, s.system, st)
		if err != nil {
			return err
		}
		o := outcome{status: status}
		if !strings.Contains(status, "; hit") {
			if st.cacheControl != "no-store" {
				answered[answer] = &st
			}
		} else if o.from = answered[answer]; o.from == nil {
			return fmt.Errorf("%q was served an answer that its scenario never stored: %q", st.text, answer)
		} else if !strings.Contains(status, "detail=semantic") {
			continue // a repeat says nothing about matching
		}
		record(st, o)
	}
	return nil
}

func (d *driver) ask(ctx context.Context, name, system string, st step) (answer, status string, err error) {
	body := fake.Body(fake.Chat, "gpt-4o-mini", false, system, st.text)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, d.url+fake.Path(fake.Chat), bytes.NewReader(body))
	if err != nil {
		return "", "", err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Authorization", "Bearer "+name)
	req.Header.Set("Reprise-Namespace", name)
	if st.cacheControl != "" {
		req.Header.Set("Cache-Control", st.cacheControl)
	}
	d.answers.Store(req.Header.Get("Authorization"), st.answer)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", "", err
	}
	defer resp.Body.Close()
	if body, err = io.ReadAll(resp.Body); err != nil {
		return "", "", err
	}
	answer, err = fake.ReadText(fake.Chat, body)
	return answer, resp.Header.Get("Cache-Status"), err
}
