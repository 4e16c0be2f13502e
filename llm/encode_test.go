package llm_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/llm"
)

func editText(m *llm.Message, text string) {
	m.Parts[0].Literal, m.Edited = llm.TextPart(text).Literal, true
}

func mark(index int, marker llm.Marker) func(*llm.Request) {
	return func(r *llm.Request) {
		m := &r.Messages[index]
		m.Parts[len(m.Parts)-1].Marker, m.Edited = marker, true
	}
}

func prepend(m llm.Message) func(*llm.Request) {
	return func(r *llm.Request) { r.Messages = slices.Insert(r.Messages, 0, m) }
}

func TestAnEditChangesNothingElse(t *testing.T) {
	const (
		a, b       = `{"role":"user", "content":"a","x":1.0}`, `{"content":"\u0062","role":"assistant"}`
		ephemeral  = `"cache_control":{"type":"ephemeral"}`
		breakpoint = `"prompt_cache_breakpoint":{"mode":"explicit"}`
	)
	system := llm.Message{Role: llm.System, Parts: []llm.Part{llm.TextPart("s")}}
	topLevel := llm.Message{Role: llm.System, Parts: system.Parts, TopLevel: true}
	dropFirst := func(r *llm.Request) { r.Messages = r.Messages[1:] }
	shorten := func(r *llm.Request) { editText(&r.Messages[0], "z") }
	for name, c := range map[string]struct {
		f          llm.Format // nil for all
		body, want string
		edit       func(*llm.Request)
	}{
		"reorder": {nil, `{ "temperature": 0, "LIST": [` + a + `,` + b + `], "s":{"why":0,"answer":0} }`, `{ "temperature": 0, "LIST": [` + b + `,` + a + `], "s":{"why":0,"answer":0} }`,
			func(r *llm.Request) { slices.Reverse(r.Messages) }},
		"drop":      {nil, `{"LIST":[` + a + `,` + b + `]}`, `{"LIST":[` + b + `]}`, dropFirst},
		"text":      {nil, `{"LIST":[` + a + `]}`, `{"LIST":[{"role":"user", "content":"z","x":1.0}]}`, shorten},
		"part text": {nil, `{"LIST":[{"role":"user","content":[{"text":"a","type":"TEXT","x":0}]}]}`, `{"LIST":[{"role":"user","content":[{"text":"z","type":"TEXT","x":0}]}]}`, shorten},
		"add part": {nil, `{"LIST":[{"role":"user","content":"a"}]}`, `{"LIST":[{"role":"user","content":[{"type":"TEXT","text":"a"},{"type":"TEXT","text":"b"}]}]}`,
			func(r *llm.Request) {
				m := &r.Messages[0]
				m.Parts, m.Edited = append(m.Parts, llm.TextPart("b")), true
			}},
		"marker": {nil, `{"LIST":[{"role":"user","content":"a"}]}`, `{"LIST":[{"role":"user","content":[{"type":"TEXT","text":"a",` + ephemeral + `}]}]}`, mark(0, llm.CacheControl)},
		"tools": {nil, `{"tools":[{"name":"b"},{"name":"a"}],"LIST":[]}`, `{"tools":[{"name":"a"},{"name":"b",` + ephemeral + `}],"LIST":[]}`,
			func(r *llm.Request) { slices.Reverse(r.Tools); r.Tools[1].Marker = llm.CacheControl }},
		"no tools": {nil, `{ "tools":[{"name":"b"}], "LIST":[]}`, `{ "LIST":[]}`, func(r *llm.Request) { r.Tools = nil }},
		"extra": {nil, `{"a":1,"LIST":[]}`, `{"a":2,"LIST":[],"b":3}`,
			func(r *llm.Request) {
				r.Extra = []llm.Field{{Name: "b", Raw: []byte("3")}, {Name: "a", Raw: []byte("2")}}
			}},

		"ask usage":        {chatAPI, `{"stream":true,"stream_options":{"x":1}}`, `{"stream":true,"stream_options":{"x":1,"include_usage":true}}`, func(r *llm.Request) { r.AskUsage = true }},
		"usage, no stream": {chatAPI, `{}`, `{}`, func(r *llm.Request) { r.AskUsage = true }},
		"client's limit":   {chatAPI, `{"model":"gpt-4o","max_tokens":9}`, `{"model":"gpt-4o","max_tokens":5}`, func(r *llm.Request) { r.SetMaxOutput = 5 }},
		"new limit":        {chatAPI, `{"model":"o3"}`, `{"model":"o3","max_completion_tokens":5}`, func(r *llm.Request) { r.SetMaxOutput = 5 }},
		"chat result":      {chatAPI, `{"messages":[{"role":"tool","content":"long","tool_call_id":"c"}]}`, `{"messages":[{"role":"tool","content":"z","tool_call_id":"c"}]}`, shorten},
		"drop reasoning": {chatAPI, `{"messages":[{"role":"assistant","reasoning_content":"r","content":null,"refusal":null,"tool_calls":[{"id":"c","extra_content":{}}]}]}`,
			`{"messages":[{"role":"assistant","content":null,"refusal":null,"tool_calls":[{"id":"c","extra_content":{}}]}]}`,
			func(r *llm.Request) { m := &r.Messages[0]; m.Parts, m.Edited = m.Parts[1:], true }},

		"mark system":   {anthropicAPI, `{"system":"s","messages":[]}`, `{"system":[{"type":"text","text":"s",` + ephemeral + `}],"messages":[]}`, mark(0, llm.CacheControl)},
		"add system":    {anthropicAPI, `{"messages":[` + a + `]}`, `{"messages":[` + a + `],"system":"s"}`, prepend(topLevel)},
		"hoist system":  {anthropicAPI, `{"messages":[` + a + `]}`, `{"messages":[` + a + `],"system":"s"}`, prepend(system)},
		"remove system": {anthropicAPI, `{"system":"s","messages":[]}`, `{"messages":[]}`, dropFirst},
		"mark thinking": {anthropicAPI, `{"messages":[{"role":"assistant","content":[{"type":"thinking"}]}]}`, `{"messages":[{"role":"assistant","content":[{"type":"thinking"}]}]}`, mark(0, llm.CacheControl)},
		"result keeps its image": {anthropicAPI, `{"messages":[{"role":"user","content":[{"type":"tool_result","is_error":true,"content":[{"type":"text","text":"long"},{"type":"image","source":{"url":"u"}}]}]}]}`,
			`{"messages":[{"role":"user","content":[{"type":"tool_result","is_error":true,"content":[{"type":"text","text":"z"},{"type":"image","source":{"url":"u"}}]}]}]}`, shorten},

		"mark instructions": {responsesAPI, `{"instructions":"s","input":"a"}`, `{"instructions":"s","input":"a"}`, mark(0, llm.Breakpoint)},
		"edit instructions": {responsesAPI, `{"input":"a","instructions":"s"}`, `{"input":"a","instructions":"z"}`, shorten},
		"add instructions":  {responsesAPI, `{"input":"a"}`, `{"input":"a","instructions":"s"}`, prepend(topLevel)},
		"drop instructions": {responsesAPI, `{"instructions":"s","input":"a"}`, `{"input":"a"}`, dropFirst},
		"input grows":       {responsesAPI, `{"input":"a"}`, `{"input":[{"type":"message","role":"system","content":"s"},{"role":"user","content":"a"}]}`, prepend(system)},
		"mark input":        {responsesAPI, `{"input":"a"}`, `{"input":[{"role":"user","content":[{"type":"input_text","text":"a",` + breakpoint + `}]}]}`, mark(0, llm.Breakpoint)},
		"mark output":       {responsesAPI, `{"input":[` + b + `]}`, `{"input":[` + b + `]}`, mark(0, llm.Breakpoint)},
		"item result":       {responsesAPI, `{"input":[{"type":"function_call_output","call_id":"c","output":"long"}]}`, `{"input":[{"type":"function_call_output","call_id":"c","output":"z"}]}`, shorten},
		"expanded":          {responsesAPI, `{"previous_response_id":"r","input":"a"}`, `{"input":"a"}`, func(r *llm.Request) { r.PreviousResponse = "" }},
	} {
		for _, f := range formats {
			if c.f == nil || c.f == f {
				original := parse(t, f, c.body)
				edited := original.Clone()
				c.edit(edited)
				assert.Equal(t, native(f, c.want), encode(t, edited), "%s: %s", f.Name(), name)
				assert.Equal(t, native(f, c.body), encode(t, original), "%s: %s changed the original", f.Name(), name)
			}
		}
	}
}

// toolLoops is one conversation in each format.
var toolLoops = map[llm.Format]string{
	chatAPI: `{"role":"user","content":[{"type":"text","text":"Where?"},{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}}]},
		{"role":"assistant","content":"Looking.","tool_calls":[{"id":"c1","type":"function","function":{"name":"f","arguments":"{\"q\":\"東京\"}"}},{"id":"c2","type":"function","function":{"name":"g","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"c1","content":"one"},{"role":"tool","tool_call_id":"c2","content":"two"},{"role":"assistant","content":"Here."}`,
	anthropicAPI: `{"role":"user","content":[{"type":"text","text":"Where?"},{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}}]},
		{"role":"assistant","content":[{"type":"text","text":"Looking."},{"type":"tool_use","id":"c1","name":"f","input":{"q":"東京"}},{"type":"tool_use","id":"c2","name":"g","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"one"},{"type":"tool_result","tool_use_id":"c2","content":"two"}]},{"role":"assistant","content":"Here."}`,
	responsesAPI: `{"type":"message","role":"user","content":[{"type":"input_text","text":"Where?"},{"type":"input_image","image_url":"data:image/png;base64,AAAA","detail":"auto"}]},
		{"type":"message","role":"assistant","content":"Looking."},{"type":"function_call","call_id":"c1","name":"f","arguments":"{\"q\":\"東京\"}"},{"type":"function_call","call_id":"c2","name":"g","arguments":"{}"},
		{"type":"function_call_output","call_id":"c1","output":"one"},{"type":"function_call_output","call_id":"c2","output":"two"},{"type":"message","role":"assistant","content":"Here."}`,
}

func adopt(t *testing.T, from, to llm.Format, messages string) (string, error) {
	adopted, err := to.Adopt(parse(t, from, `{"LIST":[`+messages+`]}`).Messages)
	var raws []string
	for _, message := range adopted {
		raws = append(raws, string(message.Raw))
	}
	return "[" + strings.Join(raws, ",") + "]", err
}

func TestAConversationConvertsBetweenAllFormats(t *testing.T) {
	eachFormat(t, func(t *testing.T, from llm.Format) {
		for _, to := range formats {
			got, err := adopt(t, from, to, toolLoops[from])
			require.NoError(t, err)
			assert.JSONEq(t, "["+toolLoops[to]+"]", got, "to %s", to.Name())
		}
	})
}

func TestConversionDropsWhatAProviderWouldRefuse(t *testing.T) {
	got, err := adopt(t, chatAPI, anthropicAPI, `{"role":"assistant","content":"","reasoning_content":"r","tool_calls":[{"id":"functions.f:0","function":{"name":"f","arguments":""}}]},{"role":"tool","tool_call_id":"functions.f:0","content":"x"}`)
	require.NoError(t, err)
	messages := parse(t, anthropicAPI, `{"messages":`+got+`}`).Messages
	require.Len(t, messages[0].Parts, 1)
	assert.Equal(t, "{}", messages[0].Parts[0].Text())
	assert.Regexp(t, `^\w+$`, messages[0].Parts[0].CallID)
	assert.Equal(t, messages[0].Parts[0].CallID, messages[1].Parts[0].CallID)
}

func TestWhatCannotBeConvertedIsNamed(t *testing.T) {
	for _, c := range []struct {
		from, to       llm.Format
		messages, want string
	}{
		{chatAPI, anthropicAPI, `{"role":"user","content":[{"type":"input_audio"}]}`, "input_audio"},
		{anthropicAPI, responsesAPI, `{"role":"user","content":[{"type":"document"}]}`, "document"},
		{anthropicAPI, chatAPI, `{"role":"user","content":[{"type":"tool_result","content":[{"type":"image","source":{"url":"u"}}]}]}`, "image"},
		{responsesAPI, chatAPI, `{"type":"custom_tool_call","input":"x"}`, "custom_tool_call"},
		{responsesAPI, chatAPI, `{"role":"user","content":[{"type":"input_image","file_id":"f"}]}`, "input_image"},
	} {
		_, err := adopt(t, c.from, c.to, c.messages)
		assert.Equal(t, &llm.ConvertError{Type: c.want, Format: c.to.Name()}, err)
	}
}
