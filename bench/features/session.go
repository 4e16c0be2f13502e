package main

import (
	"crypto/rand"
	"net/http"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/admin"
	"github.com/reprise-proxy/reprise/internal/fake"
)

// A session grows as it is timed, so each serves one turn of a kind.
const sessionsEach = 7

var sessionMessages = size{100, "messages"}

func (b *bench) timeSessions(store, database string) {
	defer b.start("REPRISE_SESSION_DB=" + database)()
	for n := range sessionsEach {
		for _, s := range scales {
			record := tables.sessions.timer(store, sessionMessages, s)
			b.timeSession(record, b.history(37*n, sessionMessages.at(s)))
		}
	}
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// history returns a conversation from the first-th exchange on.
func (b *bench) history(first, messages int) (history []message) {
	for i := range messages / 2 {
		e := b.exchange(first + i)
		history = append(history, message{"user", e.Text}, message{"assistant", e.Answer})
	}
	return history
}

func (b *bench) timeSession(record recorder, history []message) {
	id := "bench-" + rand.Text()
	url := b.url + "/reprise/v1/sessions/" + id + "/messages"
	record("add", b.send(http.MethodPost, url, b.encode(history)))
	read := b.send(http.MethodGet, url+"?limit=1000", nil)
	require.EqualValues(b.t, len(history), gjson.GetBytes(read.output, "data.#").Int())
	record("read", read)

	question := func(api string) []byte { return fake.Body(api, model, false, "", history[0].Content+" "+rand.Text()) }
	for _, a := range apis {
		record("turn, "+a.name, b.post(a.id, question(a.id), "Reprise-Session: "+id))
	}
	for _, feature := range []string{"turn under a budget, first", "turn under a budget, next"} {
		record(feature, b.post(fake.Chat, question(fake.Chat), "Reprise-Session: "+id, "Reprise-Budget: history=3000"))
	}

	tenant := gjson.GetBytes(b.admin(http.MethodPost, "/tenant", admin.Caller{APIKey: apiKey}).output, "tenant").Str
	for _, move := range []admin.MoveRequest{{From: tenant, To: "other"}, {From: "other", To: tenant}} {
		record("admin: move", b.oneSession(b.admin(http.MethodPost, "/sessions/move", move)))
	}
	record("delete", b.send(http.MethodDelete, url, nil))
	b.send(http.MethodPost, url+"?user=ann", b.encode(history))
	record("admin: erase", b.oneSession(b.admin(http.MethodPost, "/erase", admin.EraseRequest{User: "ann"})))
}

func (b *bench) oneSession(r result) result {
	require.EqualValues(b.t, 1, gjson.GetBytes(r.output, "sessions").Int(), "%s", r.output)
	return r
}
