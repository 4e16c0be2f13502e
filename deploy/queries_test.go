package deploy_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/testenv"
	"github.com/reprise-proxy/reprise/server/servertest"
)

func TestEveryDashboardQueryAndAlertFindsData(t *testing.T) {
	program := testenv.Program(t, "prometheus")
	lenient := fake.New()
	lenient.Respond(func(*fake.Request) fake.Reply { return fake.Reply{Text: "YES"} })
	judge := httptest.NewServer(lenient)
	t.Cleanup(judge.Close)
	server := servertest.Start(t, "SIMILARITY_THRESHOLD=0.9", "AUDIT_EVERY=1000", "CLIENT_KEYS=shop:"+servertest.Key, "UPSTREAM_KEY=held",
		"JUDGE_MODEL="+servertest.Model, "JUDGE_URL="+judge.URL+"/v1")
	prometheus := startPrometheus(t, program, server.AdminURL)

	// Prometheus takes five seconds to find its targets.
	deadline := time.Now().Add(time.Minute)
	for prometheus.trouble("up") != "" {
		require.True(t, time.Now().Before(deadline), "Prometheus scraped nothing:\n%s", read(t, prometheus.log))
		time.Sleep(100 * time.Millisecond)
	}

	pending := map[string]string{}
	for _, query := range slices.Concat(dashboardQueries(t), prometheus.alertQueries(t)) {
		pending[query] = ""
	}
	for round := 0; len(pending) > 0; round++ {
		require.True(t, time.Now().Before(deadline), "queries without data: %v", pending)
		sendTraffic(server, round)
		time.Sleep(200 * time.Millisecond)
		for query := range pending {
			pending[query] = prometheus.trouble(query)
		}
		maps.DeleteFunc(pending, func(_, trouble string) bool { return trouble == "" })
	}
}

// sendTraffic causes each event that has no series until it first happens.
func sendTraffic(server *servertest.Server, round int) {
	namespace := fmt.Sprint("Reprise-Namespace: round-", round)
	server.Ask(fake.Chat, "How do I reset my password?", namespace).Is("miss")
	server.Ask(fake.Chat, "How do I reset my password?", namespace).Is("exact")
	server.Ask(fake.Chat, "how do I reset my password", namespace).Is("semantic")
	server.Ask(fake.Chat, "How do I reset my router?", namespace).Is("miss")

	server.Embedder.Fault.Store(new(func(context.Context) error { return cache.ErrBusy }))
	server.Ask(fake.Chat, "Where is my parcel?", namespace).Is("miss")
	server.Embedder.Fault.Store(nil)
}

// dashboardQueries fills in the variables as Grafana does for "All".
func dashboardQueries(t *testing.T) (queries []string) {
	dashboard := gjson.Parse(read(t, "grafana/dashboards/reprise.json"))
	fill := strings.NewReplacer("$job", ".+", "$instance", ".+", "$tenant", ".*", "$__rate_interval", "1m", "$__range", "1h")
	for _, panel := range dashboard.Get(`panels.#(type!="row")#`).Array() {
		targets := panel.Get("targets.#.expr").Array()
		require.NotEmpty(t, targets, "panel %s", panel.Get("title"))
		for _, expr := range targets {
			queries = append(queries, fill.Replace(expr.Str))
		}
	}
	require.NotEmpty(t, queries)

	labelValues := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)
	for _, query := range dashboard.Get(`templating.list.#(type=="query")#.query`).Array() {
		queries = append(queries, labelValues.ReplaceAllString(fill.Replace(query.Str), `$1 and on ($2) {$2!=""}`))
	}
	return queries
}

type prometheus struct{ url, log string }

// startPrometheus uses the committed settings, with another target and pace.
func startPrometheus(t *testing.T, program, target string) prometheus {
	dir, address := t.TempDir(), "127.0.0.1:"+testenv.FreePort(t)
	settings := strings.NewReplacer("reprise:8081", strings.TrimPrefix(target, "http://"), "scrape_interval: 15s", "scrape_interval: 1s").
		Replace(read(t, "prometheus/prometheus.yml"))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(settings), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "alerts.yml"), []byte(read(t, "prometheus/alerts.yml")), 0o600))
	log, err := os.Create(filepath.Join(dir, "log"))
	require.NoError(t, err)
	defer log.Close()

	cmd := exec.CommandContext(t.Context(), program, "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address="+address)
	cmd.Dir, cmd.Stderr = dir, log
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's end kills it
	return prometheus{"http://" + address, log.Name()}
}

func (p prometheus) get(path string) (gjson.Result, error) {
	resp, err := http.Get(p.url + path)
	if err != nil {
		return gjson.Result{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return gjson.ParseBytes(body), err
}

// trouble says why a query gives no number, or is empty if it gives one.
func (p prometheus) trouble(query string) string {
	reply, err := p.get("/api/v1/query?query=" + url.QueryEscape(query))
	if err != nil {
		return err.Error()
	}
	if slices.ContainsFunc(reply.Get("data.result.#.value.1").Array(), func(value gjson.Result) bool { return value.Str != "NaN" }) {
		return ""
	}
	return "got " + reply.Raw + "\n"
}

// alertQueries returns the rules that Prometheus loaded. A healthy server meets
// none of their conditions, so each comparison is made to give 0 or 1 instead.
func (p prometheus) alertQueries(t *testing.T) (queries []string) {
	reply, err := p.get("/api/v1/rules")
	require.NoError(t, err)
	comparison := regexp.MustCompile(` (==|[<>]=?) `)
	for _, rule := range reply.Get("data.groups.#.rules|@flatten").Array() {
		query := strings.TrimPrefix(rule.Get("query").Str, "absent")
		queries = append(queries, comparison.ReplaceAllString(query, " $1 bool "))
	}
	require.Len(t, queries, strings.Count(read(t, "prometheus/alerts.yml"), "- alert:"))
	return queries
}
