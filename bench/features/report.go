package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
)

// mostGrowth is far above the 10 of linear growth, and far below the 100 of quadratic.
const mostGrowth = 25

// scale is one of the three sizes at which a feature is timed.
type scale int

const (
	small scale = iota
	usual
	tenfold
)

var scales = []scale{small, usual, tenfold}

// rounds is how often slow work is repeated at this scale.
func (s scale) rounds() int { return [...]int{3, 3, 1}[s] }

// size is a feature's usual size.
type size struct {
	usual int
	unit  string
}

func (z size) at(s scale) int { return [...]int{z.usual / 10, z.usual, z.usual * 10}[s] }

type row struct {
	feature, store string
	size           size
	times          [tenfold + 1][]time.Duration
}

func (r *row) add(s scale, took time.Duration) { r.times[s] = append(r.times[s], took) }

// milliseconds returns the median.
func (r *row) milliseconds(s scale) float64 {
	return slices.Sorted(slices.Values(r.times[s]))[len(r.times[s])/2].Seconds() * 1000
}

type report struct{ rows []*row }

// row finds a row, or adds it.
func (p *report) row(feature, store string, z size) *row {
	for _, r := range p.rows {
		if r.feature == feature && r.store == store {
			return r
		}
	}
	p.rows = append(p.rows, &row{feature: feature, store: store, size: z})
	return p.rows[len(p.rows)-1]
}

// write prints the table, and returns the rows that are incomplete or grow too fast.
func (p *report) write(out io.Writer) (failures error) {
	if len(p.rows) == 0 {
		return errors.New("nothing was timed")
	}
	fmt.Fprint(out, "Median milliseconds. A command's time includes starting it, and a forwarded request's the fake provider.\n\n")
	fmt.Fprintln(out, "| feature | store | usual size | a tenth | usual | ten times | growth |\n|---|---|---|--:|--:|--:|--:|")
	for _, r := range p.rows {
		if slices.ContainsFunc(scales, func(s scale) bool { return len(r.times[s]) == 0 }) {
			failures = errors.Join(failures, fmt.Errorf("%s (%s) was not timed at every size", r.feature, r.store))
			continue
		}
		growth := r.milliseconds(tenfold) / r.milliseconds(usual)
		fmt.Fprintf(out, "| %s | %s | %d %s | %.1f | %.1f | %.1f | %.1f× |\n", r.feature, r.store, r.size.usual, r.size.unit,
			r.milliseconds(small), r.milliseconds(usual), r.milliseconds(tenfold), growth)
		if growth > mostGrowth {
			failures = errors.Join(failures, fmt.Errorf("%s (%s) takes %.0f times as long at ten times the size", r.feature, r.store, growth))
		}
	}
	return failures
}
