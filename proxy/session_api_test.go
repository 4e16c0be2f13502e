package proxy_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server/servertest"
)

func TestSessionsAPIAddsReadsListsAndClears(t *testing.T) {
	t.Parallel()
	d := newDialogue(t, fake.Chat, false)
	const one, two, three = `{"role":"user","content":"1","name":"x"}`, `{"role":"assistant","content":"2"}`, `{"role":"user","content":"3"}`
	call := func(method, path, body, field string, headers ...string) string {
		reply := d.Do(method, path, []byte(body), headers...)
		require.Equal(t, http.StatusOK, reply.Status, "%s", reply.Body)
		return gjson.GetBytes(reply.Body, field).Raw
	}
	assert.Equal(t, "2", call("POST", sessionPath("s", ""), `{"messages":[`+one+`,`+two+`]}`, "added"))
	assert.Equal(t, "1", call("POST", sessionPath("s", ""), three, "added", "Idempotency-Key: k"))
	assert.Equal(t, "0", call("POST", sessionPath("s", ""), three, "added", "Idempotency-Key: k"))
	call("POST", sessionPath("t", "format=responses"), `[{"type":"function_call","call_id":"c","name":"f","arguments":"{}"}]`, "")

	assert.Equal(t, `[[`+one+`,`+two+`],true,2]`, call("GET", sessionPath("s", "limit=2"), "", "[data,has_more,next]"))
	assert.Equal(t, `[[`+three+`],false,"k"]`, call("GET", sessionPath("s", "after=2"), "", "[data,has_more,details.0.client_message_id]"))
	assert.Equal(t, `[`+two+`,`+three+`]`, call("GET", sessionPath("s", "last=2"), "", "data"))
	assert.Equal(t, `[["s"],"s"]`, call("GET", "/reprise/v1/sessions?limit=1", "", "[data.#.id,next]"))
	assert.Equal(t, `[]`, call("GET", "/reprise/v1/sessions?user=bob", "", "data"))
	assert.Empty(t, d.Provider.Last().Query, "the check of the credential names no end user")

	call("DELETE", sessionPath("s", ""), "", "")
	assert.Equal(t, `[]`, call("GET", sessionPath("s", ""), "", "data"))
	assert.Equal(t, `["t"]`, call("GET", "/reprise/v1/sessions", "", "data.#.id"))
}

func TestSessionsAPINamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	d := newDialogue(t, fake.Chat, false)
	for query, cause := range map[string]string{"limit=1001": "limit", "last=0": "last", "after=x": "after", "all=maybe": "all", "user=%zz": "URL-encoded"} {
		d.refusal(d.Do(http.MethodGet, sessionPath("s", query), nil), http.StatusBadRequest, cause)
	}
	d.refusal(d.Do(http.MethodGet, sessionPath("a%20b", ""), nil), http.StatusBadRequest, "session id")
	d.refusal(d.Do(http.MethodPost, sessionPath("s", "format=xml"), nil), http.StatusBadRequest, "format")
	for body, cause := range map[string]string{
		``: "JSON", `{"messages":[]}`: "at least one", `[{"role":"user","content":"ok"},{"role":"robot"}]`: "Message 2",
		`{"role":"user"}`: "content", `{"role":"user","content":7}`: "content", `{"role":"tool","tool_call_id":"c9","content":"x"}`: "c9",
	} {
		d.refusal(d.Do(http.MethodPost, sessionPath("s", ""), []byte(body)), http.StatusBadRequest, cause)
	}
	assert.Empty(t, d.history("s"))
}

func TestRevokedKeyReadsNothingOfItsSession(t *testing.T) {
	t.Parallel()
	d := newDialogue(t, fake.Responses, false)
	d.Post(d.api, d.body("", "private")).Is("miss")
	id := gjson.GetBytes(d.say("s", "private", "Idempotency-Key: k").Is("exact").Body, "id").Str
	d.Provider.Respond(func(*fake.Request) fake.Reply { return fake.Reply{Status: http.StatusUnauthorized} })
	d.Advance(2 * time.Hour)

	assert.Equal(t, http.StatusUnauthorized, d.say("s", "private", "Idempotency-Key: k").Status)
	for _, call := range [][2]string{
		{"GET", sessionPath("s", "")}, {"DELETE", sessionPath("s", "")}, {"POST", sessionPath("s", "")},
		{"GET", "/reprise/v1/sessions"}, {"GET", "/v1/responses/" + id},
	} {
		assert.Equal(t, http.StatusUnauthorized, d.Do(call[0], call[1], nil).Status, call)
	}
}

func TestARevokedKeyReadsNoSessionWhereModelsAreListedToAnyone(t *testing.T) {
	t.Parallel()
	for _, api := range []string{fake.Chat, fake.Anthropic} {
		t.Run(api, func(t *testing.T) {
			var revoked atomic.Bool
			var paid atomic.Int32
			refuses := func(path string, h http.Header) bool {
				return !strings.HasSuffix(path, "/models") && (revoked.Load() || h.Get("Authorization") != "Bearer "+servertest.Key)
			}
			provider := fake.New()
			provider.Respond(func(r *fake.Request) fake.Reply {
				if refuses(r.Path, r.Header) {
					return fake.Reply{Status: http.StatusUnauthorized}
				} else if r.API != fake.Models {
					assert.Equal(t, api, r.API)
					paid.Add(1)
				}
				return fake.Reply{}
			})
			front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if refuses(r.URL.Path, r.Header) {
					w.WriteHeader(http.StatusUnauthorized)
					return
				}
				provider.ServeHTTP(w, r)
			}))
			t.Cleanup(front.Close)
			s := servertest.Start(t, "UPSTREAM_URL="+front.URL+"/v1", "ANTHROPIC_URL="+front.URL)
			var headers []string
			if api == fake.Anthropic {
				headers = []string{"Anthropic-Version: 2023-06-01"}
			}
			status := func(method, body string) int {
				return s.Do(method, sessionPath("s", ""), []byte(body), headers...).Status
			}
			assert.Equal(t, http.StatusOK, status(http.MethodPost, `{"role":"user","content":"private"}`))
			assert.Equal(t, http.StatusOK, status(http.MethodGet, ""))
			assert.Zero(t, paid.Load())

			revoked.Store(true)
			s.Advance(2 * time.Hour)
			assert.Equal(t, http.StatusUnauthorized, status(http.MethodGet, ""))
			headers = append(headers, "Authorization:", "Api-Key: "+servertest.Key)
			assert.Equal(t, http.StatusUnauthorized, status(http.MethodGet, ""), "in a header that the provider ignores")
		})
	}
}
