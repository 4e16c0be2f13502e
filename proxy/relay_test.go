package proxy_test

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server/servertest"
)

const sse = "text/event-stream"

// chunks returns a Chat Completions stream with these values of "choices".
func chunks(choices ...string) string {
	var stream string
	for _, choice := range choices {
		stream += `data: {"id":"c","object":"chat.completion.chunk","created":1,"model":"m","choices":[` + choice + "]}\n\n"
	}
	return stream
}

const (
	stop = `{"index":0,"delta":{},"finish_reason":"stop"}`
	done = "data: [DONE]\n\n"
)

func TestErrorsAreRelayedAndNotStored(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		const refusal = `{"error":{"message":"slow down","vendor_detail":7}}`
		reply(s, fake.Reply{Status: 429, Raw: refusal, Header: http.Header{"Retry-After": {"3"}, "X-Ratelimit-Remaining-Requests": {"0"}}})
		got := s.Ask(api, question)
		require.Equal(t, 429, got.Status)
		require.Equal(t, refusal, string(got.Body))
		require.Equal(t, "3", got.Header.Get("Retry-After"))
		require.Equal(t, "0", got.Header.Get("X-Ratelimit-Remaining-Requests"))

		reply(s, fake.Reply{Raw: refusal}) // an error inside a 200
		require.Equal(t, refusal, string(s.Ask(api, question).Body))
		reply(s, fake.Reply{})
		s.Ask(api, question).Is("miss")
		require.Equal(t, 3, s.Provider.Calls())
	})
}

func TestCutOffAndEmptyAnswersAreNotStored(t *testing.T) {
	empty := map[string]string{
		fake.Chat:      `{"id":"c","object":"chat.completion","choices":[{"index":0,"message":{"role":"assistant","content":""},"finish_reason":"stop"}]}`,
		fake.Responses: `{"id":"r","object":"response","status":"completed","output":[]}`,
		fake.Anthropic: `{"id":"m","type":"message","role":"assistant","content":[],"stop_reason":"end_turn"}`,
	}
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		for _, r := range []fake.Reply{{Text: "It began to", CutOff: true}, {Raw: empty[api]}} {
			reply(s, r)
			s.Ask(api, question).Is("miss")
			s.Post(api, streamed(api, question)).Is("miss")
			s.Ask(api, question).Is("miss")
		}
	})
}

func TestAResponseThatUsedUpItsLimitIsNotStoredThoughItSaysCompleted(t *testing.T) {
	s := servertest.Start(t)
	reply(s, fake.Reply{Usage: &fake.Usage{Input: 10, Output: 16}})
	for limit, second := range map[string]string{"16": "miss", "17": "exact"} {
		request := with(t, body(fake.Responses, "", question), "max_output_tokens", limit)
		s.Post(fake.Responses, request).Is("miss")
		s.Post(fake.Responses, request).Is(second)
	}
}

func TestADeadStreamFailsAndIsNotStored(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		reply(s, fake.Reply{Text: "one two three four five six seven eight", DropAfter: 3})
		got := s.Post(api, streamed(api, question))
		require.Error(t, got.Err)
		require.Contains(t, string(got.Body), "error")
		require.NotContains(t, string(got.Body), "[DONE]")
		require.Equal(t, http.StatusBadGateway, s.Ask(api, question).Status)

		reply(s, fake.Reply{})
		s.Ask(api, question).Is("miss")
	})
}

func TestAStreamThatClosesCleanlyButEarlyFails(t *testing.T) {
	s := servertest.Start(t)
	start := chunks(`{"index":0,"delta":{"role":"assistant","content":"Half"}}`)
	reply(s, fake.Reply{ContentType: sse, Raw: start})
	got := s.Post(fake.Chat, streamed(fake.Chat, question))
	require.Error(t, got.Err)
	require.Contains(t, string(got.Body), `data: {"error"`)

	reply(s, fake.Reply{ContentType: sse, Raw: start + chunks(stop)})
	got = s.Post(fake.Chat, streamed(fake.Chat, question)).Is("miss")
	require.NoError(t, got.Err, "an answer that lacks only [DONE] is the client's to judge")
	require.Equal(t, start+chunks(stop), string(got.Body))
	s.Post(fake.Chat, streamed(fake.Chat, question)).Is("miss")
}

func TestNoCacheReplacesTheAnswerInBothTiers(t *testing.T) {
	eachBackEnd(t, func(t *testing.T, s *servertest.Server, api string) {
		old := s.Ask(api, question).Is("miss").Text()
		require.Equal(t, old, s.Ask(api, rewording).Is("semantic").Text())
		fresh := s.Ask(api, question, noCache).Is("miss")
		require.Contains(t, fresh.Header.Get("Cache-Status"), "fwd=request")
		require.NotEqual(t, old, fresh.Text())
		require.Equal(t, fresh.Text(), s.Ask(api, question).Is("exact").Text())
		require.Equal(t, fresh.Text(), s.Ask(api, rewording).Is("semantic").Text())
	}, loose)
}

func TestOneAnswerServesBothShapes(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		const text = "  Line one\n\n\"二\" <b>&</b> 🙂 "
		reply(s, fake.Reply{Text: text})
		s.Ask(api, "first").Is("miss")
		hit := s.Post(api, streamed(api, "first")).Is("exact")
		require.Equal(t, sse, hit.Header.Get("Content-Type"))
		require.Equal(t, text, hit.Text())

		s.Post(api, streamed(api, "What else is there?")).Is("miss")
		hit = s.Ask(api, "What else is there?").Is("exact")
		require.Equal(t, "application/json", hit.Header.Get("Content-Type"))
		require.Equal(t, text, hit.Text())
		require.True(t, gjson.GetBytes(hit.Body, "usage").IsObject())
	})
}

func TestStreamedToolCallsStayApart(t *testing.T) {
	call := func(index, rest string) string {
		return `{"index":0,"delta":{"tool_calls":[{"index":` + index + "," + rest + `}]}}`
	}
	open := func(index, id string) string {
		return call(index, `"id":"`+id+`","type":"function","function":{"name":"`+id+`","arguments":"{\"x\":"}`)
	}
	more := func(index, n string) string { return call(index, `"function":{"arguments":"`+n+`}"}`) }
	const finish = `{"index":0,"delta":{},"finish_reason":"tool_calls"}`
	s := servertest.Start(t)
	for name, stream := range map[string]string{
		"interleaved": chunks(open("0", "a"), open("1", "b"), more("0", "1"), more("1", "2"), finish),
		"same index":  chunks(open("0", "a"), more("0", "1"), open("0", "b"), more("0", "2"), finish),
	} {
		reply(s, fake.Reply{ContentType: sse, Raw: stream + done})
		s.Post(fake.Chat, streamed(fake.Chat, name)).Is("miss")
		calls := gjson.GetBytes(s.Ask(fake.Chat, name).Is("exact").Body, "choices.0.message.tool_calls.#.function")
		require.JSONEq(t, `[{"name":"a","arguments":"{\"x\":1}"},{"name":"b","arguments":"{\"x\":2}"}]`, calls.Raw, name)
	}
}

func TestReasoningAndSignaturesSurvive(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		reply(s, fake.Reply{Text: "Yes.", Reasoning: "Pondering"})
		s.Post(api, streamed(api, question)).Is("miss")
		require.Contains(t, string(s.Ask(api, question).Is("exact").Body), "Pondering")
		if api != fake.Chat {
			s.Ask(api, rewording).Is("miss") // a signature is bound to its own prompt
			return
		}
		reply(s, fake.Reply{ContentType: sse, Raw: chunks(
			`{"index":0,"delta":{"tool_calls":[{"index":0,"id":"a","type":"function","function":{"name":"f","arguments":"{}"},`+
				`"extra_content":{"google":{"thought_signature":"sig"}}}]},"finish_reason":"tool_calls"}`) + done})
		s.Post(api, streamed(api, "Call it")).Is("miss")
		require.Contains(t, string(s.Post(api, streamed(api, "Call it")).Is("exact").Body), `"thought_signature":"sig"`)
	}, loose)
}

func TestTheUsageChunkComesOnlyWhenAsked(t *testing.T) {
	s := servertest.Start(t)
	reply(s, fake.Reply{Usage: &fake.Usage{Input: 1000, Cached: 900, Output: 5}})
	unasked := streamed(fake.Chat, question)
	require.NotContains(t, string(s.Post(fake.Chat, unasked).Is("miss").Body), "prompt_tokens")
	asked := s.Post(fake.Chat, with(t, unasked, "stream_options.include_usage", "true")).Is("exact")
	require.Contains(t, string(asked.Body), `"cached_tokens":900`)
	require.NotContains(t, string(s.Post(fake.Chat, unasked).Is("exact").Body), "prompt_tokens")
}

func TestUncacheableRequestsArePassed(t *testing.T) {
	s := servertest.Start(t)
	stream := chunks(`{"index":0,"delta":{"content":"A"},"finish_reason":"stop"}`, `{"index":1,"delta":{"content":"B"},"finish_reason":"stop"}`) + done
	reply(s, fake.Reply{ContentType: sse, Raw: stream})
	for name, value := range map[string]string{"n": "2", "temperature": "1.5", "store": "true", "web_search_options": "{}"} {
		for range 2 {
			require.Equal(t, stream, string(s.Post(fake.Chat, with(t, streamed(fake.Chat, question), name, value)).Is("pass").Body))
		}
	}
	require.Zero(t, s.Metric("reprise_entries"))
}

func TestAPassedStreamIsStillCountedAndStillFailsIfItBreaks(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		request := with(t, streamed(api, question), "temperature", "1.5")
		answer := fake.Reply{
			Text: "one two three four", Reasoning: "Hmm", ToolCalls: []fake.ToolCall{{Name: "f", Arguments: `{"a":1}`}},
			Usage: &fake.Usage{Input: 20, Output: 7},
		}
		reply(s, answer)
		require.Equal(t, answer.Text, s.Post(api, request).Is("pass").Text())
		require.EqualValues(t, 27, s.Metric("reprise_provider_tokens_total"))
		answer.DropAfter = 4
		reply(s, answer)
		require.Error(t, s.Post(api, request).Err)
	})
}

func TestAReplayHasFreshIds(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		ids := map[string]bool{}
		for range 3 {
			got := s.Ask(api, question)
			ids[gjson.GetBytes(got.Body, "id").String()] = true
			ids[got.Header.Get("X-Request-Id")+got.Header.Get("Request-Id")] = true
		}
		require.Len(t, ids, 6)
		s.Advance(30 * time.Minute)
		if created := gjson.GetBytes(s.Ask(api, question).Is("exact").Body, "created*"); created.Exists() {
			require.InDelta(t, s.Now().Unix(), created.Int(), 60)
		}
	})
}

func TestAHitCarriesNoStoredEncodingOrHeaders(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		reply(s, fake.Reply{Text: "Packed.", Gzip: true, Header: http.Header{"Set-Cookie": {"a=b"}}})
		require.Equal(t, "Packed.", s.Ask(api, question, "Accept-Encoding: gzip, br").Is("miss").Text())
		hit := s.Ask(api, question, "Accept-Encoding: identity").Is("exact")
		require.Equal(t, "Packed.", hit.Text())
		require.Empty(t, hit.Header.Get("Content-Encoding"))
		require.Empty(t, hit.Header.Get("Set-Cookie"))
	})
}

func TestAnyLegalEventStreamIsRelayedAndCached(t *testing.T) {
	s := servertest.Start(t)
	long := strings.Repeat("x", 2<<20)
	stream := strings.ReplaceAll(": keep-alive\n\n"+
		chunks(`{"index":0,"delta":{"role":"assistant"}}`, `{"index":0,"delta":{"content":"`+long+`"}}`, stop)+done, "\n", "\r\n")
	reply(s, fake.Reply{ContentType: sse, Raw: stream})
	require.True(t, stream == string(s.Post(fake.Chat, streamed(fake.Chat, question)).Is("miss").Body))
	require.True(t, long == s.Ask(fake.Chat, question).Is("exact").Text())
}

func TestAnAnswerOverTheLimitIsRelayedWholeAndNotStored(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		long := strings.Repeat("many words ", 400)
		reply(s, fake.Reply{Text: long})
		for range 2 {
			require.Equal(t, long, s.Ask(api, question).Is("miss").Text())
			require.Equal(t, long, s.Post(api, streamed(api, question)).Is("miss").Text())
		}
	}, "MAX_ANSWER=2KB")
}

// openStream starts a request and returns once its first event has come.
func openStream(t *testing.T, req *http.Request) io.Reader {
	resp, err := http.DefaultClient.Do(req) //nolint:bodyclose // closed by Cleanup
	require.NoError(t, err)
	t.Cleanup(func() { resp.Body.Close() })
	events := bufio.NewReader(resp.Body)
	_, err = events.Peek(1)
	require.NoError(t, err)
	return events
}

// holdAfterFirstEvent keeps each stream open until release, or a hang-up.
func holdAfterFirstEvent(s *servertest.Server) (release func()) {
	gate := make(chan struct{})
	s.Provider.Respond(func(r *fake.Request) fake.Reply {
		return fake.Reply{Text: "Held back.", BeforeEvent: func(n int) {
			if n == 1 {
				select {
				case <-gate:
				case <-r.Context.Done():
				}
			}
		}}
	})
	return func() { close(gate) }
}

func TestEventsArriveWhileTheProviderIsStillWriting(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		release := holdAfterFirstEvent(s)
		events := openStream(t, s.NewRequest(t.Context(), http.MethodPost, fake.Path(api), streamed(api, question)))
		release()
		all, err := io.ReadAll(events)
		require.NoError(t, err)
		text, err := fake.ReadText(api, all)
		require.NoError(t, err)
		require.Equal(t, "Held back.", text)
	})
}

func TestOnlyAStreamThatStandsStillIsCut(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		text := strings.Repeat("word ", 60)
		events := 0
		reply(s, fake.Reply{Text: text, BeforeEvent: func(n int) { events = n; time.Sleep(60 * time.Millisecond) }})
		require.Equal(t, text, s.Post(api, streamed(api, question)).Is("miss").Text())
		require.Greater(t, time.Duration(events)*60*time.Millisecond, s.Config.IdleTimeout, "the stream outlasts both timeouts")

		holdAfterFirstEvent(s)
		require.Error(t, s.Post(api, streamed(api, "Something else")).Err)
	}, "IDLE_TIMEOUT=2s", "HEADER_TIMEOUT=2s")
}

func TestInvalidUTF8InAnAnswerHarmsNothing(t *testing.T) {
	eachBackEnd(t, func(t *testing.T, s *servertest.Server, api string) {
		reply(s, fake.Reply{Text: "marker"})
		sample := string(s.Ask(api, "Give a sample").Body)
		reply(s, fake.Reply{Raw: strings.ReplaceAll(sample, "marker", "bad \xff byte")})
		for range 2 {
			got := s.Ask(api, question)
			require.Equal(t, http.StatusOK, got.Status)
			require.Contains(t, string(got.Body), "bad \xff byte")
		}
		require.Zero(t, s.Metric("reprise_store_errors_total"))
	})
}

func TestAHitIsASavingAndCachedTokensCountOnce(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		reply(s, fake.Reply{Usage: &fake.Usage{Input: 1000, Cached: 900, Output: 10}})
		s.Post(api, streamed(api, question)).Is("miss")
		s.Ask(api, question).Is("exact")
		require.EqualValues(t, 100, s.Metric("reprise_provider_tokens_total", "kind=input"))
		require.EqualValues(t, 900, s.Metric("reprise_provider_tokens_total", "kind=cache_read"))
		require.EqualValues(t, 1010, s.Metric("reprise_tokens_saved_total", "cause=exact", "model="+model))
		const billed = (100*0.15 + 900*0.075 + 10*0.60) / 1e6
		require.InDelta(t, billed, s.Metric("reprise_provider_dollars_total"), 1e-12)
		require.InDelta(t, billed, s.Metric("reprise_dollars_saved_total"), 1e-12)
		require.InDelta(t, 900*0.075/1e6, s.Metric("reprise_provider_cache_dollars_saved_total"), 1e-12)
	})
}
