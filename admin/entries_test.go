package admin_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/admin"
	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server/servertest"
)

func TestACorrectedAndPinnedAnswerIsServedPastItsTTL(t *testing.T) {
	for _, format := range servertest.ChatAPIs {
		s := start(t, "CLIENT_KEYS=shop:"+servertest.Key, "UPSTREAM_KEY=held")
		s.Ask(format, "When do you open?").Is("miss")
		path := "/entries/" + post[admin.EntryPage](s, "/entries/search", `{"text":"ＯＰＥＮ when"}`).Entries[0].ID.String()
		api[admin.Amended](s, http.MethodPatch, path, admin.Amendment{Answer: new("At nine."), Pinned: new(true)})
		s.Advance(100 * time.Hour)
		assert.Equal(t, "At nine.", s.Ask(format, "When do you open?").Is("approved").Text())
		assert.Equal(t, "At nine.", s.Post(format, fake.Body(format, servertest.Model, true, "", "when do you open")).Is("approved").Text())

		api[admin.Amended](s, http.MethodPatch, path, admin.Amendment{Pinned: new(false)})
		s.Ask(format, "When do you open?").Is("exact")
		s.Advance(25 * time.Hour)
		s.Ask(format, "When do you open?").Is("miss")
	}
}

func TestSearchPagesThroughEveryMatchOnce(t *testing.T) {
	s := start(t, "SIMILARITY_THRESHOLD=off")
	in := admin.WarmRequest{APIKey: servertest.Key, Body: string(chat("", "x"))}
	for i := range 600 {
		in.Rows = append(in.Rows, admin.FAQRow{Question: fmt.Sprint("Question ", i), Answer: []string{"Red", "Green", "Blue"}[i%3]})
	}
	status, reply := s.admin(http.MethodPost, "/api/v1/warm", in)
	require.Equal(t, http.StatusOK, status, reply)
	seen, listed := map[string]bool{}, 0
	for search := (admin.Search{Text: new("green")}); ; {
		page := post[admin.EntryPage](s, "/entries/search", search)
		for _, e := range page.Entries {
			seen[e.Question], listed = true, listed+1
		}
		if search.Cursor = page.Next; page.Next == "" {
			break
		}
	}
	assert.Equal(t, []int{200, 200}, []int{len(seen), listed})
}

func TestAMistypedEndpointFailsInTheSameFormAsAnyOther(t *testing.T) {
	s := start(t)
	for _, path := range []string{"/api/v1/prune", "/api/v1/purge"} {
		status, reply := s.admin(http.MethodGet, path, nil)
		assert.Equal(t, http.StatusNotFound, status)
		assert.Contains(t, reply, `{"error":"no endpoint`)
	}
}

func TestAPurgeThatIsUnclearRemovesNothing(t *testing.T) {
	s := start(t)
	s.Ask(fake.Chat, "When do you open?").Is("miss")
	for _, body := range []string{
		``, `{}`, `{"tags":"a","model":"gpt-4o-mini"}`, `{"tag":"","model":"gpt-4o-mini"}`, `{"older_than":"0s"}`, `{"older_than":"-1h"}`,
		`{"all":true,"tag":"a"}`, `{"entry":"abc"}`, `{"model":"gpt-4o-mini","entry":"` + strings.Repeat("0", 64) + `"}`,
	} {
		status, _ := s.admin(http.MethodPost, "/api/v1/purge", body)
		assert.Contains(t, []int{http.StatusBadRequest, http.StatusNotFound}, status, body)
	}
	s.Ask(fake.Chat, "When do you open?").Is("exact")
}

func TestThePlaygroundNeitherStoresNorSpends(t *testing.T) {
	s := start(t, "AUDIT_EVERY=2")
	answer := s.Ask(fake.Chat, "When do you open?").Is("miss").Text()
	lookup := func(question string, members ...string) admin.Lookup {
		return post[admin.Lookup](s, "/lookup", admin.LookupRequest{APIKey: servertest.Key, Body: string(chat("", question, members...))})
	}
	exact := lookup("When do you open?")
	assert.Equal(t, []any{cache.Exact, answer}, []any{exact.Outcome, exact.Answer})
	for range 3 {
		assert.Equal(t, cache.Semantic, lookup("when do you open").Outcome)
	}
	assert.Equal(t, cache.Miss, lookup("Is there a car park?").Outcome)
	assert.EqualValues(t, "temperature", lookup("When do you open?", `"temperature":1.5`).Reason)
	beside := post[admin.Lookup](s, "/lookup", admin.LookupRequest{Entry: exact.Entry.String(), Question: "When do you close?"})
	assert.Equal(t, cache.Miss, beside.Outcome)
	assert.Len(t, beside.Nearby, 1)

	stats := get[admin.Stats](s, "/stats")
	assert.Equal(t, []any{1, int64(1), admin.Counts{Miss: 1}}, []any{s.Provider.Calls(), stats.Entries, stats.Requests})
	s.Ask(fake.Chat, "when do you open").Is("semantic") // an audit, had the lookups counted

	s.Advance(2 * time.Hour)
	assert.EqualValues(t, "credential_unverified", lookup("When do you open?").Reason)
}
