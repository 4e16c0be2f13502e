package main

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/admin"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/server/servertest"
)

const (
	callsEach  = 7
	pagePrefix = "console: "
	// slowestPage is what the call behind a page may take, however full the cache.
	slowestPage = 200 * time.Millisecond
)

var crowd = size{10_000, "entries"}

// admin times a call of the admin API. The input is nil if it takes none.
func (b *bench) admin(method, path string, input any) result {
	var body []byte
	if input != nil {
		body = b.encode(input)
	}
	return b.send(method, b.adminURL+"/api/v1"+path, body)
}

// timeConsole times what each page and button of the console calls. The cache
// must hold entries of that API, and an audit must have run.
func (b *bench) timeConsole(record recorder, a api) {
	const get, post = http.MethodGet, http.MethodPost
	review := gjson.GetBytes(b.admin(get, "/reviews", nil).output, "reviews.0")
	require.True(b.t, review.Exists(), "no hit was audited")
	entry := "/entries/" + gjson.GetBytes(b.admin(post, "/entries/search", admin.Search{}).output, "entries.0.id").Str
	sample := admin.Sample{Caller: admin.Caller{APIKey: apiKey}, Path: fake.Path(a.id)}
	for i := range callsEach {
		sample.Body = string(fake.Body(a.id, model, false, system, b.exchange(b.lookups).Text))
		b.lookups++
		for _, call := range []struct {
			name, method, path string
			input              any
		}{
			{"overview", get, "/stats?window=24h", nil},
			{"decisions", get, "/decisions", nil},
			{"misses", get, "/diagnosis", nil},
			{"review", get, "/reviews", nil},
			{"label", post, "/reviews/" + review.Get("id").Raw, admin.Label{Same: new(true)}},
			{"export labels", get, "/labels.csv", nil},
			{"entries", post, "/entries/search", admin.Search{}},
			{"search, common word", post, "/entries/search", admin.Search{Text: "card"}},
			{"search, absent word", post, "/entries/search", admin.Search{Text: "walrus"}},
			{"filter, absent tag", post, "/entries/search", admin.Search{Selection: admin.Selection{Tag: new("walrus")}}},
			{"one entry", get, entry, nil},
			{"pin or unpin", http.MethodPatch, entry, admin.Amendment{Pinned: new(i%2 == 1)}},
			{"playground", post, "/lookup", admin.LookupRequest{Sample: sample}},
			{"count all, before a purge", post, "/purge", admin.PurgeRequest{All: true, DryRun: true}},
		} {
			record(pagePrefix+call.name, b.admin(call.method, call.path, call.input))
		}
		record("admin: count by model", b.admin(post, "/purge", admin.PurgeRequest{Selection: admin.Selection{Model: new(model)}, DryRun: true}))
		record("`/metrics`", b.send(get, b.adminURL+"/metrics", nil))
	}
}

// timeCrowdedConsole takes the console to sizes that the model would need
// minutes to fill, so the server runs in this process, on a stand-in for it.
func (b *bench) timeCrowdedConsole() {
	server := servertest.Start(b.t, "AUDIT_EVERY=2", "MAX_SIZE=8GB")
	b.url, b.adminURL = server.URL, server.AdminURL
	// An audit that disagreed would remove its entry.
	var answer atomic.Value
	server.Provider.Respond(func(*fake.Request) fake.Reply { return fake.Reply{Text: answer.Load().(string)} })
	question := func(i int) string { return fmt.Sprintf("What happened to my order %d?", i) }
	warm := admin.WarmRequest{Sample: admin.Sample{
		Caller: admin.Caller{APIKey: apiKey}, Body: string(fake.Body(fake.Chat, model, false, system, "{{question}}")),
	}}
	stored := 0
	for _, s := range scales {
		for warm.Rows = nil; stored < crowd.at(s); stored++ {
			warm.Rows = append(warm.Rows, admin.FAQRow{Question: question(stored), Answer: b.exchange(stored).Answer})
		}
		b.admin(http.MethodPost, "/warm", warm)
		// Traffic fills the buffers of decisions and reviews.
		for i := stored - server.Config.RecentDecisions; i < stored; i++ {
			answer.Store(b.exchange(i).Answer)
			b.post(fake.Chat, fake.Body(fake.Chat, model, false, system, "Hello! "+question(i)))
		}
		b.timeConsole(tables.others.timer("Embedded", crowd, s), apis[0])
	}
	for c, times := range tables.others.cells {
		if strings.HasPrefix(c.feature, pagePrefix) {
			assert.Less(b.t, times.median(tenfold), slowestPage, c.feature)
		}
	}
}
