package llm_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/llm"
)

func chatStream(deltas ...string) string {
	var chunks []string
	for _, delta := range deltas {
		chunks = append(chunks, chatDelta(delta))
	}
	return sse(append(chunks, chatFinish("stop"), "[DONE]")...)
}

func TestStreamedToolCallsStayApart(t *testing.T) {
	const f, g = `"function":{"name":"f","arguments":"[1"}`, `"function":{"name":"g","arguments":"[2"}`
	const end = `"function":{"arguments":"]"}`
	for name, fragments := range map[string][]string{
		"interleaved":          {`"index":0,"id":"a",` + f, `"index":1,"id":"b",` + g, `"index":0,` + end, `"index":1,` + end},
		"both at index 0":      {`"index":0,"id":"a",` + f, `"index":0,` + end, `"index":0,"id":"b",` + g, `"index":0,` + end},
		"interleaved by id":    {`"index":0,"id":"a",` + f, `"index":0,"id":"b",` + g, `"index":0,"id":"a",` + end, `"index":0,"id":"b",` + end},
		"one id for both":      {`"index":0,"id":"a",` + f, `"index":1,"id":"a",` + g, `"index":0,` + end, `"index":1,` + end},
		"no index and no id":   {`"id":"",` + f, end, `"id":"",` + g, end},
		"name and id repeated": {`"index":0,"id":"a",` + f, `"index":0,"id":"a","function":{"name":"f","arguments":"]"}`, `"index":1,"id":"b",` + g, `"index":1,"id":null,` + end},
	} {
		for i, fragment := range fragments {
			fragments[i] = `{"tool_calls":[{` + fragment + `}]}`
		}
		answer := mustAssemble(t, chatAPI, chatStream(fragments...))
		assert.Empty(t, answer.Unstorable, name)
		assert.JSONEq(t, `[{"name":"f","arguments":"[1]"},{"name":"g","arguments":"[2]"}]`, gjson.GetBytes(answer.Body, "choices.0.message.tool_calls.#.function").Raw, name)
	}
}

func TestUnknownFieldsAreKeptOrTheAnswerIsNotStored(t *testing.T) {
	answer := mustAssemble(t, chatAPI, chatStream(
		`{"reasoning_details":[{"type":"reasoning.text","index":0,"text":"a"}],"x":null}`,
		`{"reasoning_details":[{"type":"reasoning.text","index":0,"text":"b","signature":"s"}]}`,
		`{"content":"\ud83d","x":{"k":1}}`, `{"content":"\ude00"}`))
	assert.Empty(t, answer.Unstorable)
	assert.True(t, answer.ExactOnly)
	assert.JSONEq(t, `{"role":"assistant","content":"😀","x":{"k":1},"reasoning_details":[{"type":"reasoning.text","index":0,"text":"ab","signature":"s"}]}`,
		gjson.GetBytes(answer.Body, "choices.0.message").Raw)
	replay, err := chatAPI.AppendStream(nil, answer.Body, false)
	require.NoError(t, err)
	assert.JSONEq(t, string(answer.Body), string(mustAssemble(t, chatAPI, string(replay)).Body))

	assert.Equal(t, "unknown_field", mustAssemble(t, chatAPI, chatStream(`{"content":"a","x":"ha"}`, `{"x":"ha"}`)).Unstorable)
	_, stream := sample{text: "Hi"}.write(anthropicAPI, seeded(1))
	assert.Equal(t, "unknown_field", mustAssemble(t, anthropicAPI, strings.Replace(stream, "citations_delta", "new_delta", 1)).Unstorable)
}

func TestTheUsageChunkComesOnlyWhenAskedFor(t *testing.T) {
	body, _ := sample{text: "Hi"}.write(chatAPI, seeded(1))
	for _, asked := range []bool{true, false} {
		stream, err := chatAPI.AppendStream(nil, []byte(body), asked)
		require.NoError(t, err)
		_, kinds, err := assemble(chatAPI, strings.NewReader(string(stream)))
		require.NoError(t, err)
		assert.Equal(t, asked, kinds[len(kinds)-2] == llm.UsageOnly)
		assert.Equal(t, asked, strings.Contains(string(stream), "usage"))
	}
}

func TestChoicesAreNotBlended(t *testing.T) {
	other := strings.Replace(chatDelta(`{"content":"b"}`), `"index":0`, `"index":1`, 1)
	answer := mustAssemble(t, chatAPI, sse(other)+chatStream(`{"content":"a"}`))
	assert.Equal(t, "a", answer.Text)
	assert.Equal(t, "choices", answer.Unstorable)
}

func TestAzuresEmptyFirstChunkIsRelayedAndNamesNothing(t *testing.T) {
	first := sse(`{"id":"","object":"","created":0,"model":"","choices":[],"prompt_filter_results":[{"prompt_index":0}]}`)
	answer, kinds, err := assemble(chatAPI, strings.NewReader(first+chatStream(`{"content":"a"}`)))
	require.NoError(t, err)
	assert.Equal(t, llm.Content, kinds[0])
	assert.Empty(t, answer.Unstorable)
	assert.Equal(t, `["FIRST","m",1]`, gjson.GetBytes(answer.Body, "[id,model,created]").Raw)
}

func TestAChatStreamWithoutAFinishReasonHasNoAnswer(t *testing.T) {
	_, _, err := assemble(chatAPI, strings.NewReader(sse(chatDelta(`{"content":"a"}`), "[DONE]")))
	assert.Error(t, err)
}

func TestAChatAnswerIsSentBackWithOnlyWhatProvidersAccept(t *testing.T) {
	for message, want := range map[string]string{
		`{"content":"a","refusal":null,"annotations":[],"tool_calls":[],"reasoning_content":"r"}`:       `{"role":"assistant","content":"a"}`,
		`{"content":"","reasoning_content":"r","tool_calls":[{"index":0,"id":"c","extra_content":{}}]}`: `{"role":"assistant","content":null,"reasoning_content":"r","tool_calls":[{"id":"c","extra_content":{}}]}`,
		`{"content":null,"refusal":"No."}`: `{"role":"assistant","content":[{"type":"refusal","refusal":"No."}]}`,
	} {
		answer, err := chatAPI.ParseAnswer([]byte(`{"choices":[{"message":` + message + `}]}`))
		require.NoError(t, err)
		assert.JSONEq(t, want, string(answer.Messages[0].Raw))
	}
}

func TestRenewedCallIDsKeepTheirFormAndTheirSignatures(t *testing.T) {
	body, err := chatAPI.Renew([]byte(`{"metadata":{"a":"first"},"choices":[{"message":{"tool_calls":[{"id":"aB3dE6gH9"}],"reasoning_details":[{"id":"aB3dE6gH9"}]}}]}`), parse(t, chatAPI, asking(``)), time.Now())
	require.NoError(t, err)
	id := gjson.GetBytes(body, "choices.0.message.tool_calls.0.id").Str
	assert.Regexp(t, `^[A-Z0-9]{9}$`, id)
	assert.Equal(t, id, gjson.GetBytes(body, "choices.0.message.reasoning_details.0.id").Str)
	assert.NotContains(t, string(body), "first")
}

func TestAStreamedToolCallIsReplayedAsOneWhateverItsFinishReason(t *testing.T) {
	stream := sse(`{"choices":[{"delta":{"tool_calls":[{"id":"c","function":{"name":"t","arguments":"{}"}}]},"finish_reason":"stop"}]}`, "[DONE]")
	assert.Equal(t, "tool_calls", gjson.GetBytes(mustAssemble(t, chatAPI, stream).Body, "choices.0.finish_reason").Str)
	assert.Equal(t, "length", mustAssemble(t, chatAPI, strings.Replace(stream, "stop", "length", 1)).Unstorable)

	stream = sse(`{"type":"message_start","message":{"content":[{"type":"tool_use","id":"c","name":"t","input":{}}]}}`,
		`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`, `{"type":"message_stop"}`)
	assert.Equal(t, "tool_use", gjson.GetBytes(mustAssemble(t, anthropicAPI, stream).Body, "stop_reason").Str)
}

func TestAReplayedCallsIDHasItsProvidersForm(t *testing.T) {
	eachFormat(t, func(t *testing.T, f llm.Format) {
		for old, form := range map[string]string{
			"functions.tides:0":                    `functions\.tides:0`,
			"call_0":                               `call_\w{20,}`,
			"call_Ab3dE6gH9jK2mN5pQ8sT1vW4":        `call_\w{24}`,
			"toolu_bdrk_01Ab3dE6gH9jK2mN5pQ8sT":    `toolu_bdrk_\w{22}`,
			"aB3dE6gH9":                            `[A-Z0-9]{9}`,
			"chatcmpl-tool-9f86d081884c7d65":       `chatcmpl-tool-[0-9a-f]{16}`,
			"function-call-1234567890123456":       `function-call-\d{16}`,
			"9f86d081-884c-7d65-9a2f-eaa0c55ad015": `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`,
		} {
			body, err := f.Renew(calling(f, old, "{}"), parse(t, f, asking(``)), time.Now())
			require.NoError(t, err)
			answer, err := f.ParseAnswer(body)
			require.NoError(t, err)
			id := answer.Messages[0].Parts[0].CallID
			assert.Regexp(t, "^"+form+"$", id)
			assert.Equal(t, strings.Contains(old, ":"), id == old, old)
		}
	})
}

func TestARefusalWithACreditTokenIsNotStored(t *testing.T) {
	for token, want := range map[string]string{`"t"`: "credit_token", "null": ""} {
		stream := sse(`{"type":"message_start","message":{"content":[{"type":"text","text":"No."}]}}`,
			`{"type":"message_delta","delta":{"stop_reason":"refusal","stop_details":{"fallback_credit_token":`+token+`}}}`, `{"type":"message_stop"}`)
		assert.Equal(t, want, mustAssemble(t, anthropicAPI, stream).Unstorable)
	}
}

func TestUsageIncludesLongCacheWritesAndCompaction(t *testing.T) {
	const details = `{"cache_write_tokens":30,"cache_write_tokens_details":{"ttl_12h_tokens":20,"ttl_30m_tokens":10}}`
	for f, body := range map[llm.Format]string{
		chatAPI:      `{"choices":[{"message":{}}],"usage":{"prompt_tokens":100,"completion_tokens":7,"prompt_tokens_details":` + details + `}}`,
		responsesAPI: `{"output":[],"usage":{"input_tokens":100,"output_tokens":7,"input_tokens_details":` + details + `}}`,
		anthropicAPI: `{"content":[],"usage":{"input_tokens":10,"output_tokens":2,"iterations":[{"type":"message","input_tokens":10,"output_tokens":2},
			{"type":"compaction","input_tokens":60,"output_tokens":5,"cache_creation_input_tokens":30,"cache_creation":{"ephemeral_1h_input_tokens":20}}]}}`,
	} {
		answer, err := f.ParseAnswer([]byte(body))
		require.NoError(t, err)
		assert.Equal(t, llm.Usage{Input: 100, CacheWrite: 30, CacheWriteLong: 20, Output: 7}, answer.Usage, f.Name())
	}
}
