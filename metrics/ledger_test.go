package metrics

import (
	"fmt"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/llm"
)

func TestSavingsAreNetOfCostsAndTheProvidersCacheStandsApart(t *testing.T) {
	l := NewLedger(BuiltInPrices())
	const model = "claude-sonnet-4-6" // 3 in, 0.30 read, 3.75 or 6 written, 15 out
	l.Forwarded(model, llm.Usage{Input: 1e6, CacheWrite: 600_000, CacheWriteLong: 200_000})
	l.Forwarded(model, llm.Usage{Input: 1e6, CacheRead: 1e6})
	l.Hit(model, SavedSemantic, llm.Usage{Input: 1e6, CacheWrite: 1e6, Output: 1e6})
	l.Cost("text-embedding-3-small", CostEmbedding, llm.Usage{Input: 1e6})

	s := l.Statement()
	const premium = 0.4*0.75 + 0.2*3
	require.InDelta(t, 3+premium+0.30, s.Spent, 1e-9)
	require.InDelta(t, 2.70-premium, s.ProviderNet, 1e-9)
	require.InDelta(t, 18-0.02, s.Net, 1e-9)
	require.EqualValues(t, 2e6, s.Saved[SavedSemantic].Tokens)
}

func TestALongPromptRaisesTheRatesOfTheWholeRequest(t *testing.T) {
	price, _ := BuiltInPrices().Lookup("gpt-5.4")
	require.InDelta(t, 0.272*2.5+15, price.bill(llm.Usage{Input: 272_000, Output: 1e6}).paid(), 1e-9)
	require.InDelta(t, 0.3*5+22.5, price.bill(llm.Usage{Input: 300_000, Output: 1e6}).paid(), 1e-9)
}

func TestAnUnknownModelCountsTokensAndNoDollars(t *testing.T) {
	l := NewLedger(BuiltInPrices())
	l.Hit("gpt-4o-homemade", SavedExact, llm.Usage{Input: 5, Output: 6})
	require.Equal(t, Amount{Tokens: 11}, l.Statement().Saved[SavedExact])

	for _, known := range []string{"gpt-4o-2024-08-06", "openai/gpt-4o", "claude-haiku-4-5-20251001", "anthropic/claude-sonnet-4.6"} {
		_, ok := BuiltInPrices().Lookup(known)
		require.True(t, ok, known)
	}
}

func TestClientsCannotMultiplyOrBreakTheSeries(t *testing.T) {
	m := New(BuiltInPrices())
	m.Ledger.Forwarded("bad\xffname", llm.Usage{Input: 1, CacheRead: 5, Output: -3})
	for i := range 1000 {
		m.Ledger.Hit(fmt.Sprint("model-", i), SavedExact, llm.Usage{Input: 1})
	}
	s := m.Ledger.Statement()
	require.Len(t, s.Accounts, maxModels+1)
	require.EqualValues(t, 1000, s.Saved[SavedExact].Tokens)
	require.EqualValues(t, 1, s.Saved[SavedProviderCache].Tokens)

	problems, err := testutil.GatherAndLint(m.Registry)
	require.NoError(t, err)
	require.Empty(t, problems)
}

func TestTheOperatorsPricesOverrideTheBuiltInOnes(t *testing.T) {
	prices := BuiltInPrices()
	require.NoError(t, prices.Override(strings.NewReader("\ufeff"+`{"gpt-4o": {"input": 1}, "mine": {"context": 8192}}`)))
	require.EqualValues(t, 1, prices["gpt-4o"].Input)
	require.Equal(t, 8192, prices["mine"].Context)
	require.Contains(t, prices, "gpt-4.1")
	require.NoError(t, prices.Override(strings.NewReader(`{"free-reads": {"input": 1, "cache_read": 0}}`)))
	require.Zero(t, prices["free-reads"].bill(llm.Usage{Input: 100, CacheRead: 100}).paid())

	require.ErrorContains(t, prices.Override(strings.NewReader(`{"m": {"inptu": 1}}`)), "inptu")
	require.ErrorContains(t, prices.Override(strings.NewReader(`{"m": {"input": -1}}`)), "negative")
	require.ErrorContains(t, prices.Override(strings.NewReader("{\n\"m\": {\"input\": \"1\"}}")), "line 2")
	require.ErrorContains(t, prices.Override(strings.NewReader(`{} {}`)), "one JSON object")
}
