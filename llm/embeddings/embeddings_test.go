package embeddings

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

func parse(t *testing.T, body string) *Request {
	req, err := Parse([]byte(body))
	require.NoError(t, err)
	return req
}

func TestEachFormOfInputIsTakenApart(t *testing.T) {
	for input, want := range map[string]string{
		`"a"`: `"a"`, `["a", "b"]`: `"a"|"b"`, `[1, 2]`: `[1,2]`, `[[1, 2], [3]]`: `[1,2]|[3]`,
		`"\u6f6e"`: `"潮"`, `["\u6F6E\/"]`: `"潮/"`,
		`""`: ``, `[]`: ``, `["a",""]`: ``, `["a",[1]]`: ``, `[{"image":"u"}]`: ``, `{"a":"b"}`: ``, `7`: ``,
	} {
		req := parse(t, `{"input":`+input+`}`)
		var got []string
		for _, raw := range req.Inputs {
			got = append(got, string(raw))
		}
		assert.Equal(t, want, strings.Join(got, "|"))
		assert.Equal(t, want == "", req.Uncacheable != "", input)
	}
}

func TestRequestsWhoseVectorsAreNotPlainArePassed(t *testing.T) {
	for _, more := range []string{`"encoding_format":"int8"`, `"late_chunking":true`, `"Input":"b"`} {
		assert.NotEmpty(t, parse(t, `{"input":"a",`+more+`}`).Uncacheable, more)
	}
}

func TestTheContextHoldsAllThatChangesAVector(t *testing.T) {
	context := func(body string) string {
		var out strings.Builder
		parse(t, body).WriteContext(&out)
		return out.String()
	}
	base := context(`{"model":"m","input":"a"}`)
	assert.Equal(t, base, context(`{"input":["b"], "user":"u", "encoding_format":"base64", "model":"m"}`))
	for _, other := range []string{`"model":"n"`, `"model":"m","dimensions":8`, `"model":"m","input_type":"query"`} {
		assert.NotEqual(t, base, context(`{"input":"a",`+other+`}`))
	}
	assert.NotEmpty(t, parse(t, `{"input":"a","user":"u"}`).Identity)
}

func TestEachVectorOfAPartlyCachedBatchHasItsOwnIndex(t *testing.T) {
	first, err := ParseReply([]byte(`{"data":[{"index":0,"embedding":"AAAAPw=="}]}`), 1) // 0.5
	require.NoError(t, err)
	req := parse(t, `{"input":["q","p","r"], "dimensions":1}`)
	assert.Equal(t, `{"input":["q","r"], "dimensions":1}`, string(req.Subset([]int{0, 2})))
	rest, err := ParseReply([]byte(`{"model":"m","data":[{"index":1,"embedding":[3]},{"index":0,"embedding":[1]}],"usage":{"prompt_tokens":2}}`), 2)
	require.NoError(t, err)
	rest.Vectors = []Vector{rest.Vectors[0], first.Vectors[0], rest.Vectors[1]}
	assert.JSONEq(t, `{"object":"list","model":"m","usage":{"prompt_tokens":2,"total_tokens":2},"data":[
		{"object":"embedding","index":0,"embedding":[1]},{"object":"embedding","index":1,"embedding":[0.5]},{"object":"embedding","index":2,"embedding":[3]}]}`, string(rest.Body(false)))
	assert.Equal(t, `["AACAPw==","AAAAPw==","AABAQA=="]`, gjson.GetBytes(rest.Body(true), "data.#.embedding").Raw)
}

func TestAHitHasTheDigitsOfTheMiss(t *testing.T) {
	reply, err := ParseReply([]byte(`{"data":[{"embedding":[0.1,`+"\n"+` -0.123456789012345, 1e-9]}]}`), 1)
	require.NoError(t, err)
	assert.Equal(t, `[0.1,-0.123456789012345,1e-9]`, gjson.GetBytes(reply.Body(false), "data.0.embedding").Raw)
}

func TestAReplyWithoutOneGoodVectorForEachInputIsRefused(t *testing.T) {
	for _, second := range []string{
		``, `,{"index":0,"embedding":[1]}`, `,{"index":2,"embedding":[1]}`, `,{"index":-1,"embedding":[1]}`, `,{"embedding":[]}`, `,{"embedding":[null]}`,
		`,{"embedding":[[1]]}`, `,{"embedding":"AAA="}`, `,{"embedding":"AADAfw=="}`, `,{}`,
	} {
		_, err := ParseReply([]byte(`{"data":[{"index":0,"embedding":[1]}`+second+`]}`), 2)
		assert.ErrorIs(t, err, ErrBadReply, second)
	}
}

func FuzzEmbeddings(f *testing.F) {
	f.Add([]byte(`{"input":[[1,2],[3]],"model":"m"}`))
	f.Add([]byte(`{"data":[{"index":1,"embedding":[0.1,-2e3]},{"index":0,"embedding":"AAAAPw=="}]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		if req, err := Parse(body); err == nil && req.Uncacheable == "" {
			last := len(req.Inputs) - 1
			require.Equal(t, req.Inputs[last:], parse(t, string(req.Subset([]int{last}))).Inputs)
		}
		if reply, err := ParseReply(body, 2); err == nil {
			require.True(t, json.Valid(reply.Body(false)))
			again, err := ParseReply(reply.Body(false), 2)
			require.NoError(t, err)
			require.Equal(t, reply.Body(true), again.Body(true))
		}
	})
}

func TestTheProvidersLargestBatchOfTokensIsCached(t *testing.T) {
	input := "[" + strings.Repeat("279,11,", 74) + "13]"
	req := parse(t, `{"input":[`+strings.Repeat(input+",", 2000)+input+`]}`)
	assert.Empty(t, req.Uncacheable)
	assert.Len(t, req.Inputs, 2001)
}
