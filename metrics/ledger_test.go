package metrics

import (
	"fmt"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func priced(tokens int, dollars float64) Bill {
	return Bill{Tokens: Tokens{Input: tokens}, Priced: true, ListPrice: dollars}
}

func TestSavingsAreNetOfCostsAndTheProvidersCacheStandsApart(t *testing.T) {
	l := New(Options{HitCauses: []Cause{"semantic", "approved"}}).Ledger
	written := Bill{Tokens: Tokens{Input: 1e6, CacheWrite: 1e6, Output: 1e6}, Priced: true, ListPrice: 18, WritePremium: 0.75}
	l.Post(Posting{Model: "m", Spent: written})
	l.Post(Posting{Model: "m", Spent: Bill{Tokens: Tokens{Input: 1e6, CacheRead: 1e6}, Priced: true, ListPrice: 3, ReadDiscount: 2.7}})
	l.Post(Posting{Model: "m", Spared: written, SparedBy: "semantic"})
	l.Post(Posting{Model: "m", Spared: priced(10, 1), SparedBy: "approved"})
	l.Post(Posting{Model: "m", Spared: priced(10, 5), SparedBy: "semantic", Shadow: true})
	l.Cost(OwnTenant, "embedder", CostEmbedding, priced(1e6, 0.02))

	s := l.Statement()
	assert.InDelta(t, 18.75+0.30, s.Spent, 1e-9)
	assert.InDelta(t, 2.70-0.75, s.ProviderNet, 1e-9)
	assert.InDelta(t, 18+1-0.02, s.Net, 1e-9)
	assert.EqualValues(t, 2e6, s.Saved["semantic"].Tokens)
	assert.Equal(t, Amount{10, 5}, s.Shadow)
	assert.Empty(t, s.Unpriced)
}

func TestClientsCannotMultiplyOrBreakTheSeries(t *testing.T) {
	m := New(Options{HitCauses: []Cause{"exact"}})
	m.Ledger.Post(Posting{Model: "bad\xffname", Spent: priced(1, 1)})
	for i := range 1000 {
		m.Ledger.Post(Posting{Tenant: fmt.Sprint(i), Model: fmt.Sprint("model-", i), Spared: Bill{Tokens: Tokens{Input: 1}}, SparedBy: "exact"})
	}
	m.Ledger.Post(Posting{Model: "real", Spent: priced(1, 1)})
	s := m.Ledger.Statement()
	assert.Len(t, s.Accounts, maxUnpricedAccounts+2)
	assert.Len(t, s.Unpriced, maxUnpricedAccounts+1)
	assert.Equal(t, Amount{Tokens: 1000}, s.Saved["exact"])

	problems, err := testutil.GatherAndLint(m.Registry)
	require.NoError(t, err)
	assert.Empty(t, problems)
}

func TestOnlySoManyNamedTenantsGetALabel(t *testing.T) {
	var names []string
	for i := range 3 * maxTenantLabels {
		names = append(names, fmt.Sprint("team-", i))
	}
	m := New(Options{Outcomes: []string{"miss"}, Tenants: names})
	for _, tenant := range append(names, "") {
		m.Request(tenant, "miss", NoReason, 0)
		m.Ledger.Post(Posting{Tenant: tenant, Model: "m", Spent: priced(1, 1)})
	}
	assert.Equal(t, maxTenantLabels+2, testutil.CollectAndCount(m.requests))
	assert.InDelta(t, 2*maxTenantLabels, testutil.ToFloat64(m.requests.WithLabelValues("miss", NoReason, other)), 0)
	assert.Equal(t, maxTenantLabels+3, testutil.CollectAndCount(m.Ledger, "reprise_provider_dollars_total"))
	assert.InDelta(t, len(names)+1, m.Ledger.Statement().Spent, 0)
}
