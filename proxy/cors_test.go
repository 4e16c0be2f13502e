package proxy_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/testenv/chromium"
	"github.com/reprise-proxy/reprise/server/servertest"
)

const (
	friend      = "https://app.example"
	allowOrigin = "Access-Control-Allow-Origin"
)

// allowOnly makes the provider grant one origin.
func allowOnly(s *servertest.Server, origin string) {
	s.Provider.Respond(func(r *fake.Request) fake.Reply {
		if r.Header.Get("Origin") != origin {
			return fake.Reply{}
		}
		out := fake.Reply{Header: http.Header{
			allowOrigin: {origin}, "Access-Control-Expose-Headers": {"X-Request-Id"},
			"Access-Control-Allow-Headers": {r.Header.Get("Access-Control-Request-Headers")},
		}}
		if r.Header.Get("Access-Control-Request-Method") != "" {
			out.Raw = "{}"
		}
		return out
	})
}

func TestAHitGrantsAPageWhatTheProviderDoes(t *testing.T) {
	eachAPI(t, func(t *testing.T, s *servertest.Server, api string) {
		allowOnly(s, friend)
		s.Ask(api, question, "Origin: "+friend).Is("miss")
		for _, request := range [][]byte{body(api, "", question), streamed(api, question), body(api, "", rewording)} {
			hit := s.Post(api, request, "Origin: "+friend)
			require.NotEqual(t, "miss", hit.Outcome())
			require.Equal(t, []string{friend}, hit.Header.Values(allowOrigin))
			require.Regexp(t, "X-Request-Id.*Cache-Status", strings.Join(hit.Header.Values("Access-Control-Expose-Headers"), ","))
		}
		require.Empty(t, s.Ask(api, question).Is("exact").Header.Get(allowOrigin))
		for _, outcome := range []string{"miss", "exact"} {
			require.Empty(t, s.Ask(api, question, "Origin: https://other.example").Is(outcome).Header.Get(allowOrigin))
		}

		s = s.Restart()
		for _, outcome := range []string{"miss", "exact"} {
			require.Equal(t, friend, s.Ask(api, question, "Origin: "+friend).Is(outcome).Header.Get(allowOrigin))
		}
	})
}

func TestAPreflightNeedsNoKeyAndGetsNone(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, "CLIENT_KEYS=acme:"+servertest.Key, "UPSTREAM_KEY=sk-held")
	allowOnly(s, friend)
	got := s.Do(http.MethodOptions, fake.Path(fake.Chat), nil, "Authorization:", "Origin: "+friend,
		"Access-Control-Request-Method: POST", "Access-Control-Request-Headers: authorization,reprise-session")
	require.Equal(t, friend, got.Header.Get(allowOrigin))
	require.Equal(t, []string{"authorization", "reprise-session"}, got.Header.Values("Access-Control-Allow-Headers"))
	require.Empty(t, s.Provider.Last().Header.Get("Authorization"))
	require.Equal(t, http.StatusUnauthorized, s.Do(http.MethodOptions, fake.Path(fake.Chat), nil, "Authorization:").Status)
}

func TestAPageOfAnotherOriginReadsAHitInABrowser(t *testing.T) {
	t.Parallel()
	browser := chromium.Open(t)
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!doctype html><title>Shop</title>") }))
	defer page.Close()
	s := servertest.Start(t, "CLIENT_KEYS=acme:"+servertest.Key, "UPSTREAM_KEY=sk-held")
	allowOnly(s, page.URL)
	script := fmt.Sprintf(`(() => {
		const call = new XMLHttpRequest();
		call.open("POST", %q, false);
		for (const [name, value] of [["Authorization", "Bearer %s"], ["Content-Type", "application/json"], ["Reprise-Tags", "web"]]) {
			call.setRequestHeader(name, value);
		}
		call.send(%q);
		return call.getResponseHeader("Cache-Status") + " " + JSON.parse(call.responseText).choices[0].message.content;
	})()`, s.URL+fake.Path(fake.Chat), servertest.Key, body(fake.Chat, "", question))
	require.NoError(t, chromedp.Do(browser, chromedp.Navigate(page.URL)))
	ask := func() string {
		result, err := chromedp.Run(browser, chromedp.Evaluate[string](script))
		require.NoError(t, err)
		return result
	}
	miss, hit := ask(), ask()
	require.Contains(t, miss, "fwd=miss")
	_, answer, found := strings.Cut(hit, "detail=exact ")
	require.True(t, found, hit)
	require.True(t, strings.HasSuffix(miss, answer))
}
