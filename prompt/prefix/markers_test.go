package prefix

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/anthropic"
	"github.com/reprise-proxy/reprise/llm/chat"
	"github.com/reprise-proxy/reprise/llm/responses"
)

const sonnet = "claude-sonnet-4-6"

func TestEachProviderGetsOnlyTheMarkerThatItKnows(t *testing.T) {
	for _, c := range []struct {
		profile Profile
		format  llm.Format
		model   string
		marker  string
	}{
		{Anthropic, anthropic.Format{}, sonnet, "cache_control"},
		{Anthropic, anthropic.Format{}, "claude-haiku-4-5", ""}, // under its minimum
		{Anthropic, chat.Format{}, sonnet, ""},
		{OpenRouter, chat.Format{}, "anthropic/claude-sonnet-4.6", "cache_control"},
		{OpenRouter, chat.Format{}, "meta-llama/llama-4", ""},
		{OpenAI, chat.Format{}, "gpt-5.6", "prompt_cache_breakpoint"},
		{OpenAI, responses.Format{}, "gpt-6-luna", ""}, // instructions cannot take one
		{OpenAI, chat.Format{}, "gpt-5.5", ""},
		{Azure, chat.Format{}, "gpt-6.1-sol", "prompt_cache_breakpoint"},
		{Azure, chat.Format{}, "gpt-35-turbo", ""},
		{Gemini, chat.Format{}, "gemini-2.5-pro", ""},
		{Generic, anthropic.Format{}, sonnet, ""},
		{Generic, chat.Format{}, "gpt-5.6", ""},
	} {
		r := newRig(t, c.format, Options{Profile: c.profile})
		assert.True(t, r.send(prompt{model: c.model, system: policy, turns: []string{question(0)}}).unchanged(), "%+v", c)
		got := r.send(prompt{model: c.model, system: policy, turns: []string{question(1)}})
		if c.marker == "" {
			assert.True(t, got.unchanged(), "%+v", c)
			continue
		}
		assert.Contains(t, string(got.Messages[0].Raw), c.marker, "%+v", c)
		assert.Equal(t, 1, got.markers(), "%+v", c)
		assert.Equal(t, got.sent, r.encode(got.plan.WithoutAdditions()).Body)

		r.planner.Refused("another tenant", c.model)
		assert.True(t, r.sendBody(got.sent).plan.Added)
		r.planner.Refused(r.tenant, c.model)
		assert.True(t, r.sendBody(got.sent).unchanged())
	}
}

func TestAMarkerEndsTheStaticText(t *testing.T) {
	for name, c := range map[string]struct {
		prompt  func(n int) prompt
		message int
		static  string
	}{
		"before a clock":   {func(n int) prompt { return prompt{system: join(clockAt(n), policy), turns: []string{"Hi"}} }, 0, policy},
		"question first":   {func(n int) prompt { return asking(join(question(n), titled)) }, 1, titled},
		"question already": {func(n int) prompt { return asking(join(handbook, question(n))) }, 1, handbook},
	} {
		r := newRig(t, anthropic.Format{}, Options{Profile: Anthropic})
		for n := range 5 {
			p := c.prompt(n)
			p.model = sonnet
			if got := r.send(p); n > 0 {
				part := got.Messages[c.message].Parts[0]
				assert.True(t, part.Text() == c.static, name)
				assert.Contains(t, string(part.Raw), "cache_control", name)
				assert.Equal(t, 1, got.markers(), name)
			}
		}
	}
}

func TestNoPremiumIsPaidForPromptsThatDoNotComeBackInTime(t *testing.T) {
	r := newRig(t, anthropic.Format{}, Options{Profile: Anthropic})
	for n := range 10 {
		assert.True(t, r.send(prompt{model: sonnet, system: manual(fmt.Sprint("topic", n), 50), turns: []string{"Hi"}}).unchanged())
	}
	for n := range 10 {
		r.now = r.now.Add(6 * time.Minute)
		assert.Zero(t, r.send(prompt{model: sonnet, system: policy, turns: []string{join(handbook, question(n))}}).markers())
	}
}

func TestWritesFollowWhatIsReadAgain(t *testing.T) {
	r := newRig(t, anthropic.Format{}, Options{Profile: Anthropic})
	firstTurns, lastTurns := 0, 0
	for n := range 30 {
		p := prompt{model: sonnet, system: manual(fmt.Sprint("topic", n), 50), turns: []string{"Hi"}}
		firstTurns += min(1, r.send(p).markers())
		p.turns = append(p.turns, "Hello.", "Bye")
		lastTurns += strings.Count(string(r.send(p).Messages[3].Raw), "cache_control")
	}
	assert.GreaterOrEqual(t, firstTurns, 28, "every first turn is read by a second")
	assert.LessOrEqual(t, lastTurns, 1, "no second turn is read by a third")
}

func TestAConversationThatGoesOnHasItsHistoryMarked(t *testing.T) {
	r := newRig(t, anthropic.Format{}, Options{Profile: Anthropic})
	p := prompt{model: sonnet, tools: []string{"bag", "seat", "meal"}, system: join(clockAt(0), policy), turns: []string{"Hi"}}
	for n := range 8 {
		got := r.send(p)
		assert.LessOrEqual(t, got.markers(), 4)
		assert.Equal(t, n > 0, strings.Contains(string(got.Messages[len(got.Messages)-1].Raw), "cache_control"), "turn %d", n)
		p.turns = append(p.turns, "Yes.", question(n))
	}
}

func TestNothingIsAddedOrMovedWhenTheClientSetsMarkers(t *testing.T) {
	r := newRig(t, anthropic.Format{}, Options{Profile: Anthropic})
	mark := `"cache_control":{"type":"ephemeral"}`
	for n := range 4 {
		system := string(llm.TextPart(join(clockAt(n), policy)).Literal)
		four := `{"model":"` + sonnet + `","max_tokens":9,"tools":[{"name":"b"},{"name":"a","cache_control":{"type":"ephemeral","ttl":"1h"}}],` +
			`"system":[{"type":"text","text":` + system + `,` + mark + `}],` +
			`"messages":[{"role":"user","content":[{"type":"text","text":"a",` + mark + `},{"type":"text","text":"b",` + mark + `}]}]}`
		assert.True(t, r.sendBody([]byte(four)).unchanged())
		automatic := prompt{model: sonnet, system: policy, turns: []string{question(n)}, extra: map[string]any{"cache_control": map[string]any{"type": "ephemeral"}}}
		assert.True(t, r.send(automatic).unchanged())
	}
}

func TestADeferredToolIsNeverMarked(t *testing.T) {
	for _, deferred := range [][]bool{{false, false, true}, {true, false, false}, {false, true, false, true}, {true, true}} {
		var tools []any
		lastLoaded := -1
		for i, d := range deferred {
			tools = append(tools, map[string]any{"name": fmt.Sprint("tool", i), "description": policy, "defer_loading": d})
			if !d {
				lastLoaded = i
			}
		}
		r := newRig(t, anthropic.Format{}, Options{Profile: Anthropic})
		for n := range 3 {
			got := r.send(prompt{model: sonnet, system: question(n), turns: []string{"Hi"}, extra: map[string]any{"tools": tools}})
			for i, tool := range got.Tools {
				assert.Equal(t, n > 0 && i == lastLoaded, strings.Contains(string(tool.Raw), "cache_control"), "%v, request %d, tool %d", deferred, n, i)
			}
		}
	}
}

func TestPromptsThatShareAPrefixShareARoutingKey(t *testing.T) {
	key := func(profile Profile, system string, extra map[string]any) string {
		got := newRig(t, chat.Format{}, Options{Profile: profile}).send(prompt{model: "gpt-4o", system: system, turns: []string{"Hi"}, extra: extra})
		return got.Source.Get("prompt_cache_key").Text()
	}
	first := key(OpenAI, join(clockAt(0), policy), nil)
	require.NotEmpty(t, first)
	assert.LessOrEqual(t, len(first), 64)
	assert.Equal(t, first, key(OpenAI, join(clockAt(1), policy, "User: Ana"), nil))
	assert.NotEqual(t, first, key(OpenAI, join(clockAt(0), handbook), nil))
	assert.Equal(t, "mine", key(OpenAI, join(clockAt(0), policy), map[string]any{"prompt_cache_key": "mine"}))
	assert.Empty(t, key(OpenAI, join(policy, clockAt(0)), nil))
	assert.Empty(t, key(Generic, join(clockAt(0), policy), nil))
}

func TestClaudeMinimumsFollowTheModel(t *testing.T) {
	for model, want := range map[string]int{
		"claude-opus-5": 512, "claude-sonnet-5-5": 512, "claude-haiku-5-5-20261101": 512, "claude-fable-5-1": 512,
		"claude-opus-4-8": 1024, "claude-sonnet-5": 1024, "claude-sonnet-4-20250514": 1024, "claude-3-7-sonnet-latest": 1024,
		"claude-opus-4-7": 2048, "claude-opus-4.6": 4096, "claude-haiku-4-5-20251001": 4096,
	} {
		assert.Equal(t, want, claudeRules(model, true).minimum, model)
	}
}

func TestProfilesAreFoundByHostOrName(t *testing.T) {
	for address, want := range map[string]Profile{
		"https://API.openai.com:443/v1": OpenAI, "https://acme.openai.azure.com/openai/v1": Azure,
		"https://acme.cognitiveservices.azure.com": Azure, "https://acme.services.ai.azure.com": Azure, "https://acme.azure-api.net": Azure,
		"https://acme.openai.azure.us": Azure, "https://acme.openai.azure.cn": Azure, "https://acme.cloudapp.azure.com": Generic,
		"https://api.anthropic.com/v1": Anthropic, "https://openrouter.ai/api/v1": OpenRouter,
		"https://api.openai.com.example.org/v1": Generic, "http://127.0.0.1:8000/v1": Generic,
	} {
		upstream, err := url.Parse(address)
		require.NoError(t, err)
		assert.Equal(t, want, Detect(upstream), address)
		assert.Equal(t, want != Generic, want.AllowsStreamUsage())
		parsed, err := ParseProfile(want.String())
		require.NoError(t, err)
		assert.Equal(t, want, parsed)
	}
	_, err := ParseProfile("opnai")
	assert.ErrorContains(t, err, "llamacpp")
}
