package proxy_test

import (
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server/servertest"
)

// respond posts a Responses request with the given members.
func (d dialogue) respond(members string, headers ...string) *servertest.Reply {
	return d.Post(fake.Responses, fmt.Appendf(nil, `{"model":%q,"stream":%v,%s}`, servertest.Model, d.stream, members), headers...)
}

func responseID(reply *servertest.Reply) string {
	return string(regexp.MustCompile(`resp_\w+`).Find(reply.Body))
}

func following(id, input string) string {
	return `"previous_response_id":"` + id + `","input":` + input
}

func TestResponsesHitCanBeContinued(t *testing.T) {
	t.Parallel()
	for _, stream := range []bool{false, true} {
		d := newDialogue(t, fake.Responses, stream)
		const first = `"instructions":"not inherited","input":"one"`
		providers := responseID(d.respond(first).Is("miss"))
		own := responseID(d.respond(first).Is("exact"))
		require.NotEqual(t, providers, own)

		d.Server = d.Restart()
		d.respond(following(own, `"two"`)).Is("miss")
		assert.Equal(t, []string{"user: one", "assistant: re: one", "user: two"}, d.prompt())
		second := responseID(d.respond(following(responseID(d.respond(first)), `"two"`)).Is("exact"))
		d.respond(`"instructions":"new",` + following(second, `"three"`)).Is("miss")
		assert.Equal(t, []string{"system: new", "user: one", "assistant: re: one", "user: two", "assistant: re: two", "user: three"}, d.prompt())

		d.respond(following(providers, `"two"`)).Is("pass")
		assert.Equal(t, providers, d.lastRequest().PreviousResponse)
		d.refusal(d.respond(following(providers, `"two"`), "Reprise-Session: s"), http.StatusBadRequest, "previous_response_id")
	}
}

func TestResponsesHitCanBeCompactedAndCounted(t *testing.T) {
	t.Parallel()
	d := newDialogue(t, fake.Responses, false)
	d.respond(`"input":"one"`).Is("miss")
	own := responseID(d.respond(`"input":"one"`).Is("exact"))
	for _, path := range []string{"/v1/responses/compact", "/v1/responses/input_tokens"} {
		d.Do(http.MethodPost, path, []byte(`{"model":"m","previous_response_id":"`+own+`"}`))
		sent := d.Provider.Last()
		assert.Equal(t, path, sent.Path)
		assert.NotContains(t, string(sent.Body), "_reprise")
		assert.Equal(t, `["one","re: one"]`, gjson.GetBytes(sent.Body, "[input.0.content,input.1.content.0.text]").Raw)

		for _, foreign := range []string{`{ "model":"m", "previous_response_id":"resp_1" }`, "", "{broken"} {
			d.Do(http.MethodPost, path, []byte(foreign))
			assert.Equal(t, foreign, string(d.Provider.Last().Body))
		}
	}
}

func TestItemsOfAResponsesHitCanBeSentBack(t *testing.T) {
	t.Parallel()
	d := newDialogue(t, fake.Responses, false)
	d.next(fake.Reply{Reasoning: "hm", ToolCalls: twoCalls.ToolCalls[:1]})
	d.respond(`"input":"look"`).Is("miss")
	hit := d.respond(`"input":"look"`).Is("exact")
	thought, call := gjson.GetBytes(hit.Body, "output.0"), gjson.GetBytes(hit.Body, "output.1")
	question, result := `{"role":"user","content":"look"}`, `{"type":"function_call_output","call_id":`+call.Get("call_id").Raw+`,"output":"found"}`
	for _, members := range []string{
		following(responseID(hit), "["+result+"]"),
		`"input":[` + question + "," + thought.Raw + "," + call.Raw + "," + result + "]",
		`"input":[` + question + `,{"type":"item_reference","id":` + call.Get("id").Raw + "}," + result + "]",
	} {
		d.respond(members, "Cache-Control: no-cache").Is("miss")
		assert.Equal(t, []string{"user: look", `call: {"n":1}`, "result: found"}, d.prompt())
	}
}

func TestOwnResponseIsFetchedAndDeletedByItsOwnerOnly(t *testing.T) {
	t.Parallel()
	d := newDialogue(t, fake.Responses, false)
	const stranger, asked = "Authorization: Bearer sk-other", `"user":"ann","input":[{"role":"user","content":"a"},{"role":"user","content":"b"}]`
	d.respond(asked).Is("miss")
	hit := d.respond(asked).Is("exact")
	path := "/v1/responses/" + responseID(hit)

	assert.Equal(t, http.StatusNotFound, d.Do(http.MethodGet, path, nil, stranger).Status)
	assert.Equal(t, http.StatusNotFound, d.Do(http.MethodDelete, path, nil, stranger).Status)
	d.refusal(d.respond(following(responseID(hit), `"c"`), stranger), http.StatusBadRequest, "someone else's")
	d.refusal(d.respond(`"user":"bob",`+following(responseID(hit), `"c"`)), http.StatusBadRequest, "someone else's")

	assert.Equal(t, hit.Body, d.Do(http.MethodGet, path, nil).Body)
	text, err := fake.ReadText(d.api, d.Do(http.MethodGet, path+"?stream=true", nil).Body)
	assert.Equal(t, []any{"re: b", nil}, []any{text, err})
	page := gjson.ParseBytes(d.Do(http.MethodGet, path+"/input_items?limit=1", nil).Body)
	assert.Equal(t, `[["b"],true]`, page.Get("[data.#.content.0.text,has_more]").Raw)
	page = gjson.ParseBytes(d.Do(http.MethodGet, path+"/input_items?after="+page.Get("last_id").Str, nil).Body)
	assert.Equal(t, `[["a"],false]`, page.Get("[data.#.content.0.text,has_more]").Raw)

	assert.True(t, gjson.GetBytes(d.Do(http.MethodDelete, path, nil).Body, "deleted").Bool())
	assert.Equal(t, http.StatusNotFound, d.Do(http.MethodGet, path, nil).Status)
}

func TestOwnResponseIsKeptThirtyDaysOrNotAtAll(t *testing.T) {
	t.Parallel()
	d := newDialogue(t, fake.Responses, false)
	status := func(id string) int { return d.Do(http.MethodGet, "/v1/responses/"+id, nil).Status }
	d.respond(`"input":"one"`).Is("miss")
	assert.Equal(t, http.StatusNotFound, status(responseID(d.respond(`"store":false,"input":"one"`).Is("exact"))))
	kept := responseID(d.respond(`"input":"one"`).Is("exact"))
	d.Advance(29 * 24 * time.Hour)
	assert.Equal(t, http.StatusOK, status(kept))
	d.Advance(2 * 24 * time.Hour)
	assert.Equal(t, http.StatusNotFound, status(kept))
}

func TestRepeatedHitsAreStoredOnceAndEachIsFetchedAsItWasSent(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "sessions.db")
	d := newDialogue(t, fake.Responses, false, "SESSION_DB=sqlite:"+file)
	d.next(twoCalls)
	d.respond(`"input":"look"`).Is("miss")
	var hits []*servertest.Reply
	for range 6 {
		d.Advance(25 * time.Second)
		hits = append(hits, d.respond(`"input":"look"`).Is("exact"))
	}
	db, err := sql.Open("sqlite", filepath.Join(filepath.Dir(file), "sessions.responses.db"))
	require.NoError(t, err)
	defer db.Close()
	copies := func() (n int) {
		require.NoError(t, db.QueryRowContext(t.Context(), "SELECT COUNT(*) FROM response_contents").Scan(&n))
		return n
	}
	for _, hit := range hits {
		assert.Equal(t, 1, copies())
		path := "/v1/responses/" + responseID(hit)
		assert.Equal(t, string(hit.Body), string(d.Do(http.MethodGet, path, nil).Body))
		d.Do(http.MethodDelete, path, nil)
	}
	assert.Zero(t, copies())
}

func TestHitsThatDifferOnlyInMetadataAreStoredOnce(t *testing.T) {
	t.Parallel()
	d := newDialogue(t, fake.Responses, false, "MAX_SIZE=1MB")
	d.Provider.Respond(func(*fake.Request) fake.Reply { return fake.Reply{Text: "short"} })
	long := strings.Repeat("word ", 10_000)
	ask := func(i int) *servertest.Reply {
		return d.respond(fmt.Sprintf(`"instructions":%q,"input":%[1]q,"metadata":{"trace_id":"%d"}`, long, i))
	}
	ask(0).Is("miss")
	for i := range 40 {
		hit := ask(i).Is("exact")
		assert.Equal(t, hit.Body, d.Do(http.MethodGet, "/v1/responses/"+responseID(hit), nil).Body)
	}
	d.AwaitStoredResponses(40)
	assert.Equal(t, 40.0, d.Metric("reprise_stored_responses"))
	assert.Less(t, d.Metric("reprise_stored_response_bytes"), 150e3)
}

func TestFullResponseStoreForwardsAndKeepsEveryID(t *testing.T) {
	t.Parallel()
	d := newDialogue(t, fake.Responses, false, "MAX_SIZE=20KB")
	d.respond(`"input":"one"`).Is("miss")
	var ids []string
	reply := d.respond(`"input":"one"`).Is("exact")
	for ; reply.Outcome() == "exact"; reply = d.respond(`"input":"one"`) {
		ids = append(ids, responseID(reply))
		require.Less(t, len(ids), 40)
	}
	assert.Contains(t, reply.Is("miss").Header.Get("Cache-Status"), "response_store_full")
	assert.NotContains(t, responseID(reply), "reprise")
	assert.NoError(t, d.Health()["sessions"])
	for _, id := range ids {
		assert.Equal(t, http.StatusOK, d.Do(http.MethodGet, "/v1/responses/"+id, nil).Status)
	}
	d.respond(`"input":"one","store":false`).Is("exact")
}

func TestNoStoreWritesNoResponseAndGivesNoIDThatFails(t *testing.T) {
	t.Parallel()
	d := newDialogue(t, fake.Responses, false)
	d.respond(`"input":"one"`).Is("miss")
	assert.NotContains(t, responseID(d.respond(`"input":"one"`, "Cache-Control: no-store").Is("miss")), "reprise")
	d.respond(`"input":"one","store":false`, "Cache-Control: no-store").Is("exact")
	assert.Zero(t, d.Metric("reprise_stored_responses"))
}

// Holding SQLite's one write lock is what a large turn does.
func TestResponsesHitsDoNotWaitForASessionsWrite(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "sessions.db")
	d := newDialogue(t, fake.Responses, false, "SESSION_DB=sqlite:"+file)
	d.respond(`"input":"one"`).Is("miss")
	db, err := sql.Open("sqlite", file+"?_txlock=immediate&_pragma=busy_timeout(20000)")
	require.NoError(t, err)
	defer db.Close()
	writing, err := db.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	hit := d.respond(`"input":"one"`).Is("exact")
	d.respond(following(responseID(hit), `"two"`)).Is("miss")
	require.NoError(t, writing.Rollback())
}

func TestFollowersOfAResponseGetIDsOfTheirOwn(t *testing.T) {
	t.Parallel()
	d := newDialogue(t, fake.Responses, true, "COLLAPSE_WAIT=10m")
	release := holdAfterFirstEvent(d.Server)
	var streams []io.Reader
	for range 3 {
		streams = append(streams, openStream(t, d.NewRequest(t.Context(), http.MethodPost, fake.Path(d.api), d.body("", "one"))))
	}
	release()
	var ids []string
	for _, stream := range streams {
		events, err := io.ReadAll(stream)
		require.NoError(t, err)
		named := slices.Compact(regexp.MustCompile(`resp_\w+`).FindAllString(string(events), -1))
		require.Len(t, named, 1)
		ids = append(ids, named[0])
	}
	require.Equal(t, 1, d.Provider.Calls())
	assert.Equal(t, http.StatusOK, d.Do(http.MethodDelete, "/v1/responses/"+ids[1], nil).Status)
	fetched := d.Do(http.MethodGet, "/v1/responses/"+ids[2], nil).Body
	assert.Equal(t, `["`+ids[2]+`","Held back."]`, gjson.GetBytes(fetched, "[id,output.0.content.0.text]").Raw)
	d.respond(following(ids[2], `"two"`)).Is("miss")
	assert.Equal(t, []string{"user: one", "assistant: Held back.", "user: two"}, d.prompt())
}

func TestAFollowerKeepsNoResponseAfterAPurge(t *testing.T) {
	t.Parallel()
	d := newDialogue(t, fake.Responses, true, "COLLAPSE_WAIT=10m")
	release := holdAfterFirstEvent(d.Server)
	openStream(t, d.NewRequest(t.Context(), http.MethodPost, fake.Path(d.api), d.body("", "one")))
	follower := openStream(t, d.NewRequest(t.Context(), http.MethodPost, fake.Path(d.api), d.body("", "one")))
	_, err := d.Cache.Purge(t.Context(), cache.Selector{})
	require.NoError(t, err)
	release()
	events, err := io.ReadAll(follower)
	require.NoError(t, err)
	named := regexp.MustCompile(`resp_\w+`).FindAllString(string(events), -1)
	assert.NotContains(t, named[len(named)-1], "resp_reprise")
	assert.Zero(t, d.Proxy.Sessions.Responses.Size(t.Context()).IDs)
}
