// Command speed times the built binary beside an instant provider called
// directly and a bare reverse proxy, and checks each ratio against its target.
// It exits with status 1 if a target is missed. Run it from the project's root.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/internal/launch"
)

const (
	connections = 16
	// rounds is how often the contenders take turns, so that a change in the
	// machine's speed falls on all of them.
	rounds = 5
)

type section struct {
	name string
	run  func(*bench) error
}

var sections = []section{
	{"exact", (*bench).exactHits},
	{"pass", (*bench).passes},
	{"miss", (*bench).misses},
	{"first-token", (*bench).firstToken},
	{"semantic", (*bench).semanticHits},
	{"miss-cost", (*bench).missCost},
	{"overload", (*bench).overload},
	{"memory", (*bench).memory},
	{"simd", (*bench).simd},
}

// bench is what the sections share.
type bench struct {
	report
	ctx      context.Context
	binary   string
	gptcache string
	entries  int
	keys     int
	rows     string // what the name of a row must hold
	round    time.Duration
	provider string // URL of the instant provider
	bare     string // URL of the bare proxy in front of it
}

func main() {
	log.SetFlags(0)
	var names []string
	for _, s := range sections {
		names = append(names, s.name)
	}
	var b bench
	flag.StringVar(&b.binary, "binary", "bin/reprise", "the build to time")
	flag.StringVar(&b.gptcache, "gptcache", "", "a `python` with bench/speed/requirements.txt installed, to time GPTCache too")
	flag.IntVar(&b.entries, "entries", 10_000, "entries to store before memory is read")
	flag.IntVar(&b.keys, "keys", 32, "how many questions the exact hits are spread over")
	flag.StringVar(&b.rows, "rows", "", "time only the requests whose name holds this `text`, such as \"100 KB user, streamed\"")
	only := flag.String("only", strings.Join(names, ","), "the sections to run")
	seconds := flag.Float64("seconds", 2, "how long each contender runs in each row")
	flag.Parse()
	if role, ok := os.LookupEnv(roleVariable); ok {
		log.Fatal(playRole(role))
	}
	chosen := strings.Split(*only, ",")
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			log.Fatalf("-only: %q is not one of %s", name, strings.Join(names, ", "))
		}
	}
	if *seconds <= 0 || b.keys <= 0 {
		log.Fatal("-seconds and -keys must be positive")
	}
	if len(b.shapes()) == 0 {
		log.Fatalf("-rows: no request's name holds %q", b.rows)
	}
	b.round = time.Duration(math.Ceil(*seconds*1000/rounds)) * time.Millisecond
	if err := b.run(chosen); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(chosen []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	b.ctx = ctx
	provider, err := startRole("")
	if err != nil {
		return err
	}
	defer provider.stop()
	bare, err := startRole(provider.url)
	if err != nil {
		return err
	}
	defer bare.stop()
	b.provider, b.bare = provider.url, bare.url

	fmt.Printf("%s/%s, %d cores, %s, %d connections, the median of %d rounds of %v\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), connections, rounds, b.round)
	for _, s := range sections {
		if slices.Contains(chosen, s.name) {
			err := s.run(b)
			b.flush()
			if err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		}
	}
	return b.summary()
}

// start runs Reprise, with its default settings but for those given.
func (b *bench) start(provider string, settings ...string) (*launch.Server, error) {
	return launch.Start(b.binary, provider+"/v1", settings...)
}
