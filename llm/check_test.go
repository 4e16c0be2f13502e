package llm_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/llm"
)

const townSchema = `{"type":"object","properties":{"town":{"$ref":"#/$defs/town"}},"required":["town"],"$defs":{"town":{"enum":["Ghent","Bruges"]}}}`

func demanding(f llm.Format, schema string) string {
	return asking(fmt.Sprintf(map[llm.Format]string{
		chatAPI:      `,"response_format":{"type":"json_schema","json_schema":{"name":"n","schema":%s}}`,
		responsesAPI: `,"text":{"format":{"type":"json_schema","name":"n","schema":%s}}`,
		anthropicAPI: `,"output_config":{"format":{"type":"json_schema","schema":%s}}`,
	}[f], schema))
}

// verdict returns why a reply is not stored for a request, or "".
func verdict(t *testing.T, f llm.Format, request string, reply []byte) string {
	t.Helper()
	answer, err := f.ParseAnswer(reply)
	require.NoError(t, err)
	if err := parse(t, f, request).CheckAnswer(answer); err != nil {
		return err.Error()
	}
	return ""
}

func replying(f llm.Format, text string) []byte { return f.TextAnswer("m", text, llm.Usage{}) }

func calling(f llm.Format, id, arguments string) []byte {
	switch f {
	case chatAPI:
		return fmt.Appendf(nil, `{"choices":[{"finish_reason":"tool_calls","message":{"role":"assistant","tool_calls":[{"id":%q,"type":"function","function":{"name":"tides","arguments":%q}}]}}]}`, id, arguments)
	case responsesAPI:
		return fmt.Appendf(nil, `{"status":"completed","output":[{"type":"function_call","call_id":%q,"name":"tides","arguments":%q}]}`, id, arguments)
	}
	return fmt.Appendf(nil, `{"stop_reason":"tool_use","content":[{"type":"tool_use","id":%q,"name":"tides","input":%s}]}`, id, arguments)
}

func TestStructuredOutputIsStoredOnlyIfItSatisfiesItsSchema(t *testing.T) {
	eachFormat(t, func(t *testing.T, f llm.Format) {
		for text, want := range map[string]string{
			` {"town": "Ghent"}` + "\n": "", `{"town": "Ghent"`: "schema", `{"town":"Paris"}`: "schema", `{}`: "schema",
			"```json\n{\"town\":\"Ghent\"}\n```": "schema", " ": "empty",
		} {
			assert.Equal(t, want, verdict(t, f, demanding(f, townSchema), replying(f, text)), text)
		}
		assert.Empty(t, verdict(t, f, demanding(f, townSchema), calling(f, "c", `{}`)), "a tool call is not the output")
		assert.Empty(t, verdict(t, f, asking(""), replying(f, `{"town"`)))
	})
}

func TestJSONModeIsStoredOnlyIfItParses(t *testing.T) {
	for member, f := range map[string]llm.Format{
		`"response_format":{"type":"json_object"}`: chatAPI, `"text":{"format":{"type":"json_object"}}`: responsesAPI,
		`"guided_json":"{\"type\":\"object\"}"`: chatAPI, `"json_schema":{"type":"object"}`: chatAPI,
		`"structured_outputs":{"json":{"type":"object"}}`: chatAPI, `"output_format":{"type":"json_schema","schema":{}}`: anthropicAPI,
	} {
		assert.Empty(t, verdict(t, f, asking(","+member), replying(f, `{"town":"Ghent"}`)), member)
		assert.Equal(t, "schema", verdict(t, f, asking(","+member), replying(f, `{"town":"Ghent"`)), member)
	}
	assert.Empty(t, verdict(t, chatAPI, asking(`,"guided_choice":["yes","no"]`), replying(chatAPI, "yes")))
}

func TestArgumentsOfAStrictToolMustSatisfyItsSchema(t *testing.T) {
	eachFormat(t, func(t *testing.T, f llm.Format) {
		tools := map[llm.Format]string{
			chatAPI:      `,"tools":[{"type":"function","function":{"name":"tides","strict":%t,"parameters":%s}}]`,
			responsesAPI: `,"tools":[{"type":"namespace","name":"sea","tools":[{"type":"function","name":"tides","strict":%t,"parameters":%s}]}]`,
			anthropicAPI: `,"tools":[{"name":"tides","strict":%t,"input_schema":%s}]`,
		}[f]
		strict, lax := asking(fmt.Sprintf(tools, true, townSchema)), asking(fmt.Sprintf(tools, false, townSchema))
		assert.Empty(t, verdict(t, f, strict, calling(f, "c", `{"town":"Ghent"}`)))
		assert.Equal(t, "schema", verdict(t, f, strict, calling(f, "c", `{"town":"Paris"}`)))
		assert.Empty(t, verdict(t, f, lax, calling(f, "c", `{"town":"Paris"}`)))
		if f != anthropicAPI { // whose arguments are not in a string
			assert.Equal(t, "arguments", verdict(t, f, lax, calling(f, "c", `{"town":`)))
		}
	})
}

func TestASchemaThatCannotBeCheckedStoresNothing(t *testing.T) {
	file := filepath.Join(t.TempDir(), "any.json")
	require.NoError(t, os.WriteFile(file, []byte("{}"), 0o600))
	doubling := `{"$ref":"#/$defs/0","$defs":{"60":{}`
	for i := range 60 {
		doubling += fmt.Sprintf(`,"%d":{"allOf":[{"$ref":"#/$defs/%d"},{"$ref":"#/$defs/%[2]d"}]}`, i, i+1)
	}
	for name, schema := range map[string]string{
		"file":     fmt.Sprintf(`{"$ref":%q}`, "file://"+filepath.ToSlash(file)),
		"invalid":  `{"type":7}`,
		"doubling": doubling + "}}",
		"huge":     `{"anyOf":[{}` + strings.Repeat(",{}", 20_000) + `]}`,
	} {
		assert.Equal(t, "uncheckable_schema", verdict(t, chatAPI, demanding(chatAPI, schema), replying(chatAPI, "{}")), name)
	}
	for _, draft := range []string{"http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema"} {
		schema := fmt.Sprintf(`{"$schema":%q,"type":"array","items":{"$ref":"#"}}`, draft)
		assert.Empty(t, verdict(t, chatAPI, demanding(chatAPI, schema), replying(chatAPI, "[[],[[]]]")), draft)
	}
}

func TestLongEnumsAndPatternsAreCheckedWithinBounds(t *testing.T) {
	check := func(schema, text string) string {
		return verdict(t, chatAPI, demanding(chatAPI, schema), replying(chatAPI, text))
	}
	enum := `{"items":{"enum":[` + strings.Repeat("0.5,", 5000) + `1,{"a":1,"b":2}]}}`
	assert.Empty(t, check(enum, `[1.0,{"b":2,"a":1}]`))
	assert.NotEmpty(t, check(enum, `[`+strings.Repeat("7,", 20_000)+`1]`))
	assert.Empty(t, check(`{"const":"ab","pattern":"^a"}`, `"ab"`))
	assert.Equal(t, "schema", check(`{"const":"ab"}`, `"ac"`))
	assert.Equal(t, "schema", check(`{"pattern":"^b"}`, `"ab"`))
	assert.Equal(t, "uncheckable_schema", check(`{"pattern":"`+strings.Repeat("a{1000}", 50)+`b"}`, `"`+strings.Repeat("a", 60_000)+`"`))
}

func TestAnAnswerFromAWebSearchIsNotStored(t *testing.T) {
	const (
		chatReply      = `{%s"choices":[{"finish_reason":"stop","message":{%s"role":"assistant","content":"Rain."}}]}`
		responsesReply = `{%s"status":"completed","output":[{"type":"message","role":"assistant","content":[{%s"type":"output_text","text":"Rain."}]}]}`
		anthropicReply = `{%s"stop_reason":"end_turn","content":[{%s"type":"text","text":"Rain."}]}`
	)
	for _, c := range []struct {
		f                       llm.Format
		reply, top, inner, want string
	}{
		{chatAPI, chatReply, `"citations":[],`, `"annotations":[],`, ""},
		{chatAPI, chatReply, `"citations":["https://example.com"],`, "", "web_search"},
		{chatAPI, chatReply, `"search_results":[{"title":"t"}],`, "", "web_search"},
		{chatAPI, chatReply, `"usage":{"num_sources_used":3},`, "", "web_search"},
		{chatAPI, chatReply, `"usage":{"num_sources_used":0},`, "", ""},
		{chatAPI, chatReply, "", `"annotations":[{"type":"url_citation","url_citation":{"url":"https://example.com"}}],`, "web_search"},
		{responsesAPI, responsesReply, "", `"annotations":[{"type":"url_citation","url":"https://example.com"}],`, "web_search"},
		{responsesAPI, responsesReply, "", `"annotations":[{"type":"file_citation","file_id":"f"}],`, ""},
		{anthropicAPI, anthropicReply, "", `"citations":[{"type":"web_search_result_location","url":"https://example.com"}],`, "web_search"},
		{anthropicAPI, anthropicReply, "", `"citations":[{"type":"search_result_location","source":"https://example.com"}],`, ""},
		{anthropicAPI, anthropicReply, `"usage":{"server_tool_use":{"web_search_requests":1}},`, "", "web_search"},
		{anthropicAPI, anthropicReply, `"usage":{"server_tool_use":{"web_search_requests":0}},`, "", ""},
	} {
		assert.Equal(t, c.want, verdict(t, c.f, asking(""), fmt.Appendf(nil, c.reply, c.top, c.inner)), c.top+c.inner)
	}
}

func TestContentBehindAURLIsLinked(t *testing.T) {
	for f, parts := range map[llm.Format][]string{
		chatAPI: {
			`{"type":"image_url","image_url":{"url":%s}}`, `{"type":"video_url","video_url":{"url":%s}}`,
			`{"type":"file","file":{"file_data":%s}}`, `{"type":"input_audio","input_audio":{"data":%s}}`, `{"type":"video","video":[%s]}`,
		},
		responsesAPI: {`{"type":"input_image","image_url":%s}`, `{"type":"input_file","file_url":%s}`},
		anthropicAPI: {
			`{"type":"image","source":{"type":"url","url":%s}}`, `{"type":"document","source":{"type":"url","url":%s}}`,
			`{"type":"tool_result","tool_use_id":"t","content":[{"type":"image","source":{"type":"url","url":%s}}]}`,
		},
	} {
		linked := func(part, url string) bool {
			return parse(t, f, `{"LIST":[{"role":"user","content":[`+fmt.Sprintf(part, url)+`]},{"role":"user","content":"Open?"}]}`).Linked
		}
		for _, part := range parts {
			assert.True(t, linked(part, `"https://example.com/latest"`), part)
			assert.True(t, linked(part, `"gs:\/\/bucket\/latest"`), part)
			assert.False(t, linked(part, `"data:image/png;base64,AAAA"`), part)
		}
		assert.False(t, linked(`{"type":"TEXT","text":%s}`, `"https://example.com"`))
		assert.False(t, linked(`{"type":"search_result","source":%s,"content":[]}`, `"https://example.com"`))
	}
}

func TestGreedyMeansATemperatureOfZero(t *testing.T) {
	eachFormat(t, func(t *testing.T, f llm.Format) {
		for more, want := range map[string]bool{"": false, `,"temperature":0`: true, `,"temperature":0.0`: true, `,"temperature":0.1`: false, `,"temperature":null`: false} {
			assert.Equal(t, want, parse(t, f, asking(more)).Greedy, more)
		}
	})
}

func TestARequestThatMaySearchIsPassed(t *testing.T) {
	eachFormat(t, func(t *testing.T, f llm.Format) {
		reason := func(member string) string { return parse(t, f, `{"LIST":[],`+member+`}`).Uncacheable }
		for _, member := range []string{
			`"model":"gpt-5-search-api"`, `"model":"sonar"`, `"model":"perplexity/sonar-pro"`, `"model":"openai/gpt-4o:online"`,
			`"model":"o3-deep-research"`, `"model":"groq/compound-mini"`, `"plugins":[{"id":"file-parser"},{"id":"web"}]`,
			`"search_parameters":{}`, `"enable_search":true`, `"web_search_options":{}`, `"data_sources":[{}]`,
			`"venice_parameters":{"enable_web_search":"auto"}`, `"extra_body":{"google":{"tools":[{"google_search":{}}]}}`,
		} {
			assert.Equal(t, "web_search", reason(member), member)
		}
		assert.NotEmpty(t, reason(`"tools":[{"googleSearch":{}}]`))
		for _, member := range []string{
			`"model":"NousResearch/Hermes-4"`, `"plugins":[{"id":"file-parser"},{"id":"web","enabled":false}]`, `"enable_search":false`,
			`"search_parameters":{"mode":"off"}`, `"web_search_options":null`, `"tools":[{"type":"custom","name":"web_search"}]`,
		} {
			assert.Empty(t, reason(member), member)
		}
	})
}

func TestTheLatestConfigurationUpdateSetsTheOutputFormat(t *testing.T) {
	const schema, text = `{"type":"configuration_update","text":{"format":{"type":"json_schema","schema":` + townSchema + `}}}`,
		`{"type":"configuration_update","text":{"format":{"type":"text"}}}`
	assert.Equal(t, "schema", verdict(t, responsesAPI, `{"input":[`+schema+`],"text":{"format":{"type":"json_object"}}}`, replying(responsesAPI, "{}")))
	assert.Empty(t, verdict(t, responsesAPI, `{"input":[`+schema+`,`+text+`]}`, replying(responsesAPI, "Ghent.")))
}
