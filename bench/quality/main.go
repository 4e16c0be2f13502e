// Command quality measures hits and wrong hits through the built binary, over
// HTTP, and exits with 1 if the default configuration misses a target.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
)

// defaultSetting is the one that is held to the targets.
const defaultSetting = "auto"

type options struct {
	data, binary     string
	sets, settings   string
	orders, parallel int
	verbose          bool
	extra            []string
}

func main() {
	var o options
	flag.StringVar(&o.data, "data", "../shared/data", "folder of the public data sets")
	flag.StringVar(&o.binary, "binary", "bin/reprise", "the binary to measure")
	flag.StringVar(&o.sets, "sets", strings.Join(setNames(), ","), "sets to run")
	flag.StringVar(&o.settings, "settings", defaultSetting+",0.8,0.92", "values of REPRISE_SIMILARITY_THRESHOLD to run")
	flag.IntVar(&o.orders, "orders", 3, "orders of each set to pool")
	flag.IntVar(&o.parallel, "parallel", 1, "scenarios to run at once")
	flag.BoolVar(&o.verbose, "v", false, "list the wrong hits")
	flag.Func("set", "a further `REPRISE_NAME=value` for the binary; may be repeated", func(value string) error {
		o.extra = append(o.extra, value)
		return nil
	})
	flag.Parse()
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "quality:", err)
		os.Exit(1)
	}
}

func run(o options) error {
	if o.orders < 1 || o.parallel < 1 {
		return errors.New("-orders and -parallel must be at least 1")
	}
	var rows []*row
	for name := range strings.SplitSeq(o.sets, ",") {
		i := slices.Index(setNames(), name)
		if i < 0 {
			return fmt.Errorf("no set %q; there are %s", name, strings.Join(setNames(), ", "))
		}
		r := &row{set: sets[i], results: map[string]tally{}}
		for order := range o.orders {
			scenarios, err := r.build(source{os.DirFS(o.data), order}, name)
			if err != nil {
				return fmt.Errorf("%s (-data is %s): %w", name, o.data, err)
			}
			r.scenarios = append(r.scenarios, scenarios...)
		}
		rows = append(rows, r)
	}
	settings := strings.Split(o.settings, ",")
	for _, setting := range settings {
		if err := measure(o, setting, rows); err != nil {
			return err
		}
	}
	if o.verbose {
		listWrongHits(os.Stdout, rows, settings)
	}
	return report(os.Stdout, rows, settings)
}
