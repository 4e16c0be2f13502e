package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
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

// size is a feature's usual size.
type size struct {
	usual int
	unit  string
}

func (z size) at(s scale) int { return [...]int{z.usual / 10, z.usual, z.usual * 10}[s] }

type row struct {
	feature string
	size    size
}

type cell struct {
	row
	store string
}

// timings are a cell's times at each scale.
type timings [tenfold + 1][]time.Duration

func (t timings) median(s scale) time.Duration {
	return slices.Sorted(slices.Values(t[s]))[len(t[s])/2]
}

func (t timings) check() error {
	if slices.ContainsFunc(scales, func(s scale) bool { return len(t[s]) == 0 }) {
		return errors.New("was not timed at every size")
	}
	if growth := t.median(tenfold).Seconds() / t.median(usual).Seconds(); growth > mostGrowth {
		return fmt.Errorf("takes %.0f times as long at ten times the size", growth)
	}
	return nil
}

func (t timings) String() string {
	figures := []string{"–", "–", "–"}
	for _, s := range scales {
		if len(t[s]) > 0 {
			figures[s] = fmt.Sprintf("%.1f", t.median(s).Seconds()*1000)
		}
	}
	return strings.Join(figures, " / ")
}

// report is a table with a column for each store.
type report struct {
	rows   []row
	stores []string
	cells  map[cell]timings
}

// recorder adds a time to a feature's.
type recorder func(feature string, r result)

func (p *report) timer(store string, z size, s scale) recorder {
	if p.cells == nil {
		p.cells = map[cell]timings{}
	}
	p.stores = withNew(p.stores, store)
	return func(feature string, r result) {
		c := cell{row{feature, z}, store}
		times := p.cells[c]
		times[s] = append(times[s], r.took)
		p.rows, p.cells[c] = withNew(p.rows, c.row), times
	}
}

func withNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// write prints the table, and returns the cells that are incomplete or grow too fast.
func (p *report) write(out io.Writer) (failures error) {
	if len(p.rows) == 0 {
		return nil
	}
	fmt.Fprintf(out, "\n| Feature | Usual size | %s |\n|---|---|%s\n", strings.Join(p.stores, " | "), strings.Repeat("--:|", len(p.stores)))
	slices.SortFunc(p.rows, func(a, b row) int { return strings.Compare(a.feature, b.feature) })
	for _, r := range p.rows {
		fmt.Fprintf(out, "| %s | %d %s |", r.feature, r.size.usual, r.size.unit)
		for _, store := range p.stores {
			times := p.cells[cell{r, store}]
			fmt.Fprintf(out, " %s |", times)
			if err := times.check(); err != nil {
				failures = errors.Join(failures, fmt.Errorf("%s (%s) %w", r.feature, store, err))
			}
		}
		fmt.Fprintln(out)
	}
	return failures
}
