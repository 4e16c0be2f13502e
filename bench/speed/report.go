package main

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// report prints tables and counts the targets that their cells meet.
type report struct {
	table       *tabwriter.Writer
	met, missed int
}

func (r *report) heading(title string, columns ...any) {
	r.flush()
	fmt.Printf("\n%s\n", title)
	r.table = tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	r.row(columns...)
}

// row prints rates as whole numbers and times in milliseconds.
func (r *report) row(cells ...any) {
	var texts []string
	for _, cell := range cells {
		switch value := cell.(type) {
		case float64:
			cell = fmt.Sprintf("%.0f", value)
		case time.Duration:
			cell = fmt.Sprintf("%.2f ms", milliseconds(value))
		}
		texts = append(texts, fmt.Sprint(cell))
	}
	fmt.Fprintln(r.table, "  "+strings.Join(texts, "\t"))
}

func (r *report) flush() {
	if r.table != nil {
		r.table.Flush()
	}
}

func (r *report) atLeast(value, target float64, unit string) string {
	return r.judge(value >= target, value, "≥", target, unit)
}

func (r *report) atMost(value, target float64, unit string) string {
	return r.judge(value <= target, value, "≤", target, unit)
}

func (r *report) judge(met bool, value float64, sign string, target float64, unit string) string {
	verdict := "ok"
	if met && !math.IsInf(value, 0) {
		r.met++
	} else {
		r.missed++
		verdict = "MISSED"
	}
	return fmt.Sprintf("%.2f%s (%s %g %s)", value, unit, sign, target, verdict)
}

func (r *report) summary() error {
	fmt.Println()
	if r.missed > 0 {
		return fmt.Errorf("%d of %d targets missed", r.missed, r.met+r.missed)
	}
	fmt.Printf("%d targets met, none missed\n", r.met)
	return nil
}

func percent(part float64, whole int) string { return fmt.Sprintf("%.0f%%", 100*part/float64(whole)) }

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// quantile returns zero if there are no values.
func quantile[T float64 | time.Duration](values []T, q float64) T {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[min(int(q*float64(len(values))), len(values)-1)]
}

func median[T float64 | time.Duration](values []T) T { return quantile(values, 0.5) }
