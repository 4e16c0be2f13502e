// Command features times each feature of the built binary at a small, a usual
// and a tenfold size, and fails if a time grows much faster than its size. It
// needs redis-server on PATH, and takes in the session databases that
// MYSQL_TEST_URL and POSTGRES_TEST_URL name.
package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/testenv"
)

var (
	binary    = flag.String("binary", "bin/reprise", "the binary to measure")
	data      = flag.String("data", "", "the `folder` that holds qqp.jsonl.gz and support-en.jsonl.gz")
	qdrantURL = flag.String("qdrant", "", "a Qdrant's gRPC `URL` to measure too; an empty collection stays behind")
	only      = flag.String("only", "", "a `pattern` for the parts to run: embedded, redis, qdrant, sqlite, mysql, postgres, console, planning, calibrate, replay")
)

var tables struct{ cache, sessions, others report }

type part struct {
	name    string
	present bool
	measure func(*bench)
}

func parts() []part {
	redis := func(b *bench) string { return "REPRISE_REDIS_URL=" + testenv.Redis(b.t) }
	return []part{
		{"embedded", true, func(b *bench) { b.timeStore("Embedded") }},
		{"redis", true, func(b *bench) { b.timeStore("Redis", redis(b)) }},
		{"qdrant", *qdrantURL != "", func(b *bench) {
			b.timeStore("Redis and Qdrant", redis(b), "REPRISE_QDRANT_URL="+*qdrantURL, "REPRISE_QDRANT_COLLECTION=bench-features")
		}},
		{"sqlite", true, func(b *bench) { b.timeSessions("SQLite", "") }},
		{"mysql", os.Getenv("MYSQL_TEST_URL") != "", func(b *bench) { b.timeSessions("MySQL or MariaDB", testenv.MySQL(b.t)) }},
		{"postgres", os.Getenv("POSTGRES_TEST_URL") != "", func(b *bench) { b.timeSessions("PostgreSQL", testenv.Postgres(b.t)) }},
		{"console", true, (*bench).timeCrowdedConsole},
		{"planning", true, (*bench).timePlanning},
		{"calibrate", true, func(b *bench) { b.timeEvaluation("calibrate", "--plot="+b.path("plot.html")) }},
		{"replay", true, func(b *bench) { b.timeEvaluation("replay") }},
	}
}

// The parts run as a test, so that they share the tests' servers and clean-up.
func main() {
	flag.Parse()
	testing.Main(regexp.MatchString, []testing.InternalTest{{Name: "features", F: run}}, nil, nil)
}

func run(t *testing.T) {
	t.Setenv("TEST_REQUIRE_ALL", "1") // a missing program must not pass as a skip
	chosen, err := regexp.Compile(*only)
	require.NoError(t, err, "-only")
	c := readCorpus(t)
	ran := false
	for _, p := range parts() {
		if p.present && chosen.MatchString(p.name) {
			ran = true
			fmt.Fprintln(os.Stderr, "timing", p.name)
			t.Run(p.name, func(t *testing.T) { p.measure(newBench(t, c)) })
		}
	}
	require.True(t, ran, "-only names no part that can run")
	fmt.Println("Median milliseconds at a tenth of the usual size, the usual size, and ten times that.\n" +
		"A command's time includes starting it, and a forwarded request's the fake provider.")
	for _, table := range []*report{&tables.cache, &tables.sessions, &tables.others} {
		if err := table.write(os.Stdout); err != nil {
			t.Error(err)
		}
	}
}
