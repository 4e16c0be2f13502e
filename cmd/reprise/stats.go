package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/reprise-proxy/reprise/admin"
	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/metrics"
)

type statsReport struct {
	admin.Stats
	Diagnosis admin.Diagnosis `json:"diagnosis"`
}

func newStatsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "stats", Short: "Show the hit rate, the savings, and why requests missed", Args: cobra.NoArgs}
	return onServer(cmd, func(client *admin.Client, _ []string) (outcome, error) {
		stats, err := client.Stats(cmd.Context())
		if err != nil {
			return outcome{}, err
		}
		diagnosis, err := client.Diagnosis(cmd.Context())
		var text strings.Builder
		writeStats(&text, stats)
		writeFindings(&text, "What keeps changing", diagnosis.Changing)
		writeFindings(&text, "Why requests were not served from the cache", diagnosis.Reasons)
		return outcome{statsReport{stats, diagnosis}, strings.TrimSpace(text.String())}, err
	})
}

func writeStats(out io.Writer, s admin.Stats) {
	w, n := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), s.Requests
	defer w.Flush()
	fmt.Fprintf(w, "Since\t%s, in %s mode\n", s.Started.Local().Format(time.DateTime), s.Mode)
	fmt.Fprintf(w, "Hit rate\t%.1f%% of %s lookups\n", 100*s.HitRate, humanize.Comma(n.Lookups()))
	fmt.Fprintf(w, "Requests\t%d exact, %d semantic, %d collapsed, %d stale, %d missed, %d passed, %d rejected, %d approved, %d failed\n",
		n.Exact, n.Semantic, n.Collapsed, n.Stale, n.Miss, n.Pass, n.Rejected, n.Approved, n.Failed)
	fmt.Fprintf(w, "Saved\t$%.4f net; $%.4f spent at the provider\n", s.Ledger.Net, s.Ledger.Spent)
	if note := leftOut(s.Ledger.Unpriced); note != "" {
		fmt.Fprint(w, "\t", note)
	}
	for _, outcome := range cache.Outcomes {
		if outcome.SavesCall() {
			fmt.Fprintf(w, "  %s\t%s\n", outcome, amount(s.Ledger.Saved[metrics.Cause(outcome)]))
		}
	}
	fmt.Fprintf(w, "Provider's cache\t$%.4f net, on %s cached tokens\n", s.Ledger.ProviderNet, humanize.Comma(s.Ledger.Saved[metrics.SavedProviderCache].Tokens))
	if s.Mode == "shadow" {
		fmt.Fprintf(w, "Would have saved\t%s, in %d hits\n", amount(s.Ledger.Shadow), n.WouldHit)
	}
	if interval := s.WrongInterval; interval == nil {
		fmt.Fprintln(w, "Wrong hits\tnot known before the first audit")
	} else {
		fmt.Fprintf(w, "Wrong hits\tbetween %.1f%% and %.1f%% of semantic hits (95%% interval); %.1f%% in %s\n",
			100*interval.Low, 100*interval.High, 100**s.WrongRate, english.Plural(interval.Checks, "check", ""))
	}
	fmt.Fprintf(w, "Stored\t%s, %s\n", entryCount(int(s.Entries)), humanize.Bytes(uint64(s.Bytes)))
	fmt.Fprintf(w, "Responses ids\t%s, %s\n", responseCount(int(s.Responses.IDs)), humanize.Bytes(uint64(s.Responses.Bytes)))
	fmt.Fprint(w, "Health")
	for _, name := range slices.Sorted(maps.Keys(s.Health)) {
		fmt.Fprintf(w, "\t%s: %s\n", name, printable(cmp.Or(s.Health[name], "ok")))
	}
}

func amount(a metrics.Amount) string {
	return fmt.Sprintf("$%.4f, %s tokens", a.Dollars, humanize.Comma(a.Tokens))
}

func writeFindings(out io.Writer, title string, findings []admin.Finding) {
	const shown = 5
	if len(findings) > 0 {
		fmt.Fprintf(out, "\n%s\n", title)
	}
	for _, f := range findings[:min(len(findings), shown)] {
		fmt.Fprintf(out, "%8d  %s\n", f.Requests, printable(f.Explanation))
		for _, line := range []string{f.Example, f.Advice, f.Setting} {
			if line != "" {
				fmt.Fprintf(out, "%12s%s\n", "", printable(strings.TrimSpace(line)))
			}
		}
		if f.Gain > 0 {
			fmt.Fprintf(out, "%12sThat would have served about %d of them, and some rewordings besides.\n", "", f.Gain)
		}
	}
}
