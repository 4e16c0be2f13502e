package main

import (
	"encoding/json/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReplayTellsAFaithfulPromptFromAChangedOne(t *testing.T) {
	replay := func(messages string) error {
		var c conversation
		require.NoError(t, json.Unmarshal([]byte(`{"messages":[`+messages+`]}`), &c))
		return withServer("memory", func(b *bench) error { return b.replay([]conversation{c}) })
	}
	const (
		ask    = `{"role":"user","content":"Where is it?"},`
		call   = `{"role":"assistant","content":null,"tool_calls":[{"id":"1","type":"function","function":{"name":"f","arguments":"{}"}}]},`
		result = `{"role":"tool","tool_call_id":"1","name":"f","content":"Oslo"},`
		answer = `{"role":"assistant","content":"In Oslo."}`
	)
	assert.NoError(t, replay(ask+call+result+answer))
	assert.ErrorContains(t, replay(ask+call+ask+answer), "differ", "a call without a result is left out")
}
