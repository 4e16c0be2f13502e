package daily

import (
	"context"
	"strings"
	"time"
)

// Store keeps sheets. A sheet holds Totals by key, and its name starts with its
// month. Each line of the ledger is added to four, so that any report reads few rows:
//
//	2027-01/all          by day, model and cause
//	2027-01/tenant/shop  the same, for one tenant
//	2027-01/tenants      by tenant
//	2027-01/tenants/02   by tenant, for one day
type Store interface {
	// add adds a batch to its sheets. After an error it is called again with the
	// same batch, of which it must count nothing twice.
	add(ctx context.Context, b *batch) error
	// read visits each row of the sheets, with the position of its sheet.
	read(ctx context.Context, sheets []string, visit func(sheet int, key string, t Totals)) error
	// prune removes the sheets of the months before this one.
	prune(ctx context.Context, month string) error
	close() error
}

const (
	monthLayout = "2006-01"
	// separator joins the parts of a key. The last part alone may hold it.
	separator = "|"
)

func detailSheet(month, tenant string) string {
	if tenant == "" {
		return month + "/all"
	}
	return month + "/tenant/" + tenant
}

func monthsTenants(month string) string { return month + "/tenants" }

func daysTenants(day time.Time) string {
	return monthsTenants(day.Format(monthLayout)) + day.Format("/02")
}

// batch is what one process adds at one time. Its Number rises with each.
type batch struct {
	Writer string                       `json:"writer"`
	Number int64                        `json:"number"`
	Sheets map[string]map[string]Totals `json:"sheets"`
}

func newBatch(writer string, number int64, lines map[line]*Totals) *batch {
	b := &batch{writer, number, map[string]map[string]Totals{}}
	for l, t := range lines {
		add := func(sheet, key string) {
			if b.Sheets[sheet] == nil {
				b.Sheets[sheet] = map[string]Totals{}
			}
			b.Sheets[sheet][key] = b.Sheets[sheet][key].Plus(*t)
		}
		month, detail := l.day.Format(monthLayout), strings.Join([]string{l.day.Format("02"), l.cause, l.model}, separator)
		add(detailSheet(month, ""), detail)
		add(detailSheet(month, l.tenant), detail)
		add(monthsTenants(month), l.tenant)
		add(daysTenants(l.day), l.tenant)
	}
	return b
}
