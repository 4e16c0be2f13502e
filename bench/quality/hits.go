package main

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
)

// defaultThreshold is the one that is held to the targets.
const defaultThreshold = "auto"

// maxUnmatched is the share of requests that may miss for want of a working
// embedder or store. Any more, and the wrong-hit figures would be flattered.
const maxUnmatched = 0.01

var (
	thresholds = flag.String("thresholds", defaultThreshold, "the `values` of REPRISE_SIMILARITY_THRESHOLD to run, such as auto,0.8,0.92")
	orders     = flag.Int("orders", 3, "how many orders of each set to pool")
	verbose    = flag.Bool("v", false, "list the wrong hits")
)

// set is one row of a table. A zero minHits is no target.
type set struct {
	name              string
	build             func(s source, name string) []scenario
	minHits, maxWrong rig.Share
}

// hitRates returns a part that measures each set, under any further settings.
// A run that -rows cuts short has no targets, since its cache stays cold.
func hitRates(title string, sets []set, settings ...string) func(*testing.T) {
	return func(t *testing.T) {
		require.Positive(t, *orders, "-orders")
		rig.Table(title, "set", "run", "hits", "", "wrong", "", "embedder or store unavailable")
		for _, s := range sets {
			rig.Run(t, s.name, func(t *testing.T) {
				for threshold := range strings.SplitSeq(*thresholds, ",") {
					got := s.measure(t, *rig.Binary, append(slices.Clone(settings), "REPRISE_SIMILARITY_THRESHOLD="+threshold)...)
					s.report(t, threshold, got, threshold == defaultThreshold && *rig.Rows == 0)
				}
				if *rig.Against != "" {
					s.report(t, *rig.Against, s.measure(t, *rig.Against, settings...), false)
				}
			})
		}
	}
}

// measure starts a new server, so that a row does not depend on those before
// it through the server's count of hits towards the next audit.
func (s set) measure(t *testing.T, binary string, settings ...string) tally {
	var scenarios []scenario
	for order := range *orders {
		scenarios = append(scenarios, s.build(source{t, order}, s.name)...)
	}
	d := new(driver)
	server := rig.Start(t, binary, rig.Provider(t, d.respond).URL, settings...)
	defer server.Kill()
	return d.play(t, server.URL, s.name, scenarios)
}

func (s set) report(t testing.TB, run string, got tally, judged bool) {
	hits, wrong, unmatched := got.hits.String(), got.wrong.String(), got.unmatched.String()
	if judged {
		wrong, unmatched = rig.AtMost(t, got.wrong.share(), s.maxWrong), rig.AtMost(t, got.unmatched.share(), maxUnmatched)
		if s.minHits > 0 {
			hits = rig.AtLeast(t, got.hits.share(), s.minHits)
		}
	}
	rig.Row(s.name, run, hits, got.hits.counts(), wrong, got.wrong.counts(), unmatched)
	if *verbose {
		for _, hit := range got.wrongHits {
			fmt.Printf("%s, %s: %s\n", s.name, run, hit)
		}
	}
}

type ratio struct{ n, of int }

func (r *ratio) add(yes bool) {
	if r.of++; yes {
		r.n++
	}
}

func (r ratio) share() rig.Share { return rig.Share(r.n) / rig.Share(max(r.of, 1)) }

func (r ratio) counts() string { return fmt.Sprintf("%d/%d", r.n, r.of) }

func (r ratio) String() string {
	if r.of == 0 {
		return "-"
	}
	return r.share().String()
}

type tally struct {
	hits, wrong, unmatched ratio
	wrongHits              []string
}

// count adds a step, given its Cache-Status and, on a hit, the step whose
// answer it was served.
func (t *tally) count(st step, status string, from *step) {
	t.unmatched.add(strings.Contains(status, "detail=embedder_busy") || strings.Contains(status, "_down"))
	if st.role == warm {
		return
	}
	hit := from != nil
	wrong := hit && (st.role == trap || from.group != st.group)
	if wrong {
		t.wrongHits = append(t.wrongHits, fmt.Sprintf("%q\n    got the answer to %q", st.text, from.text))
	}
	if st.role != trap {
		t.hits.add(hit && (st.role == traffic || !wrong))
	}
	if st.role == trap || wrong || (st.role == traffic && hit) {
		t.wrong.add(wrong)
	}
}
