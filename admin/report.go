package admin

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/reprise-proxy/reprise/metrics/daily"
)

const (
	maxReportDays = 366
	reportTimeout = 5 * time.Second
)

// ReportQuery picks a span of days in UTC, and what the rows are.
type ReportQuery struct {
	By     string `json:"by,omitzero" doc:"tenant, model, day or cause; tenant if absent."`
	Month  string `json:"month,omitzero" doc:"Such as 2027-01. Without it, from and to, the span is this month."`
	From   string `json:"from,omitzero" doc:"The first day, such as 2027-01-02."`
	To     string `json:"to,omitzero" doc:"The last day, at most a year later; today if absent."`
	Tenant string `json:"tenant,omitzero" doc:"Leaves the other tenants out."`
}

func (q ReportQuery) parse(now time.Time) (out daily.Query, err error) {
	out = daily.Query{By: cmp.Or(daily.Grouping(q.By), daily.ByTenant), Tenant: q.Tenant}
	switch {
	case !slices.Contains([]daily.Grouping{daily.ByTenant, daily.ByModel, daily.ByDay, daily.ByCause}, out.By):
		return out, invalid("by must be tenant, model, day or cause")
	case q.From == "" && q.To == "":
		if out.From, err = time.Parse("2006-1", cmp.Or(q.Month, now.UTC().Format("2006-01"))); err != nil {
			return out, invalid("month must be a year and a month, such as 2027-01")
		}
		out.To = out.From.AddDate(0, 1, -1)
		return out, nil
	case q.Month != "":
		return out, invalid("give a month, or from and to, but not both")
	}
	if out.From, err = time.Parse("2006-1-2", q.From); err != nil {
		return out, invalid("from must be a day, such as 2027-01-02")
	}
	if out.To, err = time.Parse("2006-1-2", cmp.Or(q.To, now.UTC().Format(time.DateOnly))); err != nil {
		return out, invalid("to must be a day, such as 2027-01-31")
	}
	if out.To.Before(out.From) || out.To.After(out.From.AddDate(0, 0, maxReportDays)) {
		return out, invalid("to must lie between from and a year after it")
	}
	return out, nil
}

func (s *Server) report(r *http.Request, query ReportQuery) (*daily.Report, error) {
	parsed, err := query.parse(s.now())
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(r.Context(), reportTimeout)
	defer cancel()
	report, err := s.Proxy.Metrics.Ledger.Daily.Report(ctx, parsed)
	if err != nil {
		return nil, &Error{http.StatusServiceUnavailable, "the ledger cannot be read: " + err.Error()}
	}
	return report, nil
}

// Report returns the ledger of all replicas.
func (c *Client) Report(ctx context.Context, q ReportQuery) (daily.Report, error) {
	query := url.Values{"by": {q.By}, "month": {q.Month}, "from": {q.From}, "to": {q.To}, "tenant": {q.Tenant}}
	return ask[daily.Report](ctx, c, http.MethodGet, "/report?"+query.Encode(), nil)
}

// WriteReportCSV writes the rows for a spreadsheet, in which names stay text.
// What was spent includes Reprise's own calls.
func WriteReportCSV(w io.Writer, report daily.Report) error {
	// Excel needs the byte-order mark to read UTF-8.
	text := fmt.Appendf(nil, "\ufeff%s,requests,tokens_saved,dollars_saved,dollars_spent,unpriced_tokens\r\n", report.By)
	for _, row := range report.Rows {
		name := row.Name
		if report.By != daily.ByDay {
			name = cell(name)
		}
		text = fmt.Appendf(text, "%s,%.0f,%.0f,%.8f,%.8f,%.0f\r\n",
			name, row.Requests, row.TokensSaved, row.DollarsSaved, row.DollarsSpent+row.DollarsOverhead, row.UnpricedTokens)
	}
	_, err := w.Write(text)
	return err
}
