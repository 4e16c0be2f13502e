// Command stress puts the built binary through outages, crowds and bad input,
// prints each figure beside its target, and exits with 1 if it misses one. It
// needs Linux, with redis-server and prlimit on PATH.
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var (
	binary    = flag.String("binary", "bin/reprise", "the binary to run")
	qdrantURL = flag.String("qdrant", "", "a real Qdrant's gRPC `URL`, such as http://127.0.0.1:6334, in place of the stand-in")
	only      = flag.String("only", "", "run only these `scenarios`, separated by commas: "+strings.Join(names(), ", "))
)

// The scenarios run as tests, so that they share the tests' servers and clean-up.
var scenarios = []testing.InternalTest{
	{Name: "faults", F: eachDependencyFails},
	{Name: "hung", F: allDependenciesHang},
	{Name: "startup", F: downAtStartUp},
	{Name: "burst", F: burstOverReplicas},
	{Name: "streams", F: manyOpenStreams},
	{Name: "limits", F: badInput},
}

func names() (list []string) {
	for _, scenario := range scenarios {
		list = append(list, scenario.Name)
	}
	return list
}

func main() {
	flag.Parse()
	chosen, err := choose(*only)
	if err == nil {
		err = os.Setenv("TEST_REQUIRE_ALL", "1") // a missing program must not pass as a skip
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "stress:", err)
		os.Exit(1)
	}
	testing.Main(func(_, _ string) (bool, error) { return true, nil }, chosen, nil, nil)
}

func choose(list string) (chosen []testing.InternalTest, err error) {
	if list == "" {
		return scenarios, nil
	}
	for name := range strings.SplitSeq(list, ",") {
		i := slices.Index(names(), name)
		if i < 0 {
			return nil, fmt.Errorf("-only: no scenario %q among %s", name, strings.Join(names(), ", "))
		}
		chosen = append(chosen, scenarios[i])
	}
	return chosen, nil
}
