// Package rig is what the benchmarks share: options, servers, data and tables.
//
// A benchmark is a list of parts. Each runs as a Go test does, so it can use
// the tests' servers, assertions and clean-up. The program exits with status 1
// if a part fails or misses a target.
package rig

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// The options of every benchmark.
var (
	Binary  = flag.String("binary", "bin/reprise", "the `build` to measure")
	Against = flag.String("against", "", "another `build` to measure beside it, such as the last release")
	Rows    = flag.Int("rows", 0, "for a short run, use only this many rows of each data set")

	data     = flag.String("data", "", "the `folder` of the public data sets; without it, what needs them is left out")
	settings []string

	// only holds the names given to -only, and whether each has run.
	only = map[string]bool{}
)

// Part is a measurement that can run alone.
type Part struct {
	Name string
	Run  func(*testing.T)
}

// Main runs the parts that the command line asks for, and exits.
func Main(parts ...Part) {
	var names []string
	for _, part := range parts {
		names = append(names, part.Name)
	}
	flag.Func("only", "run only these `parts`, or rows as part/row, separated by commas: "+strings.Join(names, ", "), func(list string) error {
		for name := range strings.SplitSeq(list, ",") {
			only[name] = false
		}
		return nil
	})
	flag.Func("set", "a further `REPRISE_NAME=value` for the build; may be repeated", func(setting string) error {
		settings = append(settings, setting)
		return nil
	})
	flag.Parse()
	all := func(t *testing.T) {
		t.Setenv("TEST_REQUIRE_ALL", "1") // a missing program must not pass as a skip
		for _, part := range parts {
			Run(t, part.Name, part.Run)
			flush()
		}
		for name, ran := range only {
			if !ran {
				t.Errorf("-only: nothing is called %q; the parts are %s", name, strings.Join(names, ", "))
			}
		}
		fmt.Println()
	}
	testing.Main(nil, []testing.InternalTest{{Name: "bench", F: all}}, nil, nil)
}

// Run runs a piece of a part, such as one row, unless -only leaves it out.
// What the piece starts is stopped when it ends.
func Run(t *testing.T, name string, run func(*testing.T)) {
	path := strings.Split(t.Name()+"/"+name, "/")[1:]
	chosen := len(only) == 0
	for name := range only {
		wanted := strings.Split(name, "/")
		if n := min(len(path), len(wanted)); slices.Equal(path[:n], wanted[:n]) {
			chosen = true
			only[name] = only[name] || n == len(wanted)
		}
	}
	if chosen {
		t.Run(name, run)
	}
}
