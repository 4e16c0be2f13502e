package e2e

import (
	"encoding/json/v2"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/sjson"

	"github.com/reprise-proxy/reprise/internal/fake"
)

var chatAPIs = []string{fake.Chat, fake.Responses, fake.Anthropic}

const citySchema = `{"type":"object","properties":{"city":{"type":"string"}},"required":["city"],"additionalProperties":false}`

var weatherTool = map[string]string{
	fake.Chat:      `{"type":"function","function":{"name":"get_weather","strict":true,"parameters":` + citySchema + `}}`,
	fake.Responses: `{"type":"function","name":"get_weather","strict":true,"parameters":` + citySchema + `}`,
	fake.Anthropic: `{"name":"get_weather","input_schema":` + citySchema + `}`,
}

var weatherCalls = []fake.ToolCall{
	{Name: "get_weather", Arguments: `{"city":"Yogyakarta"}`},
	{Name: "get_weather", Arguments: `{"city":"京都"}`},
}

// ask returns a job that puts a question. Members is more JSON for the
// request, each with a comma before it.
func ask(url, api string, stream bool, question, members string) job {
	messages := fmt.Sprintf(`"messages":[{"role":"user","content":%q}]`, question)
	switch {
	case api == fake.Responses:
		messages = fmt.Sprintf(`"input":%q`, question)
	case api == fake.Anthropic:
		messages += `,"max_tokens":1024`
	case stream:
		messages += `,"stream_options":{"include_usage":true}`
	}
	return job{URL: url, API: api, Stream: stream, Params: fmt.Appendf(nil, `{"model":"small",%s%s}`, messages, members)}
}

// essence is a result without its ids and times.
type essence struct {
	Final  any
	Deltas string
}

// split parts a result into its essence and its ids.
func split(t *testing.T, r result) (e essence, ids []string) {
	t.Helper()
	var strip func(any)
	strip = func(value any) {
		switch value := value.(type) {
		case []any:
			for _, element := range value {
				strip(element)
			}
		case map[string]any:
			for name, member := range value {
				switch name {
				case "id", "call_id":
					if id, _ := member.(string); id != "" {
						ids, value[name] = append(ids, id), "an id"
					}
				case "created", "created_at", "completed_at", "timings":
					delete(value, name)
				default:
					strip(member)
				}
			}
		}
	}
	require.NoError(t, json.Unmarshal(r.Final, &e.Final))
	strip(e.Final)
	e.Deltas = r.Deltas
	return e, ids
}

// requireSame wants a replay to equal the original, with ids of its own.
func requireSame(t *testing.T, original, replay result) {
	t.Helper()
	want, oldIDs := split(t, original)
	got, newIDs := split(t, replay)
	require.Equal(t, want, got)
	for _, id := range newIDs {
		require.NotContains(t, oldIDs, id)
	}
}

func TestAHitBuildsTheSameObjectAsTheProvidersReply(t *testing.T) {
	replies := map[string]fake.Reply{
		"text":      {Text: "Selamat pagi! 今日は晴れです 🌤\n\n\"<b>&\\\" data: [DONE]"},
		"tools":     {ToolCalls: weatherCalls},
		"refusal":   {Refusal: "I cannot help with that."},
		"reasoning": {Reasoning: "Two cities, so two calls.", Text: "Let me look.", ToolCalls: weatherCalls},
	}
	eachSDK(t, func(t *testing.T, sdk driver) {
		provider, direct := startProvider(t)
		url := startReprise(t, direct+"/v1")
		for _, api := range chatAPIs {
			for kind, reply := range replies {
				t.Run(api+"/"+kind, func(t *testing.T) {
					reply.Usage = &fake.Usage{Input: 40, Output: 12}
					provider.Respond(func(*fake.Request) fake.Reply { return reply })
					checkEveryShape(t, sdk, provider, api, direct, url)
				})
			}
		}
	})
}

// checkEveryShape stores an answer from a plain and from a streamed miss, and
// replays each both ways. It compares with what the SDK builds without Reprise.
func checkEveryShape(t *testing.T, sdk driver, provider *fake.Provider, api, direct, url string) {
	tools := `,"tools":[` + weatherTool[api] + "]"
	want := map[bool]result{}
	for _, stream := range []bool{false, true} {
		want[stream] = sdk.call(t, ask(direct, api, stream, "Anything?", tools))
	}
	for _, missStreams := range []bool{false, true} {
		question, calls := fmt.Sprint(t.Name(), missStreams), provider.Calls()
		first := sdk.expect(t, miss, ask(url, api, missStreams, question, tools))
		requireSame(t, want[missStreams], first)
		requireSame(t, first, sdk.expect(t, hit, ask(url, api, missStreams, question, tools)))
		crossed := sdk.expect(t, hit, ask(url, api, !missStreams, question, tools))
		requireSame(t, withoutAnnotations(t, want[!missStreams]), withoutAnnotations(t, crossed))
		require.Equal(t, calls+1, provider.Calls())
	}
}

// withoutAnnotations drops the empty list that a plain chat reply has and a
// stream has not. A replay keeps what the stored shape had.
func withoutAnnotations(t *testing.T, r result) result {
	const path = "choices.0.message.annotations"
	require.Empty(t, r.get(path).Array())
	var err error
	r.Final, err = sjson.DeleteBytes(r.Final, path)
	require.NoError(t, err)
	return r
}

// Python and Node ask for base64 and decode it; Go asks for floats.
func TestOnlyTheNewInputsOfABatchAreEmbedded(t *testing.T) {
	const dimensions = 8
	eachSDK(t, func(t *testing.T, sdk driver) {
		provider, url := start(t)
		embed := func(inputs ...string) result {
			list, err := json.Marshal(inputs)
			require.NoError(t, err)
			r := sdk.call(t, job{URL: url, API: fake.Embeddings,
				Params: fmt.Appendf(nil, `{"model":"small","dimensions":%d,"input":%s}`, dimensions, list)})
			require.Len(t, r.get("data").Array(), len(inputs))
			for i, item := range r.get("data").Array() {
				var vector []float32
				require.NoError(t, json.Unmarshal([]byte(item.Get("embedding").Raw), &vector))
				require.Equal(t, fake.Vector(inputs[i], dimensions), vector)
				require.EqualValues(t, i, item.Get("index").Int())
			}
			return r
		}
		first := embed("apple", "りんご")
		require.Contains(t, first.Status, miss)
		again := embed("apple", "りんご")
		require.Contains(t, again.Status, hit)
		require.JSONEq(t, first.get("{object,model,data}").Raw, again.get("{object,model,data}").Raw)

		embed("pear", "りんご", "mangga", "apple")
		require.Equal(t, []string{"pear", "mangga"}, provider.Last().Inputs)
		require.Equal(t, 2, provider.Calls())
	})
}

func TestAnAzureClientKeepsItsPathAndKey(t *testing.T) {
	eachSDK(t, func(t *testing.T, sdk driver) {
		provider, upstream := startProvider(t)
		url := startReprise(t, upstream+"/openai/v1")
		for _, stream := range []bool{false, true} {
			j := ask(url, fake.Chat, stream, fmt.Sprint("Streamed? ", stream), "")
			j.Azure, j.Key = true, "first-key"
			first := sdk.expect(t, miss, j)
			sent := provider.Last()
			require.Equal(t, "/openai/deployments/small/chat/completions", sent.Path)
			require.Equal(t, "api-version=2024-10-21", sent.Query)
			require.Equal(t, "first-key", sent.Header.Get("Api-Key"))
			requireSame(t, first, sdk.expect(t, hit, j))

			j.Key = "second-key"
			sdk.expect(t, miss, j)
		}
	}, "python", "node")
}
