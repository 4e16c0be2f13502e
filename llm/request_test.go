package llm_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/llm"
)

func TestHarmlessDifferencesShareAContext(t *testing.T) {
	const base = `{"model":"m","x":{"a":[1,"b c"]},"tools":[{"type":"custom","name":"t"}],"LIST":[{"role":"user","content":[{"type":"TEXT","text":"A"},{"type":"TEXT","text":"Q"}]}]}`
	eachFormat(t, func(t *testing.T, f llm.Format) {
		for _, same := range []string{
			strings.Replace(base, `"Q"`, `"another question"`, 1),
			` { "LIST" : [ {"content": [{"text":"A", "type":"TEXT"}, {"text":"Q","type":"TEXT"}], "role":"user"} ], "tools":[ { "type": "custom", "name": "t" } ],` + "\n" + `"x": { "a": [ 1, "b c" ] }, "model":"m" } `,
			`{"stream":true,"stream_options":{"include_usage":true},"metadata":{"a":"b"},"service_tier":"flex","prediction":{},"prompt_cache_retention":"24h","prompt_cache_options":{"ttl":"30m"},"user":"u","safety_identifier":"s","prompt_cache_key":"k",` + base[1:],
			strings.NewReplacer(`"A"`, `"A","cache_control":{"type":"ephemeral"}`, `"Q"`, `"Q","prompt_cache_breakpoint":{}`, `"t"`, `"t","cache_control":{}`).Replace(base),
		} {
			req := parse(t, f, same)
			assert.Empty(t, req.Uncacheable, same)
			assert.Equal(t, contextOf(parse(t, f, base)), contextOf(req), same)
		}
	})
}

func TestWhateverCanChangeTheAnswerSeparatesContexts(t *testing.T) {
	list := func(messages string) string { return `{"model":"m","LIST":[` + messages + `]}` }
	const hi = `{"role":"user","content":"Hi"}`
	bodies := []string{
		asking(``), strings.Replace(asking(``), `"m"`, `"n"`, 1),
		asking(`,"temperature":0`), asking(`,"temperature":null`), asking(`,"unknown":1`), asking(`,"unknown":"1"`),
		asking(`,"a":"b c"`), asking(`,"a":"bc"`), asking(`,"a":["b\" c"]`), asking(`,"a":["b\"c"]`), asking(`,"a":1,"b":2`), asking(`,"a":2,"b":1`),
		asking(`,"s":{"why":1,"answer":2}`), asking(`,"s":{"answer":2,"why":1}`), asking(`,"s":{"user":1}`), asking(`,"s":{"cache_control":1}`),
		asking(`,"tools":[]`), asking(`,"tools":[{"type":"custom","name":"a"},{"type":"custom","name":"b"}]`),
		asking(`,"tools":[{"type":"custom","name":"b"},{"type":"custom","name":"a"}]`), asking(`,"tools":[{"name":"b","type":"custom"},{"type":"custom","name":"a"}]`),
		asking(`,"system":"Dutch"`), asking(`,"system":"Greek"`), asking(`,"instructions":"Dutch"`), asking(`,"instructions":"Greek"`),
		asking(`,"previous_response_id":"resp_1"`), asking(`,"previous_response_id":"resp_2"`),
		list(`{"role":"user","name":"ann","content":"Hi"}`), list(`{"role":"user","content":"Hi","x":1}`), list(`{"role":"user","content":"Hi","user":1}`),
		list(`{"role":"system","content":"Dutch"},` + hi), list(`{"role":"developer","content":"Dutch"},` + hi), list(hi + `,` + hi),
		list("{\"role\":\"system\",\"content\":\"\xff\"}," + hi), list("{\"role\":\"system\",\"content\":\"\xfe\"}," + hi),
		list(`{"role":"assistant","content":"Hi"}`), list(`{"role":"assistant","content":"Ho"}`),
		list(`{"role":"user","content":[{"type":"TEXT","text":"Hi"},{"type":"image","x":"A"}]}`),
		list(`{"role":"user","content":[{"type":"TEXT","text":"Hi"},{"type":"image","x":"B"}]}`),
		list(`{"role":"user","content":[{"type":"image","x":"B"},{"type":"TEXT","text":"Hi"}]}`),
		list(`{"role":"user","content":[{"type":"TEXT","text":"A"},{"type":"TEXT","text":"Hi"}]}`),
		list(`{"role":"user","content":[{"type":"TEXT","text":"B"},{"type":"TEXT","text":"Hi"}]}`),
		list(`{"role":"user","content":"Hi","Content":"A"}`), list(`{"role":"user","Content":"A","content":"Hi"}`),
	}
	eachFormat(t, func(t *testing.T, f llm.Format) {
		seen := map[string]string{}
		for _, body := range bodies {
			context := contextOf(parse(t, f, body))
			assert.Empty(t, seen[context], "has the context of %s", body)
			seen[context] = body
		}
	})
}

func TestRestoredMessagesKeyLikeSentOnes(t *testing.T) {
	eachFormat(t, func(t *testing.T, f llm.Format) {
		const earlier = `{"role":"assistant","content":"Oslo"}`
		restored := parse(t, f, asking(``)).Clone()
		message, err := f.ParseMessage([]byte(earlier))
		require.NoError(t, err)
		restored.Messages = append([]llm.Message{message}, restored.Messages...)
		sent := parse(t, f, strings.Replace(asking(``), `[`, `[`+earlier+`,`, 1))
		assert.Equal(t, contextOf(sent), contextOf(restored))

		restored.Messages[0].Parts[0], restored.Messages[0].Edited = llm.TextPart("Lima"), true
		assert.NotEqual(t, contextOf(sent), contextOf(restored))
	})
}

func TestOnlyAUsersLastTextIsAQuestion(t *testing.T) {
	for _, c := range []struct {
		f          llm.Format
		body, want string
	}{
		{chatAPI, `{"messages":[{"role":"user","content":[{"type":"text","text":"a"},{"type":"text","text":"b\n"},{"type":"image_url","image_url":{"url":"u"}}]}]}`, "b\n"},
		{chatAPI, `{"messages":[{"role":"user","content":"a"},{"role":"tool","tool_call_id":"c","content":"b"}]}`, ""},
		{anthropicAPI, `{"messages":[{"role":"user","content":"a"}],"system":"s"}`, "a"},
		{anthropicAPI, `{"messages":[{"role":"user","content":"a"},{"role":"assistant","content":"{"}]}`, ""},
		{anthropicAPI, `{"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"c"},{"type":"text","text":"go on"}]}]}`, ""},
		{responsesAPI, `{"input":"a","instructions":"s"}`, "a"},
		{responsesAPI, `{"input":[{"role":"user","content":"a"},{"type":"function_call_output","call_id":"c","output":"b"}]}`, ""},
	} {
		question, ok := parse(t, c.f, c.body).Question()
		assert.Equal(t, c.want != "", ok, c.body)
		assert.Equal(t, c.want, question.Text(), c.body)
	}
}

func TestUncacheableRequestsSayWhy(t *testing.T) {
	for _, c := range []struct {
		f          llm.Format // nil for all
		body, want string
	}{
		{nil, asking(`,"temperature":1,"topK":3,"metadata":{"名前":"x"}`), ""},
		{nil, asking(`,"temperature":1.01`), "temperature"},
		{nil, asking(`,"temperature":"2"`), "temperature"},
		{nil, asking(`,"model":"n"`), "names"},
		{nil, asking(`,"Model":"n"`), "names"},
		{nil, asking(`,"Stream":true`), "names"},
		{nil, asking(`,"\u0073tream":true`), "names"},
		{nil, asking(`,"top_k":1,"topK":2`), "names"},
		{nil, `{"LIST":[{"role":"user","content":"a","content":"b"}]}`, "names"},
		{nil, `{"LIST":[{"role":"user","content":[{"type":"TEXT","Text":"a","text":"b"}]}]}`, "names"},
		{nil, `{"LIST":[{"role":"user","content":"\ud83d"}]}`, "encoding"},
		{nil, `{"LIST":[{"role":"user","content":"\ud83d\ude00"}]}`, ""},
		{nil, "{\"LIST\":[{\"role\":\"user\",\"content\":\"\xff\"}]}", "encoding"},
		{nil, asking(",\"user\":\"\xff\""), "encoding"},
		{nil, asking(`,"stream":"true"`), "shape"},
		{nil, `[]`, "shape"},
		{nil, `{}`, "shape"},
		{nil, `{"LIST":[1]}`, "shape"},
		{nil, `{"LIST":{"role":"user"}}`, "shape"},
		{nil, asking(`,"tools":[{"type":"web_search_20250305"}]`), "server_tool"},
		{nil, asking(`,"moderation":{}`), "moderation"},
		{chatAPI, asking(`,"n":1,"store":false,"audio":null,"modalities":["text"]`), ""},
		{chatAPI, asking(`,"n":2`), "n"},
		{chatAPI, asking(`,"store":true`), "store"},
		{chatAPI, asking(`,"web_search_options":{}`), "web_search"},
		{chatAPI, asking(`,"modalities":["text","audio"]`), "audio"},
		{anthropicAPI, asking(`,"tools":[{"name":"t"},{"type":"bash_20250124"}]`), ""},
		{anthropicAPI, asking(`,"max_tokens":0`), "prewarm"},
		{anthropicAPI, asking(`,"container":"c"`), "container"},
		{anthropicAPI, asking(`,"mcp_servers":[{}]`), "server_tool"},
		{responsesAPI, asking(`,"store":true,"background":false,"previous_response_id":"r","tools":[{"type":"namespace","tools":[{"type":"function"}]}]`), ""},
		{responsesAPI, asking(`,"tools":[{"type":"namespace","tools":[{"type":"mcp"}]}]`), "server_tool"},
		{anthropicAPI, asking(`,"thread":{"type":"create"}`), "thread"},
		{anthropicAPI, asking(`,"fallback_credit_token":"t"`), "credit_token"},
		{anthropicAPI, `{"messages":[{"role":"system","content":[{"type":"tool_addition","tool":{"definition":{"type":"web_search_20250305"}}}]}]}`, "server_tool"},
		{anthropicAPI, `{"messages":[{"role":"system","content":[{"type":"tool_addition","tool":{"type":"tool_reference","name":"t"}}]}]}`, ""},
		{responsesAPI, `{"input":[{"type":"additional_tools","role":"developer","tools":[{"type":"web_search"}]}]}`, "server_tool"},
		{responsesAPI, `{"input":[{"type":"configuration_update","tools":{"add":[{"type":"mcp"}]}}]}`, "server_tool"},
		{responsesAPI, asking(`,"background":true`), "background"},
		{responsesAPI, asking(`,"conversation":"c"`), "conversation"},
		{responsesAPI, asking(`,"prompt":{"id":"p"}`), "prompt"},
		{responsesAPI, asking(`,"prompt_cache_options":{"prewarm":true}`), "prewarm"},
		{responsesAPI, `{"input":[{"id":"msg_1"}]}`, "item_reference"},
	} {
		for _, f := range formats {
			if c.f == nil || c.f == f {
				req := parse(t, f, c.body)
				assert.Equal(t, c.want, req.Uncacheable, "%s %s", f.Name(), c.body)
				assert.Equal(t, string(req.Body), encode(t, req.Clone()))
			}
		}
	}
}

func TestRequestsReportWhatTheyAskFor(t *testing.T) {
	structured := func(r *llm.Request) bool { return r.Structured }
	signed := func(r *llm.Request) bool { return r.SignedReasoning }
	marked := func(r *llm.Request) bool { return r.HasMarkers }
	for _, c := range []struct {
		f       llm.Format
		flag    func(*llm.Request) bool
		yes, no string
	}{
		{chatAPI, structured, `{"response_format":{"type":"json_object"}}`, `{"response_format":{"type":"text"}}`},
		{anthropicAPI, structured, `{"output_config":{"format":{}}}`, `{"output_config":{"effort":"low"}}`},
		{responsesAPI, structured, `{"text":{"format":{"type":"json_schema"}}}`, `{"text":{"verbosity":"low"}}`},
		{chatAPI, signed, `{"messages":[{"role":"assistant","tool_calls":[{"extra_content":{}}]}]}`, `{"model":"gpt-4o"}`},
		{chatAPI, signed, `{"model":"anthropic/claude-opus-5-5"}`, `{"model":"claude-3-5-haiku"}`},
		{anthropicAPI, signed, `{"model":"claude-sonnet-5-6"}`, `{"model":"claude-haiku-4-5-20251001"}`},
		{anthropicAPI, signed, `{"thinking":{"type":"adaptive"}}`, `{"model":"claude-opus-5","thinking":{"type":"disabled"}}`},
		{anthropicAPI, signed, `{"messages":[{"role":"assistant","content":[{"type":"redacted_thinking"}]}]}`, asking(``)},
		{responsesAPI, signed, `{"input":[{"type":"reasoning","encrypted_content":"e"}]}`, `{"model":"gpt-4o"}`},
		{responsesAPI, signed, `{"model":"gpt-5.4"}`, `{"model":"gpt-5.4","reasoning":{"effort":"none"}}`},
		{anthropicAPI, marked, `{"messages":[{"role":"user","content":[{"type":"tool_result","content":[{"cache_control":{}}]}]}]}`, `{"system":[{"cache_control":null}]}`},
		{anthropicAPI, marked, `{"tools":[{"cache_control":{}}]}`, asking(``)},
		{responsesAPI, func(r *llm.Request) bool { return r.Retained }, asking(``), asking(`,"store":false`)},
		{chatAPI, func(r *llm.Request) bool { return r.WantsUsage }, `{"stream_options":{"include_usage":true},"stream":true}`, `{"stream":true}`},
	} {
		assert.True(t, c.flag(parse(t, c.f, c.yes)), c.yes)
		assert.False(t, c.flag(parse(t, c.f, c.no)), c.no)
	}
}

func TestEveryFieldThatNamesAUserSeparatesIdentities(t *testing.T) {
	eachFormat(t, func(t *testing.T, f llm.Format) {
		seen := map[string]bool{}
		for more, user := range map[string]string{
			``: "", `,"user":"a"`: "a", `,"user":"b"`: "b", `,"user":7`: "7", `,"safety_identifier":"a"`: "a", `,"prompt_cache_key":"a"`: "",
			`,"metadata":{"user_id":"a"}`: "a", `,"metadata":{"user_id":"b","user_id":"a"}`: "a", `,"safety_identifier":"b","user":"a"`: "a",
		} {
			req := parse(t, f, asking(more))
			assert.Equal(t, user, req.User)
			assert.False(t, seen[req.Identity], more)
			seen[req.Identity] = true
		}
	})
}

func TestBadJSONIsRefusedWithoutQuotingIt(t *testing.T) {
	eachFormat(t, func(t *testing.T, f llm.Format) {
		for body, want := range map[string]string{
			``:                         "unexpected end at offset 0",
			`{"secret":"secret`:        "unexpected end at offset 17",
			`{"a":secret}`:             "expected a value at offset 5",
			`{} secret`:                "data after the top-level value at offset 2",
			strings.Repeat("[", 1<<20): "nested deeper than 200 levels at offset 200",
		} {
			_, err := f.Parse([]byte(body))
			var syntax *llm.SyntaxError
			require.ErrorAs(t, err, &syntax)
			assert.Equal(t, want, syntax.Reason)
		}
	})
}
