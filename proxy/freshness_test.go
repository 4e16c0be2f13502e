package proxy_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server/servertest"
)

func TestLinkedContentHitsOnlyExactlyAndForAMinute(t *testing.T) {
	parts := map[string]string{
		fake.Chat:      `[{"type":"image_url","image_url":{"url":"https://camera.example/latest.jpg"}},{"type":"text","text":%q}]`,
		fake.Responses: `[{"type":"input_image","image_url":"https://camera.example/latest.jpg"},{"type":"input_text","text":%q}]`,
		fake.Anthropic: `[{"type":"image","source":{"type":"url","url":"https://camera.example/latest.jpg"}},{"type":"text","text":%q}]`,
	}
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		about := func(text string) []byte {
			return with(t, body(api, "", "x"), messagesPath(api)+".0.content", fmt.Sprintf(parts[api], text))
		}
		s.Post(api, about("Is the gate open?")).Is("miss")
		s.Post(api, about("Is the gate open?")).Is("exact")
		s.Post(api, about("is the gate open")).Is("miss")
		s.Advance(61 * time.Second)
		s.Post(api, about("Is the gate open?"), "Reprise-TTL: 600").Is("miss")
		s.Advance(5 * time.Minute)
		s.Post(api, about("Is the gate open?")).Is("exact")
	}, loose)
}

func TestOutputThatBreaksItsFormatIsNotStored(t *testing.T) {
	const schema = `{"type":"object","properties":{"town":{"enum":["Ghent"]}},"required":["town"]}`
	formats := map[string][2]string{
		fake.Chat:      {"response_format", `{"type":"json_schema","json_schema":{"name":"a","schema":` + schema + `}}`},
		fake.Responses: {"text.format", `{"type":"json_schema","name":"a","schema":` + schema + `}`},
		fake.Anthropic: {"output_config.format", `{"type":"json_schema","schema":` + schema + `}`},
	}
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		request := with(t, body(api, "", question), formats[api][0], formats[api][1])
		for _, text := range []string{`{"town": "Ghent"`, `{"town": "Lima"}`, `{"town": "Ghent"}`} {
			reply(s, fake.Reply{Text: text})
			require.Equal(t, text, s.Post(api, with(t, request, "stream", "true")).Is("miss").Text())
		}
		s.Post(api, request).Is("exact")
	})
}

func TestAnAnswerThatMetABusyEmbedderIsIndexedLater(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, loose)
	s.Embedder.Fault.Store(new(func(context.Context) error { return cache.ErrBusy }))
	s.Ask(fake.Chat, question).Is("miss")
	eventually(t, func() bool { return s.Embedder.Calls.Load() > 1 })
	s.Embedder.Fault.Store(nil)
	eventually(t, func() bool { return s.Ask(fake.Chat, rewording, noStore).Outcome() == "semantic" })
}

func TestV1IsKeptWhereTheBaseURLLacksIt(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	for _, c := range []struct{ base, api, want string }{
		{"", fake.Anthropic, "/v1/messages"},
		{"/", fake.Chat, "/v1/chat/completions"},
		{"/anthropic", fake.Anthropic, "/anthropic/v1/messages"},
		{"/v1beta/openai", fake.Chat, "/v1beta/openai/chat/completions"},
		{"/gateway/v1", fake.Anthropic, "/gateway/v1/messages"},
	} {
		s = s.Restart("UPSTREAM_URL=" + s.ProviderURL + c.base)
		s.Ask(c.api, question, noCache)
		require.Equal(t, c.want, s.Provider.Last().Path)
	}
}
