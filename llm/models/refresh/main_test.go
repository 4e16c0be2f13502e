package main

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/llm/models"
)

func TestTheTableUpdatesFactsAndKeepsRetiredModels(t *testing.T) {
	const table = `{
		"sample_spec": {"max_input_tokens": "a description"},
		"gpt-9": {"litellm_provider": "openai", "mode": "chat", "max_input_tokens": 922000, "input_cost_per_token": 2e-6, "output_cost_per_token": 1e-5,
			"input_cost_per_token_above_272k_tokens": 4e-6, "output_cost_per_token_above_272k_tokens": 1.5e-5},
		"azure/gpt-9": {"litellm_provider": "azure", "mode": "chat", "input_cost_per_token": 3e-6},
		"us.openai.gpt-9": {"litellm_provider": "bedrock_converse", "mode": "chat", "input_cost_per_token": 2.2e-6},
		"gpt-painter": {"litellm_provider": "openai", "mode": "image_generation", "input_cost_per_token": 1e-6}}`
	var out strings.Builder
	require.NoError(t, refresh(models.Catalog{"gpt-9": {Input: 7}, "gpt-1": {Input: 1}}, strings.NewReader(table), &out))
	got := models.Catalog{}
	require.NoError(t, got.Override(strings.NewReader(out.String())))
	assert.Equal(t, models.Catalog{
		"gpt-1": {Input: 1}, "us.openai.gpt-9": {Input: 2.2},
		"gpt-9": {Input: 2, Output: 10, Context: 1_050_000, MaxInput: 922_000, LongPrompt: models.LongPrompt{Above: 272_000, Input: 2, Output: 1.5}},
	}, got)

	assert.Error(t, refresh(models.Catalog{}, strings.NewReader(""), io.Discard))
	assert.Error(t, refresh(models.Catalog{}, strings.NewReader("{}"), io.Discard))
}
