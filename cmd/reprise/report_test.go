package main

import (
	"encoding/csv"
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/testenv"
	"github.com/reprise-proxy/reprise/server/servertest"
)

func billEachCall(s *servertest.Server) {
	s.Provider.Respond(func(*fake.Request) fake.Reply {
		return fake.Reply{Text: "We open at nine.", Usage: &fake.Usage{Input: 1000, Output: 100}}
	})
}

func askAs(s *servertest.Server, key, model, question string) *servertest.Reply {
	return s.Post(fake.Chat, fake.Body(fake.Chat, model, false, "", question), "Authorization: Bearer "+key)
}

func TestTheReportMatchesAHandCountOverReplicasARestartAndAPurge(t *testing.T) {
	const everyDay = 366 * 24 * time.Hour
	// A call has 1,000 tokens in and 100 out, at $5 and $30, or $4 and $20, a million.
	price := map[string]float64{"gpt-5.5": 0.008, "claude-opus-5-5": 0.006}
	for name, replicas := range map[string]int{"embedded": 1, "redis": 3} {
		t.Run(name, func(t *testing.T) {
			settings := []string{"CLIENT_KEYS=shop:key-shop,desk:key-desk", "UPSTREAM_KEY=held", "SIMILARITY_THRESHOLD=off"}
			if replicas > 1 {
				settings = append(settings, "REDIS_URL="+testenv.Redis(t))
			}
			servers := []*servertest.Server{servertest.Start(t, settings...)}
			for len(servers) < replicas {
				servers = append(servers, servers[0].Replica())
			}
			billEachCall(servers[0])

			want, random := map[string]reportRow{}, rand.New(rand.NewPCG(1, 2))
			for i := range 120 {
				if i == 60 {
					operate(t, servers[0]).run("purge", "--all")
					servers[0] = servers[0].Restart()
				}
				tenant, model := []string{"shop", "desk"}[random.IntN(2)], []string{"gpt-5.5", "claude-opus-5-5"}[random.IntN(2)]
				reply := askAs(servers[i%replicas], "key-"+tenant, model, fmt.Sprint("Question ", random.IntN(6)))
				for _, name := range []string{tenant, model} {
					row := want[name]
					if row.Requests++; reply.Outcome() == "exact" {
						row.TokensSaved, row.DollarsSaved = row.TokensSaved+1100, row.DollarsSaved+price[model]
					} else {
						row.DollarsSpent += price[model]
					}
					want[name] = row
				}
			}
			for i := range servers {
				servers[i] = servers[i].Restart()
			}

			last := servers[replicas-1]
			from := last.Now().UTC().Add(-everyDay / 2).Format(time.DateOnly)
			for _, by := range []string{"tenant", "model"} {
				var got reportJSON
				require.NoError(t, json.Unmarshal([]byte(operate(t, last).run("report", "--by", by, "--from", from, "--json")), &got))
				require.Len(t, got.Rows, 2)
				for _, row := range got.Rows {
					counted := want[row.Tenant+row.Model]
					require.Positive(t, counted.TokensSaved)
					assert.Equal(t, []int64{counted.Requests, counted.TokensSaved}, []int64{row.Requests, row.TokensSaved})
					assert.InDeltaSlice(t, []float64{counted.DollarsSaved, counted.DollarsSpent}, []float64{row.DollarsSaved, row.DollarsSpent}, 1e-9)
				}
			}
		})
	}
}

// startMidMonth keeps a test's requests within one day.
func startMidMonth(t *testing.T, settings ...string) *servertest.Server {
	s := servertest.Start(t, settings...)
	s.Advance(time.Until(time.Date(time.Now().Year()+1, 3, 15, 12, 0, 0, 0, time.UTC)))
	billEachCall(s)
	return s
}

func TestAReportGoesByMonthAndSaysWhatItsDollarsLeaveOut(t *testing.T) {
	s := startMidMonth(t, "CLIENT_KEYS=shop:key-shop", "UPSTREAM_KEY=held")
	o, march := operate(t, s), s.Now().UTC().Format("2006-01")
	askAs(s, "key-shop", "gpt-5.5", "When do you open?").Is("miss")
	askAs(s, "key-shop", "gpt-5.5", "When do you open?").Is("exact")
	assert.Contains(t, s.Log(), "tokens_spent=1100 dollars_spent=0.008")
	assert.Contains(t, s.Log(), "tokens_saved=1100 dollars_saved=0.008")
	assert.InDelta(t, 0.008, s.Metric("reprise_dollars_saved_total", "tenant=shop"), 1e-9)
	assert.InDelta(t, 2, s.Metric("reprise_requests_total", "tenant=shop"), 0)
	const inMarch = `{"rows":[{"tenant":"shop","requests":2,"tokens_saved":1100,"dollars_saved":0.008,"dollars_spent":0.008}]}`
	assert.JSONEq(t, inMarch, o.run("report", "--json"))
	assert.Equal(t, march+"-15", gjson.Get(o.run("report", "--by", "day", "--json"), "rows.0.day").Str)

	s.Advance(30 * 24 * time.Hour)
	assert.JSONEq(t, `{"rows":[]}`, o.run("report", "--json"))
	const formula = `=HYPERLINK("x"),1`
	askAs(s, "key-shop", formula, "When do you open?").Is("miss")
	assert.Contains(t, s.Log(), "unpriced=true")
	assert.JSONEq(t, inMarch, o.run("report", "--month", march, "--json"))
	assert.Equal(t, formula, gjson.Get(o.run("report", "--json"), "unpriced_models.0").Str)
	for _, command := range []string{"report", "stats"} {
		assert.Contains(t, o.run(command), "Dollars leave out models with no price: "+formula)
	}
	rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(o.run("report", "--by", "model", "--csv"), "\ufeff"))).ReadAll()
	require.NoError(t, err)
	assert.Equal(t, [][]string{
		{"model", "requests", "tokens_saved", "dollars_saved", "dollars_spent", "unpriced_tokens"},
		{"\u00a0" + formula, "1", "0", "0.00000000", "0.00000000", "1100"},
	}, rows)

	o.fails("such as 2027-01", "report", "--month", "March")
	o.fails("tenant, model, day", "report", "--by", "team")
	o.fails("a year after", "report", "--from", "2025-01-01", "--to", "2026-06-01")
	o.fails("not both", "report", "--from", "2025-01-01", "--month", "2025-01")
	o.fails("csv", "report", "--csv", "--json")
}

func TestAnAzureDeploymentIsPricedAsTheModelThatAnswers(t *testing.T) {
	s := startMidMonth(t)
	s.Provider.Respond(func(*fake.Request) fake.Reply {
		return fake.Reply{Raw: `{"id":"c","object":"chat.completion","model":"gpt-5.5-2026-04-23","usage":{"prompt_tokens":1000,"completion_tokens":100},` +
			`"choices":[{"index":0,"message":{"role":"assistant","content":"At nine."},"finish_reason":"stop"}]}`}
	})
	for _, outcome := range []string{"miss", "exact"} {
		s.Do(http.MethodPost, "/openai/deployments/prod/chat/completions", fake.Body(fake.Chat, "prod", false, "", "When do you open?")).Is(outcome)
	}
	s.Settle()
	assert.JSONEq(t, `{"rows":[{"model":"prod","requests":2,"tokens_saved":1100,"dollars_saved":0.008,"dollars_spent":0.008}]}`,
		operate(t, s).run("report", "--by", "model", "--json"))
}

func TestStatsGiveTheWrongHitRateAsAnInterval(t *testing.T) {
	s := startMidMonth(t, "AUDIT_EVERY=1")
	s.Ask(fake.Chat, "When do you open?").Is("miss")
	s.Ask(fake.Chat, "when do you open").Is("miss")
	s.Settle()
	assert.Contains(t, operate(t, s).run("stats"), "between 0.0% and 79.3% of semantic hits")
	assert.InDelta(t, 0.793, s.Metric("reprise_wrong_hit_rate_interval", "end=high"), 0.001)
}

func TestApprovedAnswersAreACauseOfTheirOwn(t *testing.T) {
	s := startMidMonth(t)
	o := operate(t, s)
	o.run(o.warming("question,answer\nWhen do you open?,At nine.\n", fake.Body(fake.Chat, "gpt-5.5", false, "", "{{question}}"), "--pin")...)
	askAs(s, servertest.Key, "gpt-5.5", "When do you open?")
	s.Settle()
	row := gjson.Get(o.run("report", "--by", "cause", "--json"), "rows.0")
	assert.Equal(t, "approved", row.Get("cause").Str)
	assert.Positive(t, row.Get("dollars_saved").Float())
	assert.InDelta(t, row.Get("dollars_saved").Float(), gjson.Get(o.run("stats", "--json"), "ledger.net_saved_dollars").Float(), 1e-9)
}
