package daily

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"
)

// Grouping says what the rows of a Report are.
type Grouping string

// The groupings.
const (
	ByTenant Grouping = "tenant"
	ByModel  Grouping = "model"
	ByDay    Grouping = "day"
	ByCause  Grouping = "cause"
)

// Query picks a Report. From and To are midnights in UTC, and both days are included.
type Query struct {
	From, To time.Time
	By       Grouping
	// Tenant, unless empty, leaves the others out.
	Tenant string
}

// Report is the ledger over a span of days.
type Report struct {
	From           string      `json:"from"`
	To             string      `json:"to"`
	By             Grouping    `json:"by"`
	Rows           []ReportRow `json:"rows" doc:"In the order of their names."`
	Total          ReportRow   `json:"total"`
	UnpricedModels []string    `json:"unpriced_models" doc:"The models that the dollars leave out, because they have no price."`
}

// ReportRow is a tenant, a model, a day or a cause.
type ReportRow struct {
	Name string `json:"name"`
	Totals
	Causes map[string]Totals `json:"causes,omitempty" doc:"By a request's outcome, or the kind of Reprise's own call. Absent from the rows of all tenants."`
}

func (r *ReportRow) add(cause string, t Totals) {
	r.Totals = r.Plus(t)
	if cause == "" {
		return
	}
	if r.Causes == nil {
		r.Causes = map[string]Totals{}
	}
	r.Causes[cause] = r.Causes[cause].Plus(t)
}

// Report holds all of this process's entries, and what the others have flushed.
func (b *Book) Report(ctx context.Context, q Query) (*Report, error) {
	flushing, cancel := context.WithTimeout(ctx, flushInterval)
	defer cancel()
	_ = b.flush(flushing) // a store that takes no writes may still be read, and Health shows it

	report := &Report{From: q.From.Format(time.DateOnly), To: q.To.Format(time.DateOnly), By: q.By}
	rows, unpriced := map[string]*ReportRow{}, map[string]bool{}
	row := func(name string) *ReportRow {
		if rows[name] == nil {
			rows[name] = &ReportRow{Name: name}
		}
		return rows[name]
	}
	months, details, tenants := q.sheets()
	err := b.store.read(ctx, details, func(sheet int, key string, t Totals) {
		dayOfMonth, rest, _ := strings.Cut(key, separator)
		cause, model, _ := strings.Cut(rest, separator)
		day := months[sheet] + "-" + dayOfMonth
		if day < report.From || day > report.To {
			return
		}
		if report.Total.add(cause, t); t.UnpricedTokens > 0 {
			unpriced[model] = true
		}
		switch {
		case q.By == ByModel:
			row(model).add(cause, t)
		case q.By == ByDay:
			row(day).add(cause, t)
		case q.By == ByCause:
			row(cause).add("", t)
		case q.Tenant != "":
			row(q.Tenant).add(cause, t)
		}
	})
	if err == nil && q.By == ByTenant && q.Tenant == "" {
		err = b.store.read(ctx, tenants, func(_ int, tenant string, t Totals) { row(tenant).add("", t) })
	}
	if err != nil {
		return nil, err
	}
	for _, r := range rows {
		report.Rows = append(report.Rows, *r)
	}
	slices.SortFunc(report.Rows, func(a, b ReportRow) int { return cmp.Compare(a.Name, b.Name) })
	report.UnpricedModels = slices.Sorted(maps.Keys(unpriced))
	return report, nil
}

// sheets returns the months that the span touches, the sheet of details for each,
// and the fewest sheets of tenants that cover the span.
func (q Query) sheets() (months, details, tenants []string) {
	for day := q.From; !day.After(q.To); {
		month := day.Format(monthLayout)
		if !slices.Contains(months, month) {
			months, details = append(months, month), append(details, detailSheet(month, q.Tenant))
		}
		if day.Day() == 1 && !day.AddDate(0, 1, -1).After(q.To) {
			tenants, day = append(tenants, monthsTenants(month)), day.AddDate(0, 1, 0)
		} else {
			tenants, day = append(tenants, daysTenants(day)), day.AddDate(0, 0, 1)
		}
	}
	return months, details, tenants
}
