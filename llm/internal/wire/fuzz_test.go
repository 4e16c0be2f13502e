// These targets cover all formats. They stand apart from the other shared tests
// because those import the official SDKs, which take minutes to instrument.
package wire_test

import (
	"bytes"
	"encoding/json"
	"io"
	"regexp"
	"slices"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/anthropic"
	"github.com/reprise-proxy/reprise/llm/chat"
	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
	"github.com/reprise-proxy/reprise/llm/responses"
)

var formats = []llm.Format{chat.Format{}, anthropic.Format{}, responses.Format{}}

func eachEvent(stream io.Reader, maxEvent int, visit func(llm.Event)) {
	events := llm.NewEventReader(stream, maxEvent)
	for event, err := events.Next(); err == nil; event, err = events.Next() {
		visit(event)
	}
}

func assemble(format llm.Format, stream []byte) (*llm.Answer, error) {
	assembler := format.NewAssembler()
	eachEvent(bytes.NewReader(stream), len(stream), func(event llm.Event) { assembler.Add(event) })
	return assembler.Answer()
}

func FuzzEventReader(f *testing.F) {
	f.Add([]byte("event: a\r\ndata: 1\r\ndata: 2\r\n\r\n: c\n\rdata: 3\r\r\ndata"), uint8(200))
	f.Add([]byte("data: a long enough event\n\ndata: 1\n\n"), uint8(9))
	read := func(stream io.Reader, maxEvent int) (raw string, data []string) {
		eachEvent(stream, maxEvent, func(event llm.Event) {
			if raw += string(event.Raw); len(event.Data) > 0 {
				data = append(data, event.Name+"="+string(event.Data))
			}
		})
		return raw, data
	}
	f.Fuzz(func(t *testing.T, stream []byte, limit uint8) {
		raw, _ := read(iotest.OneByteReader(bytes.NewReader(stream)), int(limit))
		require.Equal(t, string(stream), raw)
		if !bytes.Contains(stream, []byte("\uFEFF")) { // a BOM is skipped at the start of any event
			_, atOnce := read(bytes.NewReader(stream), len(stream))
			_, byByte := read(iotest.OneByteReader(bytes.NewReader(stream)), len(stream))
			require.Equal(t, atOnce, byByte)
		}
	})
}

var requests = []string{
	`{"stream":true,"tools":[{"name":"t"}],"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:a;base64,b"}}]},` +
		`{"role":"assistant","content":"a","reasoning":"r","tool_calls":[{"id":"c","function":{"name":"f","arguments":"{}"}}]},{"role":"tool","tool_call_id":"c","content":"x"}]}`,
	`{"system":"s","messages":[{"role":"assistant","content":[{"type":"thinking"},{"type":"tool_use","id":"c","name":"f","input":{}}]},` +
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":[{"type":"text","text":"x"},{"type":"image","source":{"type":"base64","data":"b"}}]}]}]}`,
	`{"instructions":"i","input":[{"type":"reasoning"},{"type":"function_call","call_id":"c","arguments":"{}"},{"type":"function_call_output","output":"x"},{"role":"user","content":"a"}]}`,
	`{"input":[],"input":"Hi","messages":[1,{"role":"user","content":{}}],"system":7}`,
}

func FuzzRequest(f *testing.F) {
	for _, body := range requests {
		f.Add([]byte(body))
	}
	f.Fuzz(checkRequest)
}

func checkRequest(t *testing.T, body []byte) {
	for _, format := range formats {
		req, err := format.Parse(body)
		if err != nil {
			continue
		}
		req.WriteContext(io.Discard)
		unedited, err := format.Encode(req)
		require.NoError(t, err)
		require.Equal(t, string(body), string(unedited))
		if out, err := format.Encode(withEverythingEdited(req)); err == nil {
			require.True(t, json.Valid(out), "%s", out)
		}
		for _, other := range formats {
			adopted, _ := other.Adopt(req.Messages)
			for _, message := range adopted {
				require.True(t, json.Valid(message.Raw), "%s", message.Raw)
			}
		}
	}
}

func withEverythingEdited(req *llm.Request) *llm.Request {
	req = req.Clone()
	req.AskUsage, req.SetMaxOutput = true, 5
	for i := range req.Messages {
		req.Messages[i].Edited = true
		for j := range req.Messages[i].Parts {
			req.Messages[i].Parts[j].Marker = llm.CacheControl
		}
	}
	return req
}

// answers has one body for each of the formats.
var answers = []string{
	`{"choices":[{"finish_reason":"stop","message":{"content":"t","reasoning":"r","tool_calls":[{"id":"c","function":{"name":"f","arguments":"{}"}}]}}],"usage":{}}`,
	`{"stop_reason":"tool_use","content":[{"type":"thinking","thinking":"r","signature":"s"},{"type":"text","text":"t","citations":[{}]},{"type":"tool_use","name":"f","input":{}}]}`,
	`{"status":"completed","output":[{"type":"message","role":"assistant","content":[{"type":"output_text","text":"t"}]},{"type":"function_call","name":"f","arguments":"{}"}]}`,
}

func streamOf(t testing.TB, answer int) []byte {
	stream, err := formats[answer].AppendStream(nil, []byte(answers[answer]), true)
	require.NoError(t, err)
	return stream
}

func FuzzAnswer(f *testing.F) {
	for i, body := range answers {
		f.Add([]byte(body))
		f.Add(streamOf(f, i))
	}
	f.Fuzz(checkAnswer)
}

func checkAnswer(t *testing.T, reply []byte) {
	for _, format := range formats {
		answer, err := format.ParseAnswer(reply)
		if err != nil {
			answer, err = assemble(format, reply)
		}
		if err != nil || answer.Unstorable != "" {
			continue
		}
		renewed, err := format.Renew(answer.Body, &llm.Request{}, time.Now())
		require.NoError(t, err, "%s", reply)
		stream, err := format.AppendStream(nil, renewed, true)
		require.NoError(t, err, "%s", reply)
		replayed, err := assemble(format, stream)
		require.NoError(t, err, "%s", reply)
		require.Equal(t, answer.Text, replayed.Text, "%s", reply)
	}
}

// Changing bytes at random seldom gives valid JSON, so this does what a fuzzer
// is slow to: it puts a value of every type in every place.
func TestAValueOfTheWrongTypeDoesNoHarm(t *testing.T) {
	for _, body := range requests {
		mistype(t, []byte(body), 0, len(body), checkRequest)
	}
	for i, body := range answers {
		mistype(t, []byte(body), 0, len(body), checkAnswer)
		stream := streamOf(t, i)
		for _, data := range regexp.MustCompile(`{.*`).FindAllIndex(stream, -1) {
			mistype(t, stream, data[0], data[1], checkAnswer)
		}
	}
}

// mistype checks text with each value in text[from:to] replaced in turn.
func mistype(t *testing.T, text []byte, from, to int, check func(*testing.T, []byte)) {
	root, err := rawjson.Parse(text[from:to])
	require.NoError(t, err)
	for values := []rawjson.Value{root}; len(values) > 0; values = slices.AppendSeq(values[1:], values[0].All()) {
		start, end := values[0].Span()
		for _, other := range []string{`null`, `1`, `""`, `"x"`, `[]`, `[1]`, `[{}]`, `{}`, `{"a":{}}`} {
			check(t, slices.Concat(text[:from+start], []byte(other), text[from+end:]))
		}
	}
}
