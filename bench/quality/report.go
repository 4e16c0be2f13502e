package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// maxUnmatched is the share of requests that may miss for want of a working
// embedder or store. Any more, and the wrong-hit figures would be flattered.
const maxUnmatched = 0.01

// row is a set, and its results by setting.
type row struct {
	set
	scenarios []scenario
	results   map[string]tally
}

type ratio struct{ n, of int }

func (r *ratio) add(yes bool) {
	if r.of++; yes {
		r.n++
	}
}

func (r ratio) value() float64 { return float64(r.n) / float64(max(r.of, 1)) }

func (r ratio) String() string {
	if r.of == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f%% (%d/%d)", 100*r.value(), r.n, r.of)
}

type tally struct {
	hits, wrong  ratio
	busy, broken ratio
	wrongHits    []string
}

func (t *tally) count(st step, o outcome) {
	t.busy.add(strings.Contains(o.status, "detail=embedder_busy"))
	t.broken.add(strings.Contains(o.status, "_down"))
	if st.role == warm {
		return
	}
	hit := o.from != nil
	wrong := hit && (st.role == trap || o.from.group != st.group)
	if wrong {
		t.wrongHits = append(t.wrongHits, fmt.Sprintf("%q\n    got the answer to %q", st.text, o.from.text))
	}
	if st.role != trap {
		t.hits.add(hit && (st.role == traffic || !wrong))
	}
	if st.role == trap || wrong || (st.role == traffic && hit) {
		t.wrong.add(wrong)
	}
}

// misses lists the targets that the default setting missed, if it was run.
func (r *row) misses() []string {
	t, ran := r.results[defaultSetting]
	var missed []string
	if ran && t.hits.value() < r.minHits {
		missed = append(missed, "too few hits")
	}
	if t.wrong.value() > r.maxWrong {
		missed = append(missed, "too many wrong")
	}
	if t.busy.value()+t.broken.value() > maxUnmatched {
		missed = append(missed, "too many unmatched")
	}
	return missed
}

func report(out io.Writer, rows []*row, settings []string) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprint(w, "set\tmin hits\tmax wrong\t")
	for _, setting := range settings {
		fmt.Fprintf(w, "%s: hits\twrong\t", setting)
	}
	fmt.Fprintln(w, "missed")
	var failed, notes []string
	for _, r := range rows {
		fmt.Fprintf(w, "%s\t%.0f%%\t%.1f%%\t", r.name, 100*r.minHits, 100*r.maxWrong)
		for _, setting := range settings {
			t := r.results[setting]
			fmt.Fprintf(w, "%s\t%s\t", t.hits, t.wrong)
			if t.busy.n+t.broken.n > 0 {
				notes = append(notes, fmt.Sprintf("%s at %s: %s missed because the embedder was busy, and %s because it or a store failed.\n",
					r.name, setting, t.busy, t.broken))
			}
		}
		fmt.Fprintln(w, strings.Join(r.misses(), ", "))
		if r.misses() != nil {
			failed = append(failed, r.name)
		}
	}
	fmt.Fprint(w, "\nFor traffic, hits are per request and wrong hits per hit. Elsewhere, hits are per\n",
		"rewording and wrong hits per question that must miss. Guards are on at every setting.\n", strings.Join(notes, ""))
	if err := w.Flush(); err != nil || failed == nil {
		return err
	}
	return fmt.Errorf("targets missed on %s", strings.Join(failed, ", "))
}

func listWrongHits(out io.Writer, rows []*row, settings []string) {
	for _, setting := range settings {
		for _, r := range rows {
			for _, hit := range r.results[setting].wrongHits {
				fmt.Fprintf(out, "%s at %s: %s\n", r.name, setting, hit)
			}
		}
	}
}
