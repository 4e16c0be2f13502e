package admin_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache/redis"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/testenv"
)

// front serves one address, and returns a way to change what stands behind it.
func front(t *testing.T, first http.Handler) (url string, replace func(http.Handler)) {
	var current atomic.Pointer[http.Handler]
	current.Store(&first)
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*current.Load()).ServeHTTP(w, r) }))
	t.Cleanup(func() {
		listener.CloseClientConnections()
		listener.Close()
	})
	return listener.URL, func(next http.Handler) { current.Store(&next) }
}

func (b browser) seeTrouble(text string) {
	b.t.Helper()
	b.await(script(`document.getElementById("trouble").textContent.includes(%s)`, text))
}

func overviewRefreshesUnderFocus(t *testing.T, b browser) {
	port := testenv.FreePort(t)
	stopRedis := testenv.StartRedis(t, port, "")
	s := start(t, "REDIS_URL=redis://127.0.0.1:"+port)
	b.open(s.AdminURL, "overview")
	b.see("store up")
	b.do(chromedp.Click(".plot svg"))
	const focused = `document.activeElement.matches(".plot svg")`
	require.True(t, b.holds(focused))
	stopRedis()
	b.see("store down")
	b.seeTrouble("The entry store")
	b.seeNo("0 entries")
	assert.True(t, b.holds(focused))
	b.check("store-down")
}

func tilesFollowTheSpan(t *testing.T, b browser) {
	s := start(t)
	first := s.Now().UTC().Format(time.DateOnly)
	for range 4 {
		s.Ask(fake.Chat, "Where is my order?")
	}
	s.Post(fake.Chat, fake.Body(fake.Chat, "house-model", false, "", "Where is my order?")).Is("miss")
	s.Settle()
	s.Advance(200 * 24 * time.Hour)
	s.Server = s.Restart()
	s.miss(chat("", "Can I pay by invoice?"))
	s.Advance(2 * time.Hour)
	s.Ask(fake.Chat, "Do you ship abroad?").Is("miss")
	s.Settle()

	b.open(s.AdminURL, "overview")
	b.see("of 1 lookup", "This replica")
	for _, span := range [][2]string{{"6h", "of 2 lookups"}, {"365d", "of 7 lookups"}, {"30d", "of 2 lookups"}, {"365d", "42.9%"}} {
		b.choose("select", span[0])
		b.see(span[1])
	}
	b.see("All replicas")
	b.await(`document.querySelectorAll(".tiles .card")[1].textContent.includes("Leaves out house-model")`)
	b.check("year")
	b.choose("select", "days")
	b.choose("[name=from]", first)
	b.choose("[name=to]", "2000-01-01")
	b.see("between from and a year after it")
	b.seeNo("lookup")
	b.choose("[name=to]", s.Now().AddDate(0, 0, -100).Format(time.DateOnly))
	b.see("of 5 lookups", "60%")
	b.check("days")
}

func hungServerIsNoticed(t *testing.T, b browser) {
	s := start(t)
	url, replace := front(t, s.AdminHandler())
	b.open(url, "misses")
	b.see("No request has missed.")
	replace(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	b.seeTrouble("Reprise is not answering.")
	b.check("hung")
	replace(s.AdminHandler())
	b.seeNo("not answering")
}

func hungRedisIsNoticed(t *testing.T, b browser) {
	port := testenv.FreePort(t)
	stopRedis := testenv.StartRedis(t, port, "")
	defer stopRedis()
	s := start(t, "REDIS_URL=redis://127.0.0.1:"+port, "STORE_TIMEOUT=500ms")
	b.open(s.AdminURL, "decisions")
	b.see("0 found")
	client, err := redis.Connect(s.Config.RedisURL)
	require.NoError(t, err)
	defer client.Close()
	require.NoError(t, client.ClientPause(t.Context(), time.Hour).Err())
	b.seeTrouble("The entry store")
	b.press("Review")
	b.see("The stored reviews cannot be reached")
	b.check("hung-redis")
}

func failingProviderShows(t *testing.T, b browser) {
	s := start(t)
	s.miss(chat("", tenQuestions[0]))
	s.miss(chat("", tenQuestions[1]))
	b.open(s.AdminURL, "misses")
	b.see("as the cache fills")
	s.Provider.Respond(func(*fake.Request) fake.Reply { return fake.Reply{Status: http.StatusServiceUnavailable, Text: "down"} })
	for _, question := range tenQuestions[2:] {
		s.Ask(fake.Chat, question)
	}
	s.Settle()
	b.seeTrouble("503")
	b.visit("Overview", "Overview")
	b.see("provider down", "of 2 lookups", "Leaves out 8 failed requests.")
	b.check("provider-overview")
	b.visit("Misses", "Why is my hit rate low?")
	b.see("Failed requests", "8 requests", "The provider is failing")
	b.seeNo("as the cache fills")
	b.seeTrouble("503")
	b.check("provider-misses")
}

func badTokenLeadsToSignIn(t *testing.T, b browser) {
	s := start(t, "ADMIN_TOKEN=open-sesame")
	url, replace := front(t, s.AdminHandler())
	b.open(url, "decisions")
	b.enter("token", "“open-sesame”")
	b.press("Sign in")
	b.see("Leave out the quotation marks.")
	b.enter("token", "open-sesame")
	b.press("Sign in")
	b.see("Recent decisions")

	replace(s.Replica("ADMIN_TOKEN=another-one").AdminHandler())
	b.enter("token", "another-one")
	b.press("Sign in")
	b.see("Recent decisions")
}
