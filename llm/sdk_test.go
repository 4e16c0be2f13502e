package llm_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"testing"
	"time"

	anthropicsdk "github.com/anthropics/anthropic-sdk-go/v2"
	anthropicstream "github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/ssestream"
	openairesponses "github.com/openai/openai-go/v3/responses"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/llm"
)

// accumulate returns the JSON of what the format's official SDK builds from a stream.
func accumulate(t *testing.T, f llm.Format, stream []byte) (string, error) {
	reply := &http.Response{
		Header:  http.Header{"Content-Type": {"text/event-stream"}},
		Body:    io.NopCloser(bytes.NewReader(stream)),
		Request: &http.Request{},
	}
	switch f {
	case chatAPI:
		var built openai.ChatCompletionAccumulator
		chunks := ssestream.NewStream[openai.ChatCompletionChunk](ssestream.NewDecoder(reply), nil)
		for chunks.Next() {
			require.True(t, built.AddChunk(chunks.Current()))
		}
		return quote(built.ChatCompletion), chunks.Err()
	case anthropicAPI:
		var built anthropicsdk.Message
		events := anthropicstream.NewStream[anthropicsdk.MessageStreamEventUnion](anthropicstream.NewDecoder(reply), nil)
		for events.Next() {
			require.NoError(t, built.Accumulate(events.Current()))
		}
		return built.RawJSON(), events.Err()
	}
	var built openairesponses.ResponseAccumulator
	var beforeAnyDone openairesponses.ResponseAccumulator // sees only announcements and deltas
	events := ssestream.NewStream[openairesponses.ResponseStreamEventUnion](ssestream.NewDecoder(reply), nil)
	for events.Next() {
		var event openairesponses.ResponsesServerEventUnion
		require.NoError(t, json.Unmarshal([]byte(events.Current().RawJSON()), &event))
		require.NoError(t, built.AddEvent(event))
		if !lastOfItsKind.MatchString(event.Type) {
			require.NoError(t, beforeAnyDone.AddEvent(event))
		}
	}
	if events.Err() != nil {
		return "", events.Err()
	}
	require.Equal(t, built.Snapshot().Output, beforeAnyDone.Snapshot().Output)
	response, err := built.ReconstructedResponse()
	require.NoError(t, err)
	return response.RawJSON(), nil
}

var (
	lastOfItsKind = regexp.MustCompile(`\.(done|completed)$`)
	idsAndTimes   = regexp.MustCompile(`"(id|call_id|created|created_at)":("[^"]*"|\d+)`)
)

func TestTheOfficialSDKsBuildTheSameObjectFromAReplay(t *testing.T) {
	eachFormat(t, func(t *testing.T, f llm.Format) {
		for seed := range uint64(25) {
			rng := seeded(seed)
			want, stream := randomSample(rng).write(f, rng)
			var err error
			if f != responsesAPI { // there, the SDK's result is the last event's response
				want, err = accumulate(t, f, []byte(stream))
				require.NoError(t, err)
			}
			renewed, err := f.Renew(mustAssemble(t, f, stream).Body, parse(t, f, asking(``)), time.Now())
			require.NoError(t, err)
			replay, err := f.AppendStream(nil, renewed, true)
			require.NoError(t, err)
			got, err := accumulate(t, f, replay)
			require.NoError(t, err)
			require.JSONEq(t, idsAndTimes.ReplaceAllString(want, `"$1":0`), idsAndTimes.ReplaceAllString(got, `"$1":0`), "seed %d", seed)
		}
	})
}

func TestTheOfficialSDKsFailOnAStreamError(t *testing.T) {
	eachFormat(t, func(t *testing.T, f llm.Format) {
		_, err := accumulate(t, f, f.StreamError("the provider hung up"))
		assert.Error(t, err)
	})
}
