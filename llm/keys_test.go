package llm_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reprise-proxy/reprise/llm"
)

// digestOf digests all that a request adds to a cache key.
func digestOf(t *testing.T, f llm.Format, body string) string {
	t.Helper()
	req := parse(t, f, body)
	assert.Empty(t, req.Uncacheable, body)
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q%q%q", req.Identity, contextOf(req), req.QuestionKey())))
}

// Stored entries are found by these keys, so a change here empties users' caches.
func TestKeysOfTheFirstReleaseStayTheSame(t *testing.T) {
	for _, c := range []struct {
		f          llm.Format
		want, body string
	}{
		{chatAPI, "b72c6c78b945b031", asking(``)},
		{chatAPI, "9086480edd218001", asking(`,"temperature":0.0,"user":"ann","prompt_cache_key":"k","metadata":{"request_id":"r","user_id":7}`)},
		{chatAPI, "a859c2643dfba017", asking(`,"safety_identifier":"s","response_format":{"type":"json_object"},"metadata":{"trace_id":"t"},"use_beam_search":true`)},
		{chatAPI, "2cc0030a906764e6", `{"model":"m","tools":[{"type":"function","function":{"name":"t","strict":true,"parameters":{}}}],"messages":[{"role":"system","content":"\u6f6e"},{"id":"1","role":"user","content":"Q"},{"role":"assistant","tool_calls":[{"id":"call_1","function":{"name":"t","arguments":"{}"}}]},{"role":"tool","tool_call_id":"call_1","content":"R"}]}`},
		{anthropicAPI, "b6b189025528caa5", asking(`,"max_tokens":9,"system":"Be brief.","metadata":{"user_id":"ann"}`)},
		{anthropicAPI, "e7b262b223c46d06", `{"model":"claude-opus-5","system":[{"type":"text","text":"S","cache_control":{}}],"messages":[{"role":"user","content":"Q"},{"role":"assistant","content":[{"type":"thinking","thinking":"t","signature":"s"},{"type":"tool_use","id":"toolu_1","name":"t","input":{}}]},{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_1","content":"R"}]}]}`},
		{responsesAPI, "a8a9b2e1e1d51bbb", `{"model":"m","instructions":"S","input":"Q","store":false,"prompt_cache_key":"k","metadata":{}}`},
		{responsesAPI, "27f5dbebcdff1732", `{"model":"gpt-5.4","input":[{"role":"user","content":"Q"},{"type":"reasoning","id":"rs_1","encrypted_content":"e"},{"type":"message","id":"msg_1","role":"assistant","content":[{"type":"output_text","text":"A"}]},{"role":"user","content":"Why?"}]}`},
		{responsesAPI, "7cfa28b502cc9a50", `{"model":"m","input":[{"type":"additional_tools","role":"developer","tools":[{"type":"function","name":"t"}]},{"type":"configuration_update","reasoning":{"effort":"low"}},{"role":"user","content":"Q"},{"type":"function_call","id":"fc_1","call_id":"call_1","name":"t","arguments":"{}"},{"type":"function_call_output","call_id":"call_1","output":"R"}]}`},
	} {
		assert.Equal(t, c.want, digestOf(t, c.f, c.body), c.body)
	}
}

func TestMetadataSeparatesCallersUnlessItIsKnownToBeHarmless(t *testing.T) {
	eachFormat(t, func(t *testing.T, f llm.Format) {
		with := func(metadata string) string { return digestOf(t, f, asking(`,"metadata":`+metadata)) }
		for _, name := range []string{"trace_user_id", "customer", "email", "session_id", "parent_id", "requester", "client_id", "名前"} {
			assert.NotEqual(t, with(fmt.Sprintf(`{%q:"ann"}`, name)), with(fmt.Sprintf(`{%q:"bob"}`, name)), name)
		}
		for _, name := range []string{"trace_id", "traceId", "X-Request-Id", "parent_span_id", "run_id", "generation_name", "traceparent", "timestamp"} {
			assert.Equal(t, digestOf(t, f, asking(``)), with(fmt.Sprintf(`{%q:"1"}`, name)), name)
		}
		assert.NotEqual(t, with(`{"trace":{"user":"ann"}}`), with(`{"trace":{"user":"bob"}}`))
		assert.NotEqual(t, with(`"ann"`), with(`"bob"`))
		assert.Equal(t, with(`{"a":[1,2],"b":"潮","span_id":"1"}`), with(`{"b":"\u6f6e", "a":[1, 2], "c":null}`))
	})
}

func TestClaudeCodesNoncesStayOutOfTheKey(t *testing.T) {
	request := func(nonce, device, session, rest string) string {
		user := fmt.Sprintf(`{"device_id":"%064s","account_uuid":"","session_id":"%036s"}`, device, session)
		return fmt.Sprintf(`{"metadata":{"user_id":%q},"LIST":[{"role":"user","content":"Hi"}],"system":[{"type":"text","text":`+
			`"x-anthropic-billing-header: cc_version=2.1.358.%s; cc_entrypoint=sdk-cli; cch=%[2]s;%s"},{"type":"text","text":"S"}]}`, user, nonce, rest)
	}
	first := digestOf(t, anthropicAPI, request("e0c", "a", "1", ""))
	assert.Equal(t, first, digestOf(t, anthropicAPI, request("77f", "a", "2", "")))
	assert.NotEqual(t, first, digestOf(t, anthropicAPI, request("e0c", "b", "1", "")))
	assert.NotEqual(t, first, digestOf(t, anthropicAPI, request("e0c", "a", "1", `\nAnswer in Dutch.`)))

	eachFormat(t, func(t *testing.T, f llm.Format) { // gateways pass the line on
		saidBy := func(role, nonce string) string {
			return digestOf(t, f, fmt.Sprintf(`{"LIST":[{"role":%q,"content":"x-anthropic-billing-header: cch=%s;\nS"},{"role":"user","content":"Hi"}]}`, role, nonce))
		}
		assert.Equal(t, saidBy("system", "1"), saidBy("system", "2"))
		assert.NotEqual(t, saidBy("user", "1"), saidBy("user", "2"))
	})
}

func TestCodexsNoncesStayOutOfTheKey(t *testing.T) {
	const request = `{"model":"gpt-6.3-astra","store":false,"prompt_cache_key":"RUN",
		"client_metadata":{"session_id":"RUN","turn_id":"t-RUN","x-codex-installation-id":"HOME"},"input":[
		{"type":"additional_tools","id":"at_RUN","role":"developer","tools":[{"type":"function","name":"t"}]},
		{"type":"message","id":"msg_RUN","role":"developer","content":"S"},{"type":"message","id":"msg_RUN","role":"user","content":"Q"},
		{"type":"reasoning","id":"rs_RUN","encrypted_content":"e"},{"type":"reasoning","id":"rs_STORED"},
		{"type":"function_call","id":"fc_RUN","call_id":"c","name":"t","arguments":"{}"},{"type":"function_call_output","id":"fco_RUN","call_id":"c","output":"R"},
		{"type":"message","id":"msg_RUN","role":"assistant","content":"A"},{"type":"message","id":"msg_RUN","role":"user","content":"Why?"}]}`
	with := func(old, new string) string { return digestOf(t, responsesAPI, strings.ReplaceAll(request, old, new)) }
	assert.Equal(t, with("RUN", "1"), with("RUN", "2"))
	assert.NotEqual(t, with("HOME", "1"), with("HOME", "2"))
	assert.NotEqual(t, with("STORED", "1"), with("STORED", "2"), "such an id is all that there is of the reasoning")
	assert.NotEqual(t, with(`key":"RUN`, `key":"ann`), with(`key":"RUN`, `key":"bob`))
}
