package proxy_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server/servertest"
)

func TestMissThenExactHitThenRewording(t *testing.T) {
	eachBackEnd(t, func(t *testing.T, s *servertest.Server, api string) {
		reply(s, fake.Reply{Text: "Open Settings and choose Reset.", Usage: &fake.Usage{Input: 30, Output: 12}})
		miss := s.Ask(api, question).Is("miss")
		require.Contains(t, miss.Header.Get("Cache-Status"), "; stored")

		exact := s.Ask(api, question).Is("exact")
		similar := s.Ask(api, rewording).Is("semantic")
		for _, hit := range []*servertest.Reply{exact, similar} {
			require.Equal(t, miss.Text(), hit.Text())
			require.Equal(t, miss.Header.Get("Reprise-Entry"), hit.Header.Get("Reprise-Entry"))
			require.NotEmpty(t, hit.Header.Get("Age"))
		}
		require.NotEmpty(t, similar.Header.Get("Reprise-Similarity"))
		require.Equal(t, 1, s.Provider.Calls())
		require.EqualValues(t, 84, s.Metric("reprise_tokens_saved_total"))
		require.EqualValues(t, 1, s.Metric("reprise_requests_total", "outcome=semantic"))

		s.Ask(api, rewording).Is("semantic") // a guess never becomes an exact entry
	}, loose)
}

// separated checks that warm serves its own rewording, and not probe.
func separated(t *testing.T, s *servertest.Server, api string, warm, reworded, probe []byte) {
	t.Helper()
	s.Post(api, warm).Is("miss")
	s.Post(api, reworded).Is("semantic")
	s.Post(api, probe).Is("miss")
}

func TestSystemPromptIsAHardFilter(t *testing.T) {
	eachBackEnd(t, func(t *testing.T, s *servertest.Server, api string) {
		separated(t, s, api, body(api, "Use Dutch", question), body(api, "Use Dutch", rewording), body(api, "Use Greek", question))
	}, loose)
}

func TestEarlierTurnsMustBeEqual(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		chat := func(city, last string) []byte { return body(api, "", "Tell me of "+city, "It is a capital.", last) }
		separated(t, s, api, chat("Oslo", "How big is the city?"), chat("Oslo", "Hello, how big is the city?"), chat("Lima", "How big is the city?"))
		s.Post(api, chat("Oslo", "yes")).Is("miss")
		s.Post(api, chat("Lima", "yes")).Is("miss")
	}, loose)
}

func TestImagesAreInTheKey(t *testing.T) {
	parts := map[string]string{
		fake.Chat:      `[{"type":"image_url","image_url":{"url":"data:image/png;base64,%s"}},{"type":"text","text":"What is this?"}]`,
		fake.Responses: `[{"type":"input_image","image_url":"data:image/png;base64,%s"},{"type":"input_text","text":"What is this?"}]`,
		fake.Anthropic: `[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"%s"}},{"type":"text","text":"What is this?"}]`,
	}
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		picture := func(data string) []byte {
			return with(t, body(api, "", "x"), messagesPath(api)+".0.content", fmt.Sprintf(parts[api], data))
		}
		s.Post(api, picture("AAAA")).Is("miss")
		s.Post(api, picture("AAAA")).Is("exact")
		s.Post(api, picture("BBBB")).Is("miss")
	}, loose)
}

func TestALongOpeningDoesNotHideTheQuestion(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		opening := strings.Repeat("the river runs past the old mill and ", 170)
		s.Ask(api, opening+"who built the mill?").Is("miss")
		s.Ask(api, opening+"who built the mill?").Is("exact")
		s.Ask(api, opening+"who owns the land?").Is("miss")
	}, loose)
}

func TestATemplateDoesNotOutweighItsQuestion(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		wrap := func(q string) string {
			return "Context:\n" + strings.Repeat("Our branch offers loans, cards and savings to local customers. ", 20) + "\n\nQuestion: " + q
		}
		s.Ask(api, wrap("fees?")).Is("miss")
		s.Ask(api, wrap("hours?")).Is("miss")
	}, loose)
}

func TestOppositesAndLiteralsMiss(t *testing.T) {
	eachBackEnd(t, func(t *testing.T, s *servertest.Server, api string) {
		for _, pair := range [][2]string{
			{"How do I lock my card?", "How do I unlock my card?"},
			{"What is 15% of 80?", "What is 15% of 90?"},
			{"What does the flag --min-age do?", "What does the flag --min-size do?"},
		} {
			s.Ask(api, pair[0]).Is("miss")
			refused := s.Ask(api, pair[1]).Is("miss")
			require.NotContains(t, refused.Header.Get("Cache-Status"), "empty_partition")
		}
	}, loose)
}

func TestEveryParameterIsInTheKey(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		plain := body(api, "", question)
		s.Post(api, plain).Is("miss")
		for name, value := range map[string]string{
			"reasoning_effort": `"high"`, "tool_choice": `"none"`, "brand_new_field": "1", "temperature": "0", "model": `"other"`,
		} {
			s.Post(api, with(t, plain, name, value)).Is("miss")
		}
		for _, header := range []string{"Reprise-Namespace: b", "Reprise-Tags: faq", "OpenAI-Beta: v2", "OpenAI-Project: p2",
			"Azureml-Model-Deployment: b", "X-OpenWebUI-User-Id: 7"} {
			s.Post(api, plain, header).Is("miss")
		}
		s.Post(api, with(t, plain, "service_tier", `"auto"`), "X-Stainless-Package-Version: 9", "Idempotency-Key: 1", "User-Agent: other").Is("exact")
	}, loose)
}

func TestAnAgentDoesNotLoopOnACachedToolCall(t *testing.T) {
	loop := map[string][]string{
		fake.Chat: {
			`{"role":"assistant","tool_calls":[{"id":"c1","type":"function","function":{"name":"f","arguments":"{}"}}]}`,
			`{"role":"tool","tool_call_id":"c1","content":"How do I reset my account password?"}`,
		},
		fake.Responses: {
			`{"type":"function_call","call_id":"c1","name":"f","arguments":"{}"}`,
			`{"type":"function_call_output","call_id":"c1","output":"How do I reset my account password?"}`,
		},
		fake.Anthropic: {
			`{"role":"assistant","content":[{"type":"tool_use","id":"c1","name":"f","input":{}}]}`,
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"How do I reset my account password?"}]}`,
		},
	}
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		reply(s, fake.Reply{ToolCalls: []fake.ToolCall{{Name: "f", Arguments: "{}"}}})
		request := body(api, "", question)
		s.Post(api, request).Is("miss")
		s.Post(api, request).Is("exact")
		s.Ask(api, rewording).Is("miss") // a tool call is never served to a rewording

		reply(s, fake.Reply{Text: "Done."})
		for _, message := range loop[api] {
			request = with(t, request, messagesPath(api)+".-1", message)
		}
		require.Equal(t, "Done.", s.Post(api, request).Is("miss").Text())

		// A replayed call has a fresh id, and the loop's next turn still hits.
		replayed := strings.ReplaceAll(string(request), `"c1"`, `"c2"`)
		s.Post(api, []byte(replayed)).Is("exact")
		s.Post(api, []byte(strings.Replace(replayed, `"name":"f"`, `"name":"g"`, 1))).Is("miss")
	}, loose)
}

func TestToolResultsCountByTheCallThatTheyAnswer(t *testing.T) {
	s := servertest.Start(t)
	loop := func(first, second string) []byte {
		call := `{"id":%q,"type":"function","function":{"name":%[1]q,"arguments":"{}"}}`
		return fmt.Appendf(nil, `{"model":"m","messages":[{"role":"user","content":"Go"},{"role":"assistant","tool_calls":[%s,%s]},`+
			`{"role":"tool","tool_call_id":%q,"content":"1"},{"role":"tool","tool_call_id":%q,"content":"2"}]}`,
			fmt.Sprintf(call, "a"), fmt.Sprintf(call, "b"), first, second)
	}
	s.Post(fake.Chat, loop("a", "b")).Is("miss")
	s.Post(fake.Chat, loop("b", "a")).Is("miss")
}

func TestAClientsEscapesDoNotChangeTheKey(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		request := body(api, "潮", "潮とは？")
		s.Post(api, request).Is("miss")
		s.Post(api, []byte(strings.ReplaceAll(string(request), "潮", `\u6f6e`))).Is("exact")
	})
}

func TestAnswersStayWithTheirCredential(t *testing.T) {
	eachBackEnd(t, func(t *testing.T, s *servertest.Server, api string) {
		s.Ask(api, question).Is("miss")
		for i, other := range []string{"Authorization: Bearer sk-other", "Authorization:", "Cookie: a=b", "X-Gateway-Token: t"} {
			s.Ask(api, fmt.Sprint("Warm up number ", i), other).Is("miss")
			s.Ask(api, question, other, noStore).Is("miss")
			s.Ask(api, rewording, other, noStore).Is("miss")
		}
		s.Ask(api, rewording).Is("semantic")
	}, loose)
}

func TestEndUsersShareOnlyIfTheOperatorSaysSo(t *testing.T) {
	for setting, want := range map[string]string{"SHARE=user": "miss", "SHARE=tenant": "exact"} {
		s := servertest.Start(t, setting)
		for _, field := range []string{"user", "safety_identifier", "prompt_cache_key", "metadata.user_id"} {
			request := body(fake.Chat, field, question)
			s.Post(fake.Chat, with(t, request, field, `"ann"`)).Is("miss")
			s.Post(fake.Chat, with(t, request, field, `"ann"`)).Is("exact")
			s.Post(fake.Chat, with(t, request, field, `"bob"`)).Is(want)
		}
	}
}

func TestOneScaleOfSimilarityEverywhere(t *testing.T) {
	eachBackEnd(t, func(t *testing.T, s *servertest.Server, api string) {
		s.Ask(api, "Define tides").Is("miss")
		s.Ask(api, "Define tides").Is("exact")
		s.Ask(api, "Bake rye bread").Is("miss")

		s.Ask(api, question).Is("miss")
		var cosine float32
		a, b := fake.Vector(question, 384), fake.Vector(rewording, 384)
		for i := range a {
			cosine += a[i] * b[i]
		}
		var reported float64
		_, err := fmt.Sscan(s.Ask(api, rewording).Is("semantic").Header.Get("Reprise-Similarity"), &reported)
		require.NoError(t, err)
		require.InDelta(t, cosine, reported, 0.005)
	}, loose)
}

func TestVectorsOfAnotherEmbedderAreNotUsed(t *testing.T) {
	s := servertest.Start(t, loose)
	s.Ask(fake.Chat, question).Is("miss")
	s.Ask(fake.Chat, rewording).Is("semantic")

	// The new model has the same width, and puts the rewording exactly where
	// the old one put the question.
	s.Provider.Respond(func(r *fake.Request) fake.Reply {
		if r.API != fake.Embeddings {
			return fake.Reply{}
		}
		text := "unrelated words altogether"
		if r.Inputs[0] == rewording {
			text = question
		}
		vector := strings.Join(strings.Fields(fmt.Sprint(fake.Vector(text, 384))), ",")
		return fake.Reply{Raw: `{"data":[{"index":0,"embedding":` + vector + `}]}`}
	})
	s = s.Restart("EMBEDDER=other-model", "EMBEDDER_URL="+s.ProviderURL+"/v1")
	s.Ask(fake.Chat, question).Is("exact")
	s.Ask(fake.Chat, rewording).Is("miss")
}

func TestEntriesAndTheirVectorsSurviveARestart(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		answer := s.Ask(api, question).Is("miss").Text()
		s.Ask(api, rewording).Is("semantic")
		s = s.Restart()
		require.Equal(t, answer, s.Ask(api, question).Is("exact").Text())
		require.Equal(t, answer, s.Ask(api, rewording).Is("semantic").Text())
		require.EqualValues(t, 1, s.Embedder.Calls.Load(), "only the rewording is embedded")
	}, loose)
}

func TestOneBodyHasOneKeyWhateverIsForwarded(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		request := body(api, "Current time: 2027-01-02T10:00:00Z\n\n"+handbook, "Hi", "Hello.", question)
		s.Post(api, request).Is("miss")
		require.NotEqual(t, request, s.Provider.Last().Body)
		for range 19 {
			s.Post(api, request).Is("exact")
		}
		require.Equal(t, 1, s.Provider.Calls())
	})
}

func TestOddModelNamesStillHit(t *testing.T) {
	eachBackEnd(t, func(t *testing.T, s *servertest.Server, api string) {
		s.Post(api, fake.Body(api, "acme/m-1.5:q4", false, "", question)).Is("miss")
		s.Post(api, fake.Body(api, "acme/m-1.5:q4", false, "", rewording)).Is("semantic")
	}, loose)
}

func TestAHitDoesNotRenewTheTTL(t *testing.T) {
	eachBackEnd(t, func(t *testing.T, s *servertest.Server, api string) {
		s.Ask(api, question, "Reprise-TTL: 200").Is("miss")
		s.Advance(150 * time.Second)
		s.Ask(api, rewording).Is("semantic")
		s.Ask(api, question).Is("exact")
		s.Advance(150 * time.Second)
		s.Ask(api, rewording, noStore).Is("miss")
		s.Ask(api, question).Is("miss")
	}, loose)
}

func TestUntouchedJSONIsForwardedAsItCame(t *testing.T) {
	s := servertest.Start(t)
	const request = `{ "temperature":0, "model":"m", "x_new":1.0e0, "messages":[{"content":"caf\u00e9?","role":"user"}],` +
		`"response_format":{"type":"json_schema","json_schema":{"name":"a","schema":{"properties":{%s}}}}}`
	reply(s, fake.Reply{Text: `{"why":1,"answer":2}`})
	whyFirst := fmt.Appendf(nil, request, `"why":{},"answer":{}`)
	s.Post(fake.Chat, whyFirst).Is("miss")
	require.Equal(t, whyFirst, s.Provider.Last().Body)
	s.Post(fake.Chat, fmt.Appendf(nil, request, `"answer":{},"why":{}`)).Is("miss")

	reordered := strings.NewReplacer(`{ "temperature":0, "model":"m",`, `{"model":"m","temperature":0,`,
		`"content":"caf\u00e9?","role":"user"`, `"role": "user", "content": "caf\u00e9?"`).Replace(string(whyFirst))
	s.Post(fake.Chat, []byte(reordered)).Is("exact")
}

func TestARevokedKeyStopsReadingTheCache(t *testing.T) {
	eachBackEnd(t, func(t *testing.T, s *servertest.Server, api string) {
		s.Ask(api, question).Is("miss")
		reply(s, fake.Reply{Status: http.StatusUnauthorized})
		require.Equal(t, http.StatusUnauthorized, s.Ask(api, "Something new entirely").Status)
		require.Equal(t, http.StatusUnauthorized, s.Ask(api, question).Status)
		require.Equal(t, http.StatusUnauthorized, s.Ask(api, rewording).Status)
		s = s.Restart()
		require.Equal(t, http.StatusUnauthorized, s.Ask(api, question).Status)
		reply(s, fake.Reply{}) // /models answers anyone
		read := s.Do(http.MethodGet, "/reprise/v1/sessions/a/messages", nil, "Authorization:", "Api-Key: "+servertest.Key)
		require.Equal(t, http.StatusUnauthorized, read.Status, "under any spelling")

		reply(s, fake.Reply{})
		s.Ask(api, question).Is("miss")
		s.Ask(api, question).Is("exact")
	}, loose)
}

func TestAKeyIsCheckedAtTheProviderEveryHour(t *testing.T) {
	s := servertest.Start(t)
	s.Ask(fake.Chat, question).Is("miss")
	s.Advance(59 * time.Minute)
	s.Ask(fake.Chat, question).Is("exact")
	s.Advance(2 * time.Minute)
	// Some providers show their models to anyone, so this proves nothing.
	s.Do(http.MethodGet, "/v1/models", nil).Is("pass")
	s.Ask(fake.Chat, question).Is("miss")
	s.Ask(fake.Chat, question).Is("exact")
}

func TestClientKeysAreSwappedForTheProvidersAndOutliveRotation(t *testing.T) {
	s := servertest.Start(t, "CLIENT_KEYS=acme:old-key,other:their-key", "UPSTREAM_KEY=sk-held")
	require.Equal(t, http.StatusUnauthorized, s.Ask(fake.Chat, question).Status)
	require.Equal(t, http.StatusUnauthorized, s.Do(http.MethodGet, "/v1/models", nil, "Authorization:").Status)
	require.Zero(t, s.Provider.Calls())

	s.Ask(fake.Chat, question, "Authorization: Bearer old-key", "OpenAI-Project: mine").Is("miss")
	require.Equal(t, "Bearer sk-held", s.Provider.Last().Header.Get("Authorization"))
	require.Empty(t, s.Provider.Last().Header.Get("OpenAI-Project"))
	s.Ask(fake.Anthropic, question, "Authorization:", "X-Api-Key: old-key").Is("miss")
	require.Equal(t, "sk-held", s.Provider.Last().Header.Get("X-Api-Key"))
	s.Ask(fake.Chat, question, "Authorization: Bearer their-key").Is("miss")

	s = s.Restart("CLIENT_KEYS=acme:new-key", "UPSTREAM_KEY=sk-rotated")
	s.Ask(fake.Chat, question, "Authorization: Bearer new-key").Is("exact")
	require.Equal(t, http.StatusUnauthorized, s.Ask(fake.Chat, question, "Authorization: Bearer old-key").Status)
}

func TestIgnoredContextIsLeftOutOfKeysAndStillSent(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		s.Post(api, body(api, "Be brief.\nRequest id: 1", question)).Is("miss")
		require.Contains(t, string(s.Provider.Last().Body), "Request id: 1")
		s.Post(api, body(api, "Be brief.\nRequest id: 2", question)).Is("exact")
		s.Post(api, body(api, "Be long.\nRequest id: 2", question)).Is("miss")
		s.Ask(api, "Request id: 1").Is("miss")
		s.Ask(api, "Request id: 2").Is("miss") // the question is never blanked
	}, `IGNORE_CONTEXT=(?m)^Request id: .*$`)
}

// The provider answers with a description of the request, so any answer that
// crosses a boundary shows.
func TestRandomTrafficNeverGetsAnotherContextsAnswer(t *testing.T) {
	s := servertest.Start(t, loose, "AUDIT_EVERY=0", "IGNORE_HEADERS=X-Expected")
	s.Provider.Respond(func(r *fake.Request) fake.Reply { return fake.Reply{Text: "For " + r.Header.Get("X-Expected") + "."} })
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	hits := 0
	for range 600 {
		api, key, user := pick(servertest.ChatAPIs...), pick("a", "b"), pick(`"a"`, `"ab"`)
		system, namespace := pick("", "b"), pick("", "a", "b")
		expected := fmt.Sprintf("%s/%s/%s/%s/%s", api, key, strings.Trim(user, `"`), system, namespace)
		request := with(t, fake.Body(api, model, random.IntN(2) == 0, system, pick(question, rewording)), "metadata.user_id", user)
		got := s.Post(api, request, "Authorization: Bearer "+key, "Reprise-Namespace:"+namespace, "X-Expected: "+expected)
		require.Equal(t, "For "+expected+".", got.Text())
		if got.Outcome() != "miss" {
			hits++
		}
	}
	require.Greater(t, hits, 500)
}
