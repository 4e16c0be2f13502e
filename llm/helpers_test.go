package llm_test

import (
	"bytes"
	"encoding/json"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/anthropic"
	"github.com/reprise-proxy/reprise/llm/chat"
	"github.com/reprise-proxy/reprise/llm/responses"
)

var (
	chatAPI      llm.Format = chat.Format{}
	anthropicAPI llm.Format = anthropic.Format{}
	responsesAPI llm.Format = responses.Format{}
	formats                 = []llm.Format{chatAPI, anthropicAPI, responsesAPI}
)

func eachFormat(t *testing.T, test func(*testing.T, llm.Format)) {
	for _, f := range formats {
		t.Run(f.Name(), func(t *testing.T) { test(t, f) })
	}
}

// native renames the LIST of messages and the TEXT type of parts for a format.
func native(f llm.Format, body string) string {
	if f == responsesAPI {
		return strings.NewReplacer("LIST", "input", "TEXT", "input_text").Replace(body)
	}
	return strings.NewReplacer("LIST", "messages", "TEXT", "text").Replace(body)
}

// asking returns a request with one question and more top-level members.
func asking(more string) string {
	return `{"model":"m","LIST":[{"role":"user","content":"Hi"}]` + more + `}`
}

func parse(t testing.TB, f llm.Format, body string) *llm.Request {
	t.Helper()
	req, err := f.Parse([]byte(native(f, body)))
	require.NoError(t, err)
	return req
}

func encode(t testing.TB, req *llm.Request) string {
	t.Helper()
	body, err := req.Format.Encode(req)
	require.NoError(t, err)
	return string(body)
}

func contextOf(req *llm.Request) string {
	var out strings.Builder
	req.WriteContext(&out)
	return out.String()
}

func quote(v any) string {
	out, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(out)
}

// chunked returns a reader that gives at most limit bytes at a time.
func chunked(stream []byte, rng *rand.Rand, limit int) io.Reader {
	var pieces []io.Reader
	for len(stream) > 0 {
		n := min(1+rng.IntN(limit), len(stream))
		pieces, stream = append(pieces, bytes.NewReader(stream[:n])), stream[n:]
	}
	return io.MultiReader(pieces...)
}

// assemble also returns how each event was to be relayed.
func assemble(f llm.Format, stream io.Reader) (*llm.Answer, []llm.EventKind, error) {
	events, assembler := llm.NewEventReader(stream, 4<<20), f.NewAssembler()
	var kinds []llm.EventKind
	for {
		event, err := events.Next()
		if err != nil {
			answer, err := assembler.Answer()
			return answer, kinds, err
		}
		kinds = append(kinds, assembler.Add(event))
		clear(event.Raw) // the assembler must have made its own copy
	}
}

func mustAssemble(t testing.TB, f llm.Format, stream string) *llm.Answer {
	t.Helper()
	answer, _, err := assemble(f, strings.NewReader(stream))
	require.NoError(t, err)
	return answer
}

// sse writes one event for each payload, named after its type if it has one.
func sse(payloads ...string) string {
	var out strings.Builder
	for _, payload := range payloads {
		var typed struct{ Type string }
		if json.Unmarshal([]byte(payload), &typed) == nil && typed.Type != "" {
			out.WriteString("event: " + typed.Type + "\n")
		}
		out.WriteString("data: " + payload + "\n\n")
	}
	return out.String()
}
