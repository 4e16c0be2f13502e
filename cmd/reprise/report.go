package main

import (
	"fmt"
	"math"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/reprise-proxy/reprise/admin"
	"github.com/reprise-proxy/reprise/metrics/daily"
)

func newReportCommand() *cobra.Command {
	var query admin.ReportQuery
	var asCSV bool
	cmd := &cobra.Command{
		Use: "report", Short: "Show savings and spending by tenant, model or day", Args: cobra.NoArgs,
		Example: "  reprise report --by tenant --month 2027-01 --csv > january.csv",
	}
	cmd.Flags().StringVar(&query.By, "by", "tenant", "the rows: tenant, model, day or cause")
	cmd.Flags().StringVar(&query.Month, "month", "", "a month in UTC, such as 2027-01 (default this month)")
	cmd.Flags().StringVar(&query.From, "from", "", "instead of a month, the first `day`, such as 2027-01-02")
	cmd.Flags().StringVar(&query.To, "to", "", "the last `day`, at most a year later (default today)")
	cmd.Flags().StringVar(&query.Tenant, "tenant", "", "leave the other tenants out")
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print the result as CSV")
	onServer(cmd, func(client *admin.Client, _ []string) (outcome, error) {
		report, err := client.Report(cmd.Context(), query)
		if err != nil || !asCSV {
			return outcome{newReportJSON(report), reportTable(report)}, err
		}
		fmt.Fprint(cmd.ErrOrStderr(), leftOut(report.UnpricedModels))
		var text strings.Builder
		err = admin.WriteReportCSV(&text, report)
		return outcome{text: strings.TrimSuffix(text.String(), "\n")}, err
	})
	cmd.MarkFlagsMutuallyExclusive("csv", "json")
	return cmd
}

type reportJSON struct {
	Rows           []reportRow `json:"rows"`
	UnpricedModels []string    `json:"unpriced_models,omitempty"`
}

// reportRow has the one name that the report goes by.
type reportRow struct {
	Tenant string `json:"tenant,omitzero"`
	Model  string `json:"model,omitzero"`
	Day    string `json:"day,omitzero"`
	Cause  string `json:"cause,omitzero"`

	Requests       int64   `json:"requests"`
	TokensSaved    int64   `json:"tokens_saved"`
	DollarsSaved   float64 `json:"dollars_saved"`
	DollarsSpent   float64 `json:"dollars_spent"`
	UnpricedTokens int64   `json:"unpriced_tokens,omitzero"`
}

func newReportRow(t daily.Totals) reportRow {
	round := func(dollars float64) float64 { return math.Round(dollars*1e10) / 1e10 }
	return reportRow{
		Requests: int64(t.Requests), TokensSaved: int64(t.TokensSaved), UnpricedTokens: int64(t.UnpricedTokens),
		DollarsSaved: round(t.DollarsSaved), DollarsSpent: round(t.DollarsSpent + t.DollarsOverhead),
	}
}

func newReportJSON(report daily.Report) reportJSON {
	out := reportJSON{UnpricedModels: report.UnpricedModels}
	for _, source := range report.Rows {
		row := newReportRow(source.Totals)
		switch report.By {
		case daily.ByTenant:
			row.Tenant = source.Name
		case daily.ByModel:
			row.Model = source.Name
		case daily.ByDay:
			row.Day = source.Name
		case daily.ByCause:
			row.Cause = source.Name
		}
		out.Rows = append(out.Rows, row)
	}
	return out
}

func reportTable(report daily.Report) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s to %s, in UTC\n\n", report.From, report.To)
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	const line = "%s\t%11s\t%15s\t%13s\t%13s%s\n"
	fmt.Fprintf(w, line, report.By, "requests", "tokens saved", "dollars saved", "dollars spent", "")
	report.Total.Name = "total"
	for _, source := range append(report.Rows, report.Total) {
		row, note := newReportRow(source.Totals), ""
		if row.UnpricedTokens > 0 {
			note = "  (leaves out " + humanize.Comma(row.UnpricedTokens) + " tokens without a price)"
		}
		fmt.Fprintf(w, line, printable(source.Name), humanize.Comma(row.Requests), humanize.Comma(row.TokensSaved),
			fmt.Sprintf("$%.4f", row.DollarsSaved), fmt.Sprintf("$%.4f", row.DollarsSpent), note)
	}
	w.Flush()
	text.WriteString("\n" + leftOut(report.UnpricedModels))
	if total := report.Total; total.ShadowHits > 0 {
		fmt.Fprintf(&text, "Shadow mode would have saved $%.4f, in %.0f hits.\n", total.DollarsShadow, total.ShadowHits)
	}
	return strings.TrimSpace(text.String())
}

// leftOut returns a line about the models without a price, or nothing.
func leftOut(models []string) string {
	const shown = 10
	if len(models) == 0 {
		return ""
	}
	names := strings.Join(models[:min(len(models), shown)], ", ")
	if len(models) > shown {
		names += fmt.Sprintf(" and %d more", len(models)-shown)
	}
	return "Dollars leave out models with no price: " + printable(names) + ". REPRISE_PRICES_FILE adds prices.\n"
}
