// Command speed times the built binary beside a bare reverse proxy, GPTCache or
// another build, and reads its memory. Run it from the project's root, on Linux.
package main

import (
	"flag"
	"log"
	"os"
	"time"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
)

const (
	connections = 16
	// rounds is how often the contenders take turns, so that a change in the
	// machine's speed falls on all of them.
	rounds = 5
)

var (
	turn      = flag.Duration("turn", 400*time.Millisecond, "how long a contender runs in each round")
	keys      = flag.Int("keys", 32, "how many questions the exact hits are spread over")
	floodRate = flag.Int("flood", 4600, "new questions a second in the flood")
	entries   = flag.Int("entries", 10_000, "entries to store before memory is read")
	gptcache  = flag.String("gptcache", "", "a `python` with bench/speed/requirements.txt installed, to time GPTCache too")
)

func main() {
	if upstream, ok := os.LookupEnv(upstreamVariable); ok {
		log.Fatal(serveBaseline(upstream))
	}
	rig.Main(
		rig.Part{Name: "exact", Run: exactHits},
		rig.Part{Name: "pass", Run: passes},
		rig.Part{Name: "first-token", Run: firstTokens},
		rig.Part{Name: "compare", Run: compareBuilds},
		rig.Part{Name: "semantic", Run: semanticHits},
		rig.Part{Name: "faq", Run: faqCost},
		rig.Part{Name: "flood", Run: flood},
		rig.Part{Name: "memory", Run: memory},
	)
}
