package rig

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"
)

var table = tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)

func flush() { _ = table.Flush() } // there is nowhere else to report a failure

// Table starts a table. Its rows are printed once it is complete.
func Table(title string, columns ...any) {
	flush()
	fmt.Printf("\n%s\n", title)
	if columns != nil {
		Row(columns...)
	}
}

// Row adds a row to the table.
func Row(cells ...any) {
	var texts []string
	for _, cell := range cells {
		texts = append(texts, show(cell))
	}
	fmt.Fprintln(table, "  "+strings.Join(texts, "\t"))
}

func show(value any) string {
	switch value := value.(type) {
	case float64:
		return fmt.Sprintf("%.0f", value)
	case time.Duration:
		if value >= time.Second {
			return fmt.Sprintf("%.2f s", value.Seconds())
		}
		return fmt.Sprintf("%.2f ms", value.Seconds()*1000)
	}
	return fmt.Sprint(value)
}

// Times is a ratio that is shown as a factor.
type Times float64

func (r Times) String() string { return fmt.Sprintf("%.2f×", float64(r)) }

// Share is a ratio that is shown as a percentage.
type Share float64

func (r Share) String() string { return fmt.Sprintf("%.1f%%", 100*float64(r)) }

// Megabytes is an amount of memory.
type Megabytes float64

func (m Megabytes) String() string { return fmt.Sprintf("%.0f MB", float64(m)) }

// Number is a count, a time, a rate or a ratio.
type Number interface{ ~int | ~int64 | ~float64 }

// AtLeast returns a cell with a figure and its target, and fails t on a miss.
func AtLeast[T Number](t testing.TB, value, target T) string {
	return judge(t, value >= target, show(value), "≥ "+show(target))
}

// AtMost is AtLeast for an upper limit.
func AtMost[T Number](t testing.TB, value, target T) string {
	return judge(t, value <= target, show(value), "≤ "+show(target))
}

func judge(t testing.TB, met bool, value, target string) string {
	if !met {
		t.Fail()
		target += " MISSED"
	}
	return value + " (" + target + ")"
}

// Quantile needs at least one value. The quantile 1 is the largest.
func Quantile[T Number](values []T, q float64) T {
	return slices.Sorted(slices.Values(values))[min(int(q*float64(len(values))), len(values)-1)]
}

// Median needs at least one value.
func Median[T Number](values []T) T { return Quantile(values, 0.5) }
