package models

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/metrics"
)

func TestCurrentModelsHavePricesAndWindows(t *testing.T) {
	const names = `gpt-6-astra gpt-6.2-astra gpt-6.3-astra gpt-6.1-sol gpt-6.2-sol gpt-6.1-terra gpt-6-sol gpt-6-luna
		gpt-5.6-sol gpt-5.6-terra gpt-5.6-luna gpt-5.5 gpt-5.5-2026-04-23 gpt-5.5-pro gpt-5.5-pro-2026-04-23 gpt-5.4
		gpt-5.4-mini gpt-5.4-mini-2026-03-17 gpt-5.2 gpt-5.2-2025-12-11 gpt-5.2-pro gpt-5.2-pro-2025-12-11
		gpt-daybreak-blue-latest gpt-daybreak-red-latest gpt-5.6-cyber gpt-6-cyber gpt-6-rosalind gpt-6.2-astra-law
		text-embedding-3-small text-embedding-3-large
		claude-fable-5 claude-fable-5-1 claude-fable-5-2 claude-mythos-5 claude-mythos-5-1 claude-mythos-5-2
		claude-opus-4-6 claude-opus-4-7 claude-opus-4-8 claude-opus-5 claude-opus-5-5 claude-opus-5-6
		claude-sonnet-4-6 claude-sonnet-5 claude-sonnet-5-5 claude-sonnet-5-6 claude-haiku-4-5 claude-haiku-4-5-20251001 claude-haiku-5-5
		gemini-2.5-pro gemini-3.8-flash gemini-4-argon deepseek-v4-pro deepseek-v4-flash
		mistral-large-latest mistral-medium-latest mistral-small-latest codestral-latest`
	catalog := BuiltIn()
	for name := range strings.FieldsSeq(names) {
		facts, _ := catalog.Lookup(name)
		assert.True(t, facts.Priced() && facts.Context > 0, name)
	}
	assert.True(t, catalog["gpt-rosalind-research"].Priced())
	for _, name := range []string{"gpt-5-mini", "gpt-5.4-mini"} {
		assert.Equal(t, []int{400_000, 272_000}, []int{catalog[name].Context, catalog[name].MaxInput})
	}
}

func TestHostsNamesLeadToTheModel(t *testing.T) {
	catalog := BuiltIn()
	for name, own := range map[string]string{
		"gpt-4o-2024-08-06": "gpt-4o", "openai/gpt-4o": "gpt-4o", "openai/gpt-5.5:nitro": "gpt-5.5",
		"anthropic/claude-sonnet-4.6": "claude-sonnet-4-6", "mistralai/mistral-large": "mistral-large-latest",
		"google/gemini-2.5-pro": "gemini-2.5-pro", "models/gemini-2.5-pro": "gemini-2.5-pro", "DeepSeek-V4-Pro": "deepseek-v4-pro",
		"claude-haiku-4-5@20251001": "claude-haiku-4-5", "publishers/anthropic/models/claude-opus-5-5@default": "claude-opus-5-5",
		"anthropic.claude-haiku-4-5-20251001-v1:0": "claude-haiku-4-5", "global.anthropic.claude-opus-4-6-v1": "claude-opus-4-6",
		"arn:aws:bedrock:us-east-1:123456789012:inference-profile/global.anthropic.claude-opus-5-5": "claude-opus-5-5",
		"ft:gpt-4.1-2025-04-14:shop::abc123": "ft:gpt-4.1-2025-04-14",
	} {
		facts, _ := catalog.Lookup(name)
		require.True(t, catalog[own].Priced(), own)
		assert.Equal(t, catalog[own], facts, name)
	}
	regional, _ := catalog.Lookup("us.anthropic.claude-opus-5-5")
	assert.InDelta(t, 1.1*catalog["claude-opus-5-5"].Input, regional.Input, 1e-9)
	for _, unknown := range []string{"", "gpt-4o-homemade", "deepseek/deepseek-v4-pro:free", strings.Repeat("a/", 1000)} {
		assert.Equal(t, metrics.Bill{Tokens: metrics.Tokens{Input: 5}}, catalog.Bill(unknown, llm.Usage{Input: 5}), unknown)
	}
}

func TestBills(t *testing.T) {
	for name, c := range map[string]struct {
		model string
		usage llm.Usage
		paid  float64
	}{
		"at the limit of a short prompt": {"gpt-5.4", llm.Usage{Input: 272_000, Output: 1e6}, 0.272*2.5 + 15},
		"a long prompt raises all rates": {"gpt-5.4", llm.Usage{Input: 300_000, Output: 1e6}, 0.3*5 + 22.5},
		"writes for 12 hours":            {"gpt-6.2-sol", llm.Usage{Input: 100_000, CacheWrite: 50_000, CacheWriteLong: 20_000}, 0.05*2 + 0.03*2.5 + 0.02*5},
		"reads, and writes for an hour":  {"claude-opus-5-5", llm.Usage{Input: 1e6, CacheRead: 500_000, CacheWrite: 100_000, CacheWriteLong: 100_000}, 0.4*4 + 0.5*0.2 + 0.1*8},
		"odd figures":                    {"gpt-4o", llm.Usage{Input: 1e6, CacheRead: 5e6, Output: -3}, 1.25},
	} {
		assert.InDelta(t, c.paid, BuiltIn().Bill(c.model, c.usage).Paid(), 1e-9, name)
	}
}

func TestTheOperatorsPricesOverrideTheBuiltInOnes(t *testing.T) {
	prices := BuiltIn()
	require.NoError(t, prices.Override(strings.NewReader("\ufeff"+`{"gpt-4o": {"input": 1}, "mine": {"context": 8192}}`)))
	require.EqualValues(t, 1, prices["gpt-4o"].Input)
	require.Equal(t, 8192, prices["mine"].Context)
	require.Contains(t, prices, "gpt-4.1")
	require.NoError(t, prices.Override(strings.NewReader(`{"free-reads": {"input": 1, "cache_read": 0}}`)))
	require.Zero(t, prices["free-reads"].Bill(llm.Usage{Input: 100, CacheRead: 100}).Paid())

	require.ErrorContains(t, prices.Override(strings.NewReader(`{"m": {"inptu": 1}}`)), "inptu")
	require.ErrorContains(t, prices.Override(strings.NewReader(`{"m": {"input": -1}}`)), "negative")
	require.ErrorContains(t, prices.Override(strings.NewReader("{\n\"m\": {\"input\": \"1\"}}")), "line 2")
	require.ErrorContains(t, prices.Override(strings.NewReader(`{} {}`)), "one JSON object")
}
