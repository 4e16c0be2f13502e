package metrics

import (
	"cmp"
	"maps"
	"slices"
)

// Amount is a number of tokens and their price. Dollars stays zero for a
// model without a price.
type Amount struct {
	Tokens  int64   `json:"tokens"`
	Dollars float64 `json:"dollars"`
}

// Plus returns the sum.
func (a Amount) Plus(b Amount) Amount { return Amount{a.Tokens + b.Tokens, a.Dollars + b.Dollars} }

// Account is one model's part of the ledger.
type Account struct {
	Model string `json:"model"`
	// Priced is false if the dollars leave out any tokens, which Unpriced counts.
	Priced   bool  `json:"priced"`
	Unpriced int64 `json:"unpriced_tokens"`

	Saved map[Cause]Amount `json:"saved"`
	Costs map[Cause]Amount `json:"costs"`
	// Shadow is what shadow mode would have saved.
	Shadow Amount `json:"shadow"`

	// Provider sums the usage of forwarded requests, and Spent their price.
	Provider Tokens  `json:"provider"`
	Spent    float64 `json:"spent_dollars"`
}

func (a *Account) add(b Account) {
	for cause, amount := range b.Saved {
		a.Saved[cause] = a.Saved[cause].Plus(amount)
	}
	for cause, amount := range b.Costs {
		a.Costs[cause] = a.Costs[cause].Plus(amount)
	}
	a.Shadow, a.Provider, a.Spent = a.Shadow.Plus(b.Shadow), a.Provider.plus(b.Provider), a.Spent+b.Spent
	a.Unpriced += b.Unpriced
	a.Priced = a.Unpriced == 0
}

// Statement is the ledger since start-up, over all tenants.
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
	ProviderNet float64  `json:"provider_cache_net_dollars"`
	Unpriced    []string `json:"unpriced_models" doc:"The models that the dollars leave out, because they have no price."`
}

// Statement returns the ledger as it stands. It adds in a fixed order, so that
// the same ledger gives the same figures to the last digit.
func (l *Ledger) Statement() Statement {
	accounts := l.copyAccounts()
	keys := slices.SortedFunc(maps.Keys(accounts), func(a, b accountKey) int {
		return cmp.Or(cmp.Compare(a.model, b.model), cmp.Compare(a.tenant, b.tenant))
	})
	var s Statement
	total := l.newAccount("")
	for i, key := range keys {
		if i == 0 || key.model != keys[i-1].model {
			s.Accounts = append(s.Accounts, *l.newAccount(key.model))
		}
		s.Accounts[len(s.Accounts)-1].add(accounts[key])
		total.add(accounts[key])
	}
	for _, a := range s.Accounts {
		if !a.Priced {
			s.Unpriced = append(s.Unpriced, a.Model)
		}
	}
	s.Saved, s.Costs, s.Shadow, s.Spent = total.Saved, total.Costs, total.Shadow, total.Spent
	for _, cause := range l.hitCauses {
		s.Net += s.Saved[cause].Dollars
	}
	s.Net -= s.Costs[CostEmbedding].Dollars + s.Costs[CostJudge].Dollars + s.Costs[CostSummary].Dollars
	s.ProviderNet = s.Saved[SavedProviderCache].Dollars - s.Costs[CostWritePremium].Dollars
	return s
}
