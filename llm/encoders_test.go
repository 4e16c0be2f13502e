package llm_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/llm"
)

func keyOf(req *llm.Request) []string {
	return []string{contextOf(req), string(req.QuestionKey()), req.Identity}
}

// saying puts one spelling of a text in every place of a request that holds text.
func saying(text string) string {
	return strings.ReplaceAll(`{"model":"m","user":"@","stop":["@"],"tools":[{"type":"custom","description":"@"}],"LIST":[`+
		`{"role":"user","content":"@"},{"role":"user","content":[{"type":"TEXT","text":"@"},{"type":"TEXT","text":"@"}]}]}`, "@", text)
}

func TestEveryEncoderOfOneRequestGivesOneKey(t *testing.T) {
	eachFormat(t, func(t *testing.T, f llm.Format) {
		want := keyOf(parse(t, f, saying(`潮 <a/> \"😀\"\n`)))
		for encoder, body := range map[string]string{
			"Python":  saying(`\u6f6e <a/> \"\ud83d\ude00\"\n`),
			"Go":      saying(`潮 \u003ca/\u003e \"😀\"\n`),
			"PHP":     saying(`潮 <a\/> \"😀\"\n`),
			".NET":    saying(`\u6F6E \u003Ca/\u003E \u0022\uD83D\uDE00\u0022\u000A`),
			"Notepad": "\uFEFF" + saying(`潮 <a/> \"😀\"\n`) + "\r\n",
		} {
			req := parse(t, f, body)
			assert.Empty(t, req.Uncacheable, encoder)
			assert.Equal(t, want, keyOf(req), encoder)
			assert.Equal(t, strings.TrimPrefix(native(f, body), "\uFEFF"), encode(t, req.Clone()), encoder)
		}
		assert.Equal(t, keyOf(parse(t, f, asking(`,"temperature":0,"top_p":1`))), keyOf(parse(t, f, asking(`,"temperature":0.0,"top_p":1.0`))))
	})
}

func TestTextsThatOnlyLookLikeEscapesKeepTheirOwnKeys(t *testing.T) {
	eachFormat(t, func(t *testing.T, f llm.Format) {
		for _, pair := range [][2]string{
			{`\\u0041`, `\u0041`}, {`\\u0041`, `\\A`}, {`\u005cn`, `\n`}, {`\\/`, `\/`}, {`\ud83d`, `\ud83e`}, {`\ud83d`, `\ufffd`},
		} {
			a, b := keyOf(parse(t, f, saying(pair[0]))), keyOf(parse(t, f, saying(pair[1])))
			for i := range a {
				assert.NotEqual(t, a[i], b[i], pair)
			}
		}
		assert.NotEqual(t, keyOf(parse(t, f, asking(`,"stop":["a\u0022,\u0022b"]`))), keyOf(parse(t, f, asking(`,"stop":["a","b"]`))))
	})
}

func TestABodyOfTinyValuesTakesMemoryInProportion(t *testing.T) {
	eachFormat(t, func(t *testing.T, f llm.Format) {
		for _, place := range []string{
			`{"LIST":[@]}`, `{"tools":[@]}`, `{"system":[@]}`, `{"LIST":[{"role":"user","content":[@]}]}`,
			`{"LIST":[{"role":"assistant","tool_calls":[@]}]}`, `{"LIST":[{"role":"user","content":[{"type":"tool_result","content":[@]}]}]}`,
		} {
			for _, value := range []string{`0`, `{}`, `{"a":1}`} {
				body := []byte(native(f, strings.Replace(place, "@", strings.Repeat(value+",", 20_000)+value, 1)))
				var before, after runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&before)
				req, err := f.Parse(body)
				runtime.GC()
				runtime.ReadMemStats(&after)
				require.NoError(t, err)
				assert.Less(t, int(after.HeapAlloc)-int(before.HeapAlloc), 10*len(body), "%s of %s", place, value)
				assert.True(t, string(body) == encode(t, req.Clone()), "%s of %s was changed", place, value)
			}
		}
	})
}

func TestALongChatOfTheShortestMessagesIsCacheable(t *testing.T) {
	eachFormat(t, func(t *testing.T, f llm.Format) {
		const message = `{"role":"user","content":"a"}`
		req := parse(t, f, `{"LIST":[`+strings.Repeat(message+",", 20_000)+message+`]}`)
		assert.Empty(t, req.Uncacheable)
		assert.Len(t, req.Messages, 20_001)
	})
}

func TestAnAnswerThatRepeatsItsPromptIsReplayedOnlyExactly(t *testing.T) {
	for more, want := range map[string]bool{
		`"prompt_logprobs":null,"prompt":[]`: false, `"prompt_token_ids":[5,6]`: true, `"__verbose":{"prompt":"Hi"}`: true,
	} {
		answer, err := chatAPI.ParseAnswer([]byte(`{"choices":[{"message":{"content":"Hello"},"finish_reason":"stop"}],` + more + `}`))
		require.NoError(t, err)
		assert.Equal(t, want, answer.ExactOnly, more)
	}
}
