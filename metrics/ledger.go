package metrics

import (
	"maps"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/reprise-proxy/reprise/metrics/daily"
)

// Cause says why money was saved or spent. That of a request is its outcome.
type Cause string

// The causes that are no request's outcome.
const (
	SavedProviderCache Cause = "provider_cache"

	CostWritePremium Cause = "write_premium"
	CostEmbedding    Cause = "embedding"
	CostJudge        Cause = "judge"
	CostSummary      Cause = "summary"
)

var costCauses = []Cause{CostWritePremium, CostEmbedding, CostJudge, CostSummary}

// OwnTenant stands in the daily ledger for calls that Reprise makes for no one tenant.
const OwnTenant = "(reprise)"

// Clients choose model names, so the series keep only so many apart. Models
// without a price get few of the places, and so cannot crowd out those with one.
const (
	maxAccounts         = 1000
	maxUnpricedAccounts = 64
	maxModelName        = 100
	other               = "other"
)

// Tokens are a call's tokens, as the provider counts them.
type Tokens struct {
	Input      int `json:"input"`                // the whole prompt, including the parts below
	CacheRead  int `json:"cache_read,omitzero"`  // read from the provider's prompt cache
	CacheWrite int `json:"cache_write,omitzero"` // written to it
	// CacheWriteLong is the part of CacheWrite kept for longer, at a higher price.
	CacheWriteLong int `json:"cache_write_long,omitzero"`
	Output         int `json:"output"`
}

// Total counts the prompt and the completion.
func (t Tokens) Total() int { return t.Input + t.Output }

func (t Tokens) plus(u Tokens) Tokens {
	return Tokens{t.Input + u.Input, t.CacheRead + u.CacheRead, t.CacheWrite + u.CacheWrite, t.CacheWriteLong + u.CacheWriteLong, t.Output + u.Output}
}

// Bill is a call's tokens and dollars. The zero value is no call.
type Bill struct {
	Tokens
	// Priced is false for a model without a price, whose dollars are zero.
	Priced bool
	// ListPrice is the price with no provider cache.
	ListPrice, ReadDiscount, WritePremium float64
}

// Paid is what the call cost.
func (b Bill) Paid() float64 { return b.ListPrice - b.ReadDiscount + b.WritePremium }

// Worth is what sparing the call saves. A second call would have had the
// provider's discount too, and would not have written to its cache again.
func (b Bill) Worth() float64 { return b.ListPrice - b.ReadDiscount }

// Posting is what one request saved and cost.
type Posting struct {
	Tenant, Model string
	Outcome       Cause
	// Hit says that the request was answered from the cache.
	Hit bool
	// Spent is the call that was made for it.
	Spent Bill
	// Spared is the call that the cache made needless, under the cause SparedBy.
	// If Shadow is set, it only would have.
	Spared   Bill
	SparedBy Cause
	Shadow   bool
}

// Unpriced counts the tokens that the dollars leave out.
func (p Posting) Unpriced() int { return p.Spent.unpriced() + p.Spared.unpriced() }

func (b Bill) unpriced() int {
	if b.Priced {
		return 0
	}
	return b.Total()
}

// Ledger counts tokens and dollars: since start-up for the series and the
// Statement, and for good in Daily.
type Ledger struct {
	// Daily is nil if nothing is kept.
	Daily *daily.Book

	hitCauses []Cause
	tenants   tenantLabels
	series    ledgerSeries

	mu       sync.Mutex
	accounts map[accountKey]*Account
	unpriced int // how many of them were opened without a price
}

// accountKey holds the values of the labels.
type accountKey struct{ tenant, model string }

func newLedger(opts Options) *Ledger {
	tenants := newTenantLabels(opts.Tenants)
	l := &Ledger{Daily: opts.Daily, hitCauses: opts.HitCauses, tenants: tenants, series: newLedgerSeries(tenants)}
	l.accounts = map[accountKey]*Account{{"", other}: l.newAccount(other)}
	return l
}

func (l *Ledger) newAccount(model string) *Account {
	a := &Account{Model: model, Saved: map[Cause]Amount{SavedProviderCache: {}}, Costs: map[Cause]Amount{}}
	for _, cause := range l.hitCauses {
		a.Saved[cause] = Amount{}
	}
	for _, cause := range costCauses {
		a.Costs[cause] = Amount{}
	}
	return a
}

// change runs a change to an account, of which unpriced tokens have no price.
func (l *Ledger) change(tenant, model string, unpriced int, change func(*Account)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := accountKey{l.tenants[tenant], model}
	if l.accounts[key] == nil {
		if len(l.accounts) > maxAccounts || unpriced > 0 && l.unpriced >= maxUnpricedAccounts ||
			model == "" || len(model) > maxModelName || !utf8.ValidString(model) {
			key.model = other
		} else if key.model = strings.Clone(model); unpriced > 0 {
			l.unpriced++
		}
		if l.accounts[key] == nil {
			l.accounts[key] = l.newAccount(key.model)
		}
	}
	l.accounts[key].Unpriced += int64(unpriced)
	change(l.accounts[key])
}

// Post enters a request.
func (l *Ledger) Post(p Posting) {
	spent, spared := p.Spent, Amount{int64(p.Spared.Total()), p.Spared.Worth()}
	if spent.Total() > 0 || spared.Tokens > 0 {
		l.change(p.Tenant, p.Model, p.Unpriced(), func(a *Account) {
			a.Provider, a.Spent = a.Provider.plus(spent.Tokens), a.Spent+spent.Paid()
			a.Saved[SavedProviderCache] = a.Saved[SavedProviderCache].Plus(Amount{int64(spent.CacheRead), spent.ReadDiscount})
			a.Costs[CostWritePremium] = a.Costs[CostWritePremium].Plus(Amount{int64(spent.CacheWrite), spent.WritePremium})
			if p.Shadow {
				a.Shadow = a.Shadow.Plus(spared)
			} else if spared.Tokens > 0 {
				a.Saved[p.SparedBy] = a.Saved[p.SparedBy].Plus(spared)
			}
		})
	}

	t := daily.Totals{
		Requests: 1, TokensSpent: float64(spent.Total()), DollarsSpent: spent.Paid(),
		DollarsProviderCache: spent.ReadDiscount - spent.WritePremium, UnpricedTokens: float64(p.Unpriced()),
	}
	if p.Hit {
		t.Hits = 1
	}
	if p.Shadow {
		t.ShadowHits, t.TokensShadow, t.DollarsShadow = 1, float64(spared.Tokens), spared.Dollars
	} else {
		t.TokensSaved, t.DollarsSaved = float64(spared.Tokens), spared.Dollars
	}
	l.keep(p.Tenant, p.Model, p.Outcome, t)
}

// Cost enters a call that Reprise made itself, for a tenant or as OwnTenant.
func (l *Ledger) Cost(tenant, model string, cause Cause, b Bill) {
	l.change(tenant, model, b.unpriced(), func(a *Account) {
		a.Costs[cause] = a.Costs[cause].Plus(Amount{int64(b.Total()), b.Paid()})
	})
	l.keep(tenant, model, cause, daily.Totals{TokensSpent: float64(b.Total()), DollarsOverhead: b.Paid(), UnpricedTokens: float64(b.unpriced())})
}

func (l *Ledger) keep(tenant, model string, cause Cause, t daily.Totals) {
	if _, named := l.tenants[tenant]; l.Daily != nil {
		l.Daily.Add(daily.Entry{Tenant: tenant, Named: named, Model: model, Cause: string(cause), Totals: t})
	}
}

func (l *Ledger) copyAccounts() map[accountKey]Account {
	l.mu.Lock()
	defer l.mu.Unlock()
	copies := make(map[accountKey]Account, len(l.accounts))
	for key, a := range l.accounts {
		copied := *a
		copied.Saved, copied.Costs = maps.Clone(a.Saved), maps.Clone(a.Costs)
		copies[key] = copied
	}
	return copies
}
