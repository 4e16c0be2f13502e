package llm_test

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/reprise-proxy/reprise/llm"
)

// sample is an answer that the tests write in each format, as a provider would.
type sample struct {
	reasoning, text, refusal string
	arguments                []string
}

func randomText(rng *rand.Rand, words int) string {
	vocabulary := []string{"tide ", "pasang", "東京", "😀", "\n\n", `"`, `\`, `\u0041`, "<b>", "\r", "\u2028", "data: [DONE]"}
	text := "x"
	for range rng.IntN(words) {
		text += vocabulary[rng.IntN(len(vocabulary))]
	}
	return text
}

func randomSample(rng *rand.Rand) (s sample) {
	if rng.IntN(2) == 0 {
		s.reasoning = randomText(rng, 20)
	}
	if rng.IntN(8) == 0 {
		s.refusal = randomText(rng, 20)
		return s
	}
	for range max(0, rng.IntN(6)-2) {
		s.arguments = append(s.arguments, `{"q":`+quote(randomText(rng, 10))+`}`)
	}
	if s.arguments == nil || rng.IntN(2) == 0 {
		s.text = randomText(rng, 40)
	}
	return s
}

// cut returns text as JSON strings of random length.
func cut(rng *rand.Rand, text string) (pieces []string) {
	for runes := []rune(text); len(runes) > 0; {
		n := min(1+rng.IntN(9+len(runes)/4), len(runes))
		pieces, runes = append(pieces, quote(string(runes[:n]))), runes[n:]
	}
	return pieces
}

// write returns the sample's unstreamed body, and a stream of it.
func (s sample) write(f llm.Format, rng *rand.Rand) (body, stream string) {
	switch f {
	case chatAPI:
		return s.chat(rng)
	case anthropicAPI:
		return s.anthropic(rng)
	}
	return s.responses(rng)
}

var sampleUsage = llm.Usage{Input: 1000, CacheRead: 900, Output: 7}

const chatHead = `"id":"FIRST","created":1,"model":"m","system_fingerprint":"fp"`

func chatDelta(delta string) string {
	return `{` + chatHead + `,"object":"chat.completion.chunk","choices":[{"index":0,"delta":` + delta + `,"finish_reason":null}]}`
}

func chatFinish(reason string) string {
	return strings.Replace(chatDelta(`{}`), "null", quote(reason), 1)
}

func (s sample) chat(rng *rand.Rand) (body, stream string) {
	const usage = `"usage":{"prompt_tokens":1000,"completion_tokens":7,"total_tokens":1007,"prompt_tokens_details":{"cached_tokens":900}}`
	events, message, finish := []string{chatDelta(`{"role":"assistant"}`)}, `"role":"assistant"`, "stop"
	for _, member := range [][2]string{{"reasoning_content", s.reasoning}, {"content", s.text}, {"refusal", s.refusal}} {
		for _, piece := range cut(rng, member[1]) {
			events = append(events, chatDelta(`{"`+member[0]+`":`+piece+`}`))
		}
		if member[1] != "" {
			message += `,"` + member[0] + `":` + quote(member[1])
		} else if member[0] == "content" {
			message += `,"content":null`
		}
	}
	var calls []string
	var pending [][]string
	for i, arguments := range s.arguments {
		call := fmt.Sprintf(`"id":"call_FIRST%d","type":"function","extra_content":{"google":{"thought_signature":"s"}},"function":{"name":"f%d","arguments":`, i, i)
		calls, finish = append(calls, `{`+call+quote(arguments)+`}}`), "tool_calls"
		events = append(events, chatDelta(fmt.Sprintf(`{"tool_calls":[{"index":%d,%s""}}]}`, i, call)))
		pending = append(pending, cut(rng, arguments))
	}
	for more := true; more; { // the calls interleave
		more = false
		for i, pieces := range pending {
			if len(pieces) > 0 {
				events = append(events, chatDelta(fmt.Sprintf(`{"tool_calls":[{"index":%d,"function":{"arguments":%s}}]}`, i, pieces[0])))
				pending[i], more = pieces[1:], true
			}
		}
	}
	if calls != nil {
		message += `,"tool_calls":[` + strings.Join(calls, ",") + `]`
	}
	events = append(events, chatFinish(finish), `{`+chatHead+`,"object":"chat.completion.chunk","choices":[],`+usage+`,"obfuscation":"zz"}`, "[DONE]")
	return `{` + chatHead + `,"object":"chat.completion","choices":[{"index":0,"message":{` + message + `},"logprobs":null,"finish_reason":"` + finish + `"}],` + usage + `}`, sse(events...)
}

func (s sample) anthropic(rng *rand.Rand) (body, stream string) {
	message := func(content, stop string, output int) string {
		return fmt.Sprintf(`{"id":"FIRST","type":"message","role":"assistant","model":"m","content":[%s],"stop_reason":%s,"stop_sequence":null,"usage":{"input_tokens":100,"cache_read_input_tokens":900,"output_tokens":%d}}`, content, stop, output)
	}
	events, stop := []string{`{"type":"message_start","message":` + message("", "null", 1) + `}`, `{"type":"ping"}`}, `"end_turn"`
	var blocks []string
	block := func(whole, start, deltaOpening, text string, more ...string) {
		index := fmt.Sprintf(`"index":%d`, len(blocks))
		events, blocks = append(events, `{"type":"content_block_start",`+index+`,"content_block":`+start+`}`), append(blocks, whole)
		var deltas []string
		for _, piece := range cut(rng, text) {
			deltas = append(deltas, deltaOpening+piece+`}`)
		}
		for _, delta := range append(deltas, more...) {
			events = append(events, `{"type":"content_block_delta",`+index+`,"delta":`+delta+`}`)
		}
		events = append(events, `{"type":"content_block_stop",`+index+`}`)
	}
	if s.reasoning != "" {
		block(`{"type":"thinking","thinking":`+quote(s.reasoning)+`,"signature":"sig"}`, `{"type":"thinking","thinking":"","signature":""}`,
			`{"type":"thinking_delta","thinking":`, s.reasoning, `{"type":"signature_delta","signature":"sig"}`)
	}
	if text := s.text + s.refusal; text != "" {
		const citation = `{"type":"char_location","cited_text":"c"}`
		block(`{"type":"text","text":`+quote(text)+`,"citations":[`+citation+`]}`, `{"type":"text","text":""}`,
			`{"type":"text_delta","text":`, text, `{"type":"citations_delta","citation":`+citation+`}`)
	}
	for i, arguments := range s.arguments {
		call := fmt.Sprintf(`{"type":"tool_use","id":"toolu_FIRST%d","name":"f%d","input":`, i, i)
		block(call+arguments+`}`, call+`{}}`, `{"type":"input_json_delta","partial_json":`, arguments)
		stop = `"tool_use"`
	}
	if s.refusal != "" {
		stop = `"refusal"`
	}
	events = append(events, `{"type":"message_delta","delta":{"stop_reason":`+stop+`,"stop_sequence":null},"usage":{"output_tokens":7}}`, `{"type":"message_stop"}`)
	return message(strings.Join(blocks, ","), stop, 7), sse(events...)
}

func (s sample) responses(rng *rand.Rand) (body, stream string) {
	response := func(status, output string) string {
		return `{"id":"FIRST","object":"response","created_at":1,"status":"` + status + `","error":null,"model":"m","output":[` + output +
			`],"usage":{"input_tokens":1000,"input_tokens_details":{"cached_tokens":900},"output_tokens":7}}`
	}
	events := []string{`{"type":"response.created","response":` + response("in_progress", "") + `}`}
	var items []string
	item := func(whole, delta, text string) {
		index := fmt.Sprintf(`"output_index":%d`, len(items))
		events, items = append(events, `{"type":"response.output_item.added",`+index+`,"item":{}}`), append(items, whole)
		for _, piece := range cut(rng, text) {
			events = append(events, `{"type":"response.`+delta+`.delta",`+index+`,"delta":`+piece+`}`)
		}
		events = append(events, `{"type":"response.output_item.done",`+index+`,"item":`+whole+`}`)
	}
	const message = `{"id":"msg_FIRST","type":"message","status":"completed","phase":"final_answer","role":"assistant","content":[`
	if s.reasoning != "" {
		item(`{"id":"rs_FIRST","type":"reasoning","encrypted_content":"e","summary":[{"type":"summary_text","text":`+quote(s.reasoning)+`}]}`, "reasoning_summary_text", s.reasoning)
	}
	if s.text != "" {
		item(message+`{"type":"output_text","annotations":[{"type":"file_citation","file_id":"file_1"}],"text":`+quote(s.text)+`}]}`, "output_text", s.text)
	}
	if s.refusal != "" {
		item(message+`{"type":"refusal","refusal":`+quote(s.refusal)+`}]}`, "refusal", s.refusal)
	}
	for i, arguments := range s.arguments {
		item(fmt.Sprintf(`{"id":"fc_FIRST%d","type":"function_call","call_id":"call_FIRST%d","name":"f%d","arguments":%s}`, i, i, i, quote(arguments)), "function_call_arguments", arguments)
	}
	body = response("completed", strings.Join(items, ","))
	last := body
	if rng.IntN(3) == 0 { // as some gateways end a stream
		last = response("completed", "")
	}
	return body, sse(append(events, `{"type":"response.completed","response":`+last+`}`)...)
}
