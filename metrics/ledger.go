package metrics

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/reprise-proxy/reprise/llm"
)

// Cause says why money was saved or spent.
type Cause string

// Causes of savings, and causes of the costs that savings are net of.
const (
	SavedExact         Cause = "exact"
	SavedSemantic      Cause = "semantic"
	SavedCollapsed     Cause = "collapsed"
	SavedProviderCache Cause = "provider_cache"

	CostWritePremium Cause = "write_premium"
	CostEmbedding    Cause = "embedding"
	CostJudge        Cause = "judge"
	CostSummary      Cause = "summary"
)

var (
	hitCauses  = []Cause{SavedExact, SavedSemantic, SavedCollapsed}
	costCauses = []Cause{CostWritePremium, CostEmbedding, CostJudge, CostSummary}
)

// Clients choose model names, so the ledger bounds how many it keeps apart.
const (
	maxModels    = 64
	maxModelName = 100
	otherModel   = "other"
)

// Amount is a number of tokens and their price. Dollars stays zero for a
// model without a price.
type Amount struct {
	Tokens  int64   `json:"tokens"`
	Dollars float64 `json:"dollars"`
}

func (a Amount) plus(tokens int, dollars float64) Amount {
	return Amount{a.Tokens + int64(tokens), a.Dollars + dollars}
}

// Account is one model's part of the ledger.
type Account struct {
	Model  string `json:"model"`
	Priced bool   `json:"priced"`

	Saved map[Cause]Amount `json:"saved"`
	Costs map[Cause]Amount `json:"costs"`
	// Shadow is what shadow mode would have saved.
	Shadow Amount `json:"shadow"`

	// Provider sums the usage of forwarded requests, and Spent their price.
	Provider llm.Usage `json:"provider"`
	Spent    float64   `json:"spent_dollars"`
}

// Ledger counts tokens and dollars by model and cause, since start-up.
type Ledger struct {
	prices Prices

	mu       sync.Mutex
	accounts map[string]*account
}

type account struct {
	Account
	price Price
}

// NewLedger returns an empty ledger.
func NewLedger(prices Prices) *Ledger {
	l := &Ledger{prices: prices, accounts: map[string]*account{}}
	l.open(otherModel)
	return l
}

func (l *Ledger) open(model string) *account {
	price, _ := l.prices.Lookup(model)
	a := &account{price: price, Account: Account{
		Model: strings.Clone(model), Priced: price.Input > 0,
		Saved: map[Cause]Amount{SavedProviderCache: {}}, Costs: map[Cause]Amount{},
	}}
	for _, cause := range hitCauses {
		a.Saved[cause] = Amount{}
	}
	for _, cause := range costCauses {
		a.Costs[cause] = Amount{}
	}
	l.accounts[a.Model] = a
	return a
}

// post runs change on the model's account, with the usage and its bill.
func (l *Ledger) post(model string, u llm.Usage, change func(*Account, llm.Usage, bill)) {
	u = plausible(u)
	l.mu.Lock()
	defer l.mu.Unlock()
	a, ok := l.accounts[model]
	_, listed := l.prices[model] // these are few, and no client can crowd them out
	if !ok && (listed || len(l.accounts) <= maxModels) && model != "" && len(model) <= maxModelName && utf8.ValidString(model) {
		a, ok = l.open(model), true
	}
	if ok {
		change(&a.Account, u, a.price.bill(u))
		return
	}
	price, _ := l.prices.Lookup(model)
	change(&l.accounts[otherModel].Account, u, price.bill(u))
}

// plausible keeps a provider's odd figures from running counters backwards.
func plausible(u llm.Usage) llm.Usage {
	u.Input, u.Output = max(u.Input, 0), max(u.Output, 0)
	u.CacheRead = min(max(u.CacheRead, 0), u.Input)
	u.CacheWrite = min(max(u.CacheWrite, 0), u.Input-u.CacheRead)
	u.CacheWriteLong = min(max(u.CacheWriteLong, 0), u.CacheWrite)
	return u
}

// Forwarded records what the provider charged for a client's request.
func (l *Ledger) Forwarded(model string, usage llm.Usage) {
	l.post(model, usage, func(a *Account, u llm.Usage, b bill) {
		a.Provider.Input += u.Input
		a.Provider.CacheRead += u.CacheRead
		a.Provider.CacheWrite += u.CacheWrite
		a.Provider.CacheWriteLong += u.CacheWriteLong
		a.Provider.Output += u.Output
		a.Spent += b.paid()
		a.Saved[SavedProviderCache] = a.Saved[SavedProviderCache].plus(u.CacheRead, b.readDiscount)
		a.Costs[CostWritePremium] = a.Costs[CostWritePremium].plus(u.CacheWrite, b.writePremium)
	})
}

// Hit records an answer served from the cache. It is valued as it was billed,
// provider's discount included, since a second call would have had that too.
func (l *Ledger) Hit(model string, cause Cause, usage llm.Usage) {
	l.post(model, usage, func(a *Account, u llm.Usage, b bill) {
		a.Saved[cause] = a.Saved[cause].plus(u.Input+u.Output, b.listPrice-b.readDiscount)
	})
}

// WouldHit records a hit that shadow mode held back.
func (l *Ledger) WouldHit(model string, usage llm.Usage) {
	l.post(model, usage, func(a *Account, u llm.Usage, b bill) {
		a.Shadow = a.Shadow.plus(u.Input+u.Output, b.listPrice-b.readDiscount)
	})
}

// Cost records a call that Reprise made itself.
func (l *Ledger) Cost(model string, cause Cause, usage llm.Usage) {
	l.post(model, usage, func(a *Account, u llm.Usage, b bill) {
		a.Costs[cause] = a.Costs[cause].plus(u.Input+u.Output, b.paid())
	})
}

// Statement is a copy of the ledger with its totals.
type Statement struct {
	Accounts []Account        `json:"models"`
	Saved    map[Cause]Amount `json:"saved"`
	Costs    map[Cause]Amount `json:"costs"`
	Shadow   Amount           `json:"shadow"`
	Spent    float64          `json:"spent_dollars"`
	// Net is what hits saved, less embeddings, the judge and summaries.
	Net float64 `json:"net_saved_dollars"`
	// ProviderNet is what the provider's cache saved, less write premiums. It
	// stands apart because some of it would have happened without Reprise.
	ProviderNet float64 `json:"provider_cache_net_dollars"`
}

// Statement returns the ledger as it stands.
func (l *Ledger) Statement() Statement {
	s := Statement{Saved: map[Cause]Amount{}, Costs: map[Cause]Amount{}}
	l.mu.Lock()
	for _, a := range l.accounts {
		account := a.Account
		account.Saved, account.Costs = copyAdding(a.Saved, s.Saved), copyAdding(a.Costs, s.Costs)
		s.Accounts = append(s.Accounts, account)
		s.Shadow = s.Shadow.plus(int(a.Shadow.Tokens), a.Shadow.Dollars)
		s.Spent += a.Spent
	}
	l.mu.Unlock()

	slices.SortFunc(s.Accounts, func(a, b Account) int { return cmp.Compare(a.Model, b.Model) })
	for _, cause := range hitCauses {
		s.Net += s.Saved[cause].Dollars
	}
	s.Net -= s.Costs[CostEmbedding].Dollars + s.Costs[CostJudge].Dollars + s.Costs[CostSummary].Dollars
	s.ProviderNet = s.Saved[SavedProviderCache].Dollars - s.Costs[CostWritePremium].Dollars
	return s
}

// copyAdding returns a copy of amounts, and adds them to totals.
func copyAdding(amounts, totals map[Cause]Amount) map[Cause]Amount {
	copied := make(map[Cause]Amount, len(amounts))
	for cause, amount := range amounts {
		copied[cause] = amount
		totals[cause] = totals[cause].plus(int(amount.Tokens), amount.Dollars)
	}
	return copied
}
