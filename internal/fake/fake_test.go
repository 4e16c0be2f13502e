package fake_test

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/internal/fake"
)

type harness struct {
	*fake.Provider
	t   *testing.T
	url string
}

func start(t *testing.T) harness {
	provider := fake.New()
	server := httptest.NewServer(provider)
	t.Cleanup(server.Close)
	return harness{provider, t, server.URL}
}

func (h harness) post(api string, request []byte) (status int, body []byte, err error) {
	resp, err := http.Post(h.url+fake.Path(api), "application/json", bytes.NewReader(request))
	require.NoError(h.t, err)
	defer resp.Body.Close()
	body, err = io.ReadAll(resp.Body)
	return resp.StatusCode, body, err
}

func (h harness) get(api, request, path string) gjson.Result {
	_, body, err := h.post(api, []byte(request))
	require.NoError(h.t, err)
	return gjson.GetBytes(body, path)
}

func eachShape(t *testing.T, test func(t *testing.T, h harness, api string, request []byte)) {
	for _, api := range []string{fake.Chat, fake.Responses, fake.Anthropic} {
		for _, stream := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/stream=%t", api, stream), func(t *testing.T) {
				test(t, start(t), api, fake.Body(api, "m", stream, "Be brief.", "Hi", "Hello", "Why?"))
			})
		}
	}
}

func TestTheTextOfAReplyReadsBack(t *testing.T) {
	const text = "100% \"sure\":\n\n空は青いからです、たぶん。"
	eachShape(t, func(t *testing.T, h harness, api string, request []byte) {
		h.Respond(func(*fake.Request) fake.Reply {
			return fake.Reply{Text: text, Reasoning: "hm", ToolCalls: []fake.ToolCall{{"f", `{"a":1}`}}, Gzip: true}
		})
		_, body, err := h.post(api, request)
		require.NoError(t, err)
		got, err := fake.ReadText(api, body)
		require.NoError(t, err)
		require.Equal(t, text, got)
		require.Equal(t, "Why?", h.Last().Question)

		_, err = fake.ReadText(api, body[:len(body)-1])
		require.Error(t, err)
	})
}

func TestEachCallGetsItsOwnText(t *testing.T) {
	eachShape(t, func(t *testing.T, h harness, api string, request []byte) {
		seen := map[string]bool{}
		for range 3 {
			_, body, _ := h.post(api, request)
			text, err := fake.ReadText(api, body)
			require.NoError(t, err)
			seen[text] = true
		}
		require.Len(t, seen, 3)
		require.Equal(t, 3, h.Calls())
	})
}

func TestFailuresAreNoAnswers(t *testing.T) {
	eachShape(t, func(t *testing.T, h harness, api string, request []byte) {
		h.Respond(func(*fake.Request) fake.Reply { return fake.Reply{DropAfter: 2} })
		_, body, err := h.post(api, request)
		require.ErrorIs(t, err, io.ErrUnexpectedEOF)
		_, err = fake.ReadText(api, body)
		require.Error(t, err)

		h.Respond(func(*fake.Request) fake.Reply { return fake.Reply{Status: http.StatusTooManyRequests} })
		status, body, _ := h.post(api, request)
		require.Equal(t, http.StatusTooManyRequests, status)
		_, err = fake.ReadText(api, body)
		require.ErrorContains(t, err, "rate_limit_error")
	})
}

func TestCallsAndResultsMustPair(t *testing.T) {
	const user = `{"role":"user","content":"Hi"}`
	for _, c := range []struct{ api, list, call, result string }{
		{fake.Chat, "messages", `{"role":"assistant","content":null,"tool_calls":[{"id":"a"}]}`, `{"role":"tool","tool_call_id":"a","content":"1"}`},
		{fake.Responses, "input", `{"type":"function_call","call_id":"a"}`, `{"type":"function_call_output","call_id":"a","output":"1"}`},
		{fake.Anthropic, "messages", `{"role":"assistant","content":[{"type":"tool_use","id":"a"}]}`, `{"role":"user","content":[{"type":"tool_result","tool_use_id":"a"}]}`},
	} {
		h := start(t)
		for history, want := range map[string]int{c.call + "," + c.result: 200, c.call: 400, c.result: 400, c.call + "," + user: 400} {
			status, _, _ := h.post(c.api, fmt.Appendf(nil, `{%q:[%s,%s]}`, c.list, user, history))
			require.Equal(t, want, status, history)
		}
	}
}

func TestOnlyIssuedIDsCanBeCited(t *testing.T) {
	h := start(t)
	stored := h.get(fake.Responses, `{"input":"Hi"}`, "@this")
	unstored := h.get(fake.Responses, `{"input":"Hi","store":false}`, "id")
	for request, want := range map[string]int{
		`{"input":"More","previous_response_id":` + stored.Get("id").Raw + "}": 200,
		`{"input":"More","previous_response_id":` + unstored.Raw + "}":         400,
		`{"input":"More","previous_response_id":"resp_1"}`:                     400,
		`{"input":` + stored.Get("output").Raw + "}":                           200,
		`{"input":[{"id":"msg_1","role":"assistant","content":"Hello"}]}`:      400,
	} {
		status, _, _ := h.post(fake.Responses, []byte(request))
		require.Equal(t, want, status, request)
	}
}

func TestUsageIsStreamedOnlyWhenAsked(t *testing.T) {
	h := start(t)
	for _, asked := range []bool{false, true} {
		_, body, _ := h.post(fake.Chat, fmt.Appendf(nil,
			`{"stream":true,"stream_options":{"include_usage":%t},"messages":[{"role":"user","content":"Hi"}]}`, asked))
		require.Equal(t, asked, bytes.Contains(body, []byte("prompt_tokens")))
	}
}

func TestEmbeddingsHonourDimensionsAndEncoding(t *testing.T) {
	h := start(t)
	want := fake.Vector("b", 4)
	floats := h.get(fake.Embeddings, `{"input":["a","b"],"dimensions":4}`, "data.1.embedding").Array()
	require.Len(t, floats, 4)
	require.Equal(t, want[3], float32(floats[3].Num))

	raw, err := binary.Append(nil, binary.LittleEndian, want)
	require.NoError(t, err)
	require.Equal(t, base64.StdEncoding.EncodeToString(raw),
		h.get(fake.Embeddings, `{"input":"b","dimensions":4,"encoding_format":"base64"}`, "data.0.embedding").Str)
	require.EqualValues(t, 1, h.get(fake.Embeddings, `{"input":[1,2,3]}`, "data.#").Int())
	require.EqualValues(t, 2, h.get(fake.Embeddings, `{"input":[[1],[2,3]]}`, "data.#").Int())
}

func TestRewordingsAreNear(t *testing.T) {
	cosine := func(a, b string) (sum float32) {
		other := fake.Vector(b, 256)
		for i, x := range fake.Vector(a, 256) {
			sum += x * other[i]
		}
		return sum
	}
	require.Greater(t, cosine("How do I reset my password?", "how do I reset my password, please"), float32(0.85))
	require.Less(t, cosine("How do I reset my password?", "Where is the station?"), float32(0.3))
}
