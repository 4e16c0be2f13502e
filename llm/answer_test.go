package llm_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/llm"
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 7)) }

func TestAnyAnswerInAnyChunksAssemblesAndReplaysTheSame(t *testing.T) {
	eachFormat(t, func(t *testing.T, f llm.Format) {
		for seed := range uint64(150) {
			rng := seeded(seed)
			s := randomSample(rng)
			body, stream := s.write(f, rng)
			var indented bytes.Buffer
			require.NoError(t, json.Indent(&indented, []byte(body), "", " "))
			replay, err := f.AppendStream(nil, indented.Bytes(), true)
			require.NoError(t, err)
			for _, stream := range []string{stream, string(replay)} {
				stream = strings.ReplaceAll(stream, "\n", []string{"\n", "\r\n", "\r"}[rng.IntN(3)])
				answer, kinds, err := assemble(f, chunked([]byte(stream), rng, 1+rng.IntN(300)))
				require.NoError(t, err, "seed %d", seed)
				require.JSONEq(t, body, string(answer.Body), "seed %d", seed)
				require.Equal(t, len(kinds)-1, slices.Index(kinds, llm.Final))
				require.Empty(t, answer.Unstorable)
				require.Equal(t, sampleUsage, answer.Usage)
				require.Equal(t, s.refusal != "" || s.arguments != nil || s.reasoning != "" && f != chatAPI, answer.ExactOnly)
				if s.refusal == "" {
					require.Equal(t, s.text, answer.Text)
				}
			}
		}
	})
}

func TestAStreamWithoutItsSkippableEventsStillTellsItsEndAndUsage(t *testing.T) {
	eachFormat(t, func(t *testing.T, f llm.Format) {
		skipped := 0
		for seed := range uint64(50) {
			rng := rand.New(rand.NewPCG(seed, 0))
			_, stream := randomSample(rng).write(f, rng)
			events, assembler, last := llm.NewEventReader(strings.NewReader(stream), len(stream)), f.NewAssembler(), llm.Content
			for event, err := events.Next(); err == nil; event, err = events.Next() {
				if assembler.Skippable(event) {
					skipped++
				} else {
					last = assembler.Add(event)
				}
			}
			answer, err := assembler.Answer()
			require.NoError(t, err, "seed %d", seed)
			require.Equal(t, []any{llm.Final, sampleUsage}, []any{last, answer.Usage}, "seed %d", seed)
		}
		require.Greater(t, skipped, 50)
	})
}

func TestAChunkWithAnErrorIsNeverSkippable(t *testing.T) {
	event := llm.Event{Data: []byte(`{"choices":[{"delta":{},"finish_reason":null}],"error":{"message":"boom"}}`)}
	require.False(t, chatAPI.NewAssembler().Skippable(event))
}

func TestALongAnswerIsReplayedInShortLinesOfWholeCharacters(t *testing.T) {
	eachFormat(t, func(t *testing.T, f llm.Format) {
		for shift := range 19 {
			pad := strings.Repeat("x", shift)
			body := strings.Replace(string(f.TextAnswer("m", "PLACE", sampleUsage)), "PLACE", pad+strings.Repeat(`\ud83d\ude00東\\\n`, 1000), 1)
			stream, err := f.AppendStream(nil, []byte(body), false)
			require.NoError(t, err)
			var text string
			for _, line := range strings.Split(string(stream), "\n") {
				var event struct {
					Delta   json.RawMessage
					Choices []struct{ Delta struct{ Content string } }
				}
				var piece struct{ Text string }
				_ = json.Unmarshal([]byte(strings.TrimPrefix(line, "data: ")), &event)
				if len(event.Choices) > 0 {
					piece.Text = event.Choices[0].Delta.Content
				} else if json.Unmarshal(event.Delta, &piece) != nil {
					_ = json.Unmarshal(event.Delta, &piece.Text)
				}
				text += piece.Text
				require.True(t, piece.Text == "" || len(line) < 17<<10)
			}
			require.True(t, text == pad+strings.Repeat("😀東\\\n", 1000), "shift %d", shift)
		}
	})
}

func TestAStreamCutAnywhereHasNoAnswer(t *testing.T) {
	eachFormat(t, func(t *testing.T, f llm.Format) {
		_, stream := sample{text: "Two tides a day.", arguments: []string{`{}`}}.write(f, seeded(1))
		for end := 0; end < len(strings.TrimSpace(stream)); end += 1 + end%7 {
			_, _, err := assemble(f, strings.NewReader(stream[:end]))
			require.Error(t, err, stream[:end])
		}
	})
}

func TestAFailureOrALostEventInAStreamLeavesNoAnswer(t *testing.T) {
	eachFormat(t, func(t *testing.T, f llm.Format) {
		_, stream := sample{text: "Two tides a day."}.write(f, seeded(1))
		for event, isFailure := range map[string]bool{
			string(f.StreamError("lost")):                  true,
			sse(`{"error":{"code":502}}`):                  true,
			sse(`[{"error":{"code":502}}]`):                true,
			sse(`{"type":"error","message":"x"}`):          true,
			"event: error\ndata: overloaded\n\n":           true,
			"data: {\"cut\n\n":                             false,
			"data: " + strings.Repeat("x", 4<<20) + "\n\n": false,
		} {
			_, kinds, err := assemble(f, strings.NewReader(strings.Replace(stream, "\n\n", "\n\n"+event, 1)))
			assert.Error(t, err, "%.40s", event)
			assert.Equal(t, isFailure, slices.Contains(kinds, llm.Failure), "%.40s", event)
		}
	})
}

func TestAnErrorInASuccessfulReplyIsNoAnswer(t *testing.T) {
	eachFormat(t, func(t *testing.T, f llm.Format) {
		good := string(f.TextAnswer("m", "Hi", sampleUsage))
		for _, body := range []string{
			string(f.Error(500, "broken", "Broken.")), `{"error":{"code":429},` + good[1:], `[{"error":{}}]`, `{}`, `<html>`, ``,
			`{"choices":[{"message":{"content":"Hi"},"finish_reason":"error"}]}`, `{"status":"failed","output":[]}`,
		} {
			_, err := f.ParseAnswer([]byte(body))
			assert.Error(t, err, body)
		}
	})
}

func TestCutOffAndEmptyAnswersAreNotStorable(t *testing.T) {
	cutOff := strings.NewReplacer(`"stop"`, `"length"`, `"end_turn"`, `"max_tokens"`, `"completed","model"`, `"incomplete","incomplete_details":{"reason":"max_output_tokens"},"model"`)
	odd := strings.NewReplacer(`"stop"`, `null`, `"end_turn"`, `"pause_turn"`, `"completed"`, `"queued"`)
	eachFormat(t, func(t *testing.T, f llm.Format) {
		good := string(f.TextAnswer("m", "Hi", sampleUsage))
		reasoningOnly, _ := sample{reasoning: "Hm."}.write(f, seeded(1))
		for body, want := range map[string]string{
			"\n\n" + good: "", cutOff.Replace(good): "length", odd.Replace(good): "unfinished", reasoningOnly: "empty",
			string(f.TextAnswer("m", " \n", sampleUsage)): "empty",
		} {
			answer, err := f.ParseAnswer([]byte(body))
			require.NoError(t, err)
			assert.Equal(t, want, answer.Unstorable, body)
		}
		_, stream := sample{arguments: []string{`{"q":"cut`}}.write(f, seeded(1))
		assert.Equal(t, "arguments", mustAssemble(t, f, stream).Unstorable)
	})
}

func TestAReplayHasNoneOfTheFirstIDs(t *testing.T) {
	eachFormat(t, func(t *testing.T, f llm.Format) {
		body, _ := sample{reasoning: "r", text: "t", arguments: []string{`{}`, `{}`}}.write(f, seeded(1))
		seen := map[string]bool{}
		for range 2 {
			renewed, err := f.Renew([]byte(body), parse(t, f, asking(``)), time.Unix(1234567, 0))
			require.NoError(t, err)
			assert.NotContains(t, string(renewed), "FIRST")
			assert.Equal(t, f != anthropicAPI, bytes.Contains(renewed, []byte(":1234567,")))
			answer, err := f.ParseAnswer(renewed)
			require.NoError(t, err)
			seen[answer.ID] = true
			for _, message := range answer.Messages {
				for _, part := range message.Parts {
					seen[part.CallID] = true
				}
			}
		}
		assert.Len(t, seen, 1+2*3) // "", and twice an answer with two calls
	})
}

func TestInvalidUTF8InAnAnswerIsKeptButNotSentBack(t *testing.T) {
	eachFormat(t, func(t *testing.T, f llm.Format) {
		body := bytes.Replace(f.TextAnswer("m", "a~b", sampleUsage), []byte("~"), []byte{0xFF}, 1)
		renewed, err := f.Renew(body, parse(t, f, asking(``)), time.Now())
		require.NoError(t, err)
		stream, err := f.AppendStream(nil, renewed, true)
		require.NoError(t, err)
		answer := mustAssemble(t, f, string(stream))
		assert.Empty(t, answer.Unstorable)
		assert.Equal(t, "a\uFFFDb", answer.Text)
		assert.Contains(t, string(answer.Body), "a\xffb")
		assert.True(t, utf8.Valid(answer.Messages[0].Raw))
	})
}

func TestUsageIsCountedAlikeForEveryVendor(t *testing.T) {
	const choices = `{"choices":[{"message":{}}],`
	for body, want := range map[string]llm.Usage{
		choices + `"usage":{"prompt_tokens":10,"completion_tokens":2,"prompt_cache_hit_tokens":6}}`: {Input: 10, CacheRead: 6, Output: 2},
		choices + `"timings":{"cache_n":6,"prompt_n":4,"predicted_n":2}}`:                           {Input: 10, CacheRead: 6, Output: 2},
		choices + `"usage":{"prompt_tokens":-1,"prompt_tokens_details":null}}`:                      {},
	} {
		answer, err := chatAPI.ParseAnswer([]byte(body))
		require.NoError(t, err)
		assert.Equal(t, want, answer.Usage)
	}
	eachFormat(t, func(t *testing.T, f llm.Format) {
		want := llm.Usage{Input: 100, CacheRead: 60, CacheWrite: 30, Output: 2}
		if f == anthropicAPI {
			want.CacheWriteLong = 10
		}
		answer, err := f.ParseAnswer(f.TextAnswer("m", "Hi", want))
		require.NoError(t, err)
		assert.Equal(t, want, answer.Usage)
	})
}
