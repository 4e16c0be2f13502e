// Command features times each feature of the built binary at a small, a usual
// and a tenfold size, and fails if a time grows much faster than its size.
package main

import (
	"errors"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/launch"
)

type bench struct {
	binary, qdrant, sessions string
	entries                  int

	scratch  string
	provider *fake.Provider
	upstream string
	corpus   corpus
	report   report
}

func main() {
	var b bench
	flag.StringVar(&b.binary, "binary", "bin/reprise", "the program to measure")
	flag.StringVar(&b.qdrant, "qdrant", "", "a Qdrant server to measure too, as in REPRISE_QDRANT_URL; an empty collection stays behind")
	flag.StringVar(&b.sessions, "sessions", "", "a session database to measure too, as in REPRISE_SESSION_DB")
	flag.IntVar(&b.entries, "entries", leastEntries, "the usual number of entries in a store")
	data := flag.String("data", "", "the folder that holds qqp.jsonl.gz and support-en.jsonl.gz")
	only := flag.String("only", "", "a regular expression for the parts to run: embedded, redis, qdrant, sqlite, sessions, planning, calibrate, replay")
	flag.Parse()
	if err := b.run(*data, *only); err != nil {
		fmt.Fprintln(os.Stderr, "features:", err)
		os.Exit(1)
	}
}

type part struct {
	name    string
	measure func() error
}

func (b *bench) parts() []part {
	parts := []part{
		{"embedded", func() error { return b.timeStore("embedded") }},
		{"redis", func() error { return b.timeRedis("Redis") }},
	}
	if b.qdrant != "" {
		parts = append(parts, part{"qdrant", func() error {
			return b.timeRedis("Redis, Qdrant", "REPRISE_QDRANT_URL="+b.qdrant, "REPRISE_QDRANT_COLLECTION=bench-features")
		}})
	}
	parts = append(parts, part{"sqlite", func() error { return b.timeSessions("sqlite:" + b.path("sessions.db")) }})
	if b.sessions != "" {
		parts = append(parts, part{"sessions", func() error { return b.timeSessions(b.sessions) }})
	}
	return append(parts,
		part{"planning", b.timePlanning},
		part{"calibrate", func() error { return b.timeEvaluation("calibrate", "--plot="+b.path("plot.html")) }},
		part{"replay", func() error { return b.timeEvaluation("replay") }})
}

func (b *bench) run(data, only string) error {
	chosen, err := regexp.Compile(only)
	if err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	if b.corpus, err = readCorpus(data); err != nil {
		return fmt.Errorf("-data: %w", err)
	}
	if most := len(b.corpus.pairs) / 10; b.entries < leastEntries || b.entries > most {
		return fmt.Errorf("-entries: want %d to %d", leastEntries, most)
	}
	if b.scratch, err = os.MkdirTemp("", "reprise-features-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	b.provider = fake.New()
	b.provider.StopRecording()
	upstream := httptest.NewServer(b.provider)
	defer upstream.Close()
	b.upstream = upstream.URL + "/v1"

	var failures error
	for _, p := range b.parts() {
		if !chosen.MatchString(p.name) {
			continue
		}
		fmt.Fprintln(os.Stderr, "timing", p.name)
		if err := p.measure(); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", p.name, err))
		}
	}
	return errors.Join(failures, b.report.write(os.Stdout))
}

func (b *bench) path(name string) string { return filepath.Join(b.scratch, name) }

// start lifts the deadlines, so that a slow call shows as its time and not as
// a miss, and turns off audits, which forward some hits.
func (b *bench) start(settings ...string) (*launch.Server, error) {
	return launch.Start(b.binary, b.upstream,
		append(settings, "REPRISE_STORE_TIMEOUT=20s", "REPRISE_EMBEDDER_TIMEOUT=20s", "REPRISE_AUDIT_EVERY=0")...)
}
