package eval

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/config"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/models"
	"github.com/reprise-proxy/reprise/server"
)

const (
	question  = "How do I reset my password?"
	exactOnly = "REPRISE_SIMILARITY_THRESHOLD=off"
)

func replay(t *testing.T, cfg *config.Config, rows ...string) *Savings {
	savings, err := Replay(t.Context(), server.NewPrivate, strings.NewReader(strings.Join(rows, "\n")),
		ReplayOptions{Config: cfg, Model: "gpt-4o-mini", CallEmbedder: !cfg.SimilarityThreshold.Off, Progress: io.Discard})
	require.NoError(t, err)
	return savings
}

func exchange(a *api, text string, stream bool) string {
	body := a.format.TextAnswer("gpt-4o", "Open Settings and choose Reset.", llm.Usage{Input: 1000, Output: 100})
	reply := string(body)
	if stream {
		events, _ := a.format.AppendStream(nil, body, true)
		reply = fmt.Sprintf("%q", events)
	}
	return fmt.Sprintf(`{"request":%s,"response":%s}`, fake.Body(a.format.Name(), "gpt-4o", stream, "", text), reply)
}

func TestHitsAreValuedAtTheLoggedUsageInEveryAPI(t *testing.T) {
	price, _ := models.BuiltIn().Lookup("gpt-4o")
	each := (1000*price.Input + 100*price.Output) / 1e6
	for _, a := range []*api{chatAPI, responsesAPI, anthropicAPI} {
		for _, stream := range []bool{false, true} {
			cfg, _ := settings(t)
			s := replay(t, cfg, exchange(a, question, stream), exchange(a, question, false), exchange(a, question, true),
				exchange(a, strings.ToLower(question), stream))
			assert.EqualValues(t, 2200, s.Saved[savedExact].Tokens, a.path)
			assert.InDelta(t, each, s.Saved[savedSemantic].Dollars, 1e-9, a.path)
			assert.InDelta(t, each, s.Paid.Dollars, 1e-9, a.path)
			assert.Equal(t, []int{1, 0, 0}, []int{s.Compared, s.Disagreed, s.Estimated.Counted}, a.path)
		}
	}
}

func TestReplayReachesNoProviderAndNoStoreOfTheSettings(t *testing.T) {
	cfg, provider := settings(t, exactOnly, "REPRISE_JUDGE_MODEL=judge", "REPRISE_MODE=shadow", "REPRISE_CLIENT_KEYS=a:b")
	cfg.QdrantURL, cfg.RedisURL = cfg.UpstreamURL, "redis://"+cfg.UpstreamURL.URL.Host
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	for range 2 {
		assert.Equal(t, 1, replay(t, cfg, "text", question, question).Outcomes[cache.Exact])
	}
	assert.Zero(t, provider.Calls())
	for _, dir := range []string{cfg.DataDir, scratch} {
		left, err := os.ReadDir(dir)
		require.NoError(t, err)
		assert.Empty(t, left)
	}
}

func TestARemoteEmbedderIsUsedOnlyWhenAsked(t *testing.T) {
	own, _ := settings(t, "REPRISE_MATCH_PARAMS=threshold=0.5")
	cfg, err := isolate(ReplayOptions{Config: own}, t.TempDir())
	require.NoError(t, err)
	assert.True(t, cfg.LocalEmbedder())
	assert.Nil(t, cfg.MatchParams, "they were fitted to the other embedder")
}

func TestEntriesExpireByTheLogsClockAndStayWithTheirTenantAndUser(t *testing.T) {
	cfg, _ := settings(t, exactOnly, "REPRISE_TTL=10m")
	s := replay(t, cfg, "Timestamp;Tenant;User;Question",
		"2026-03-31 09:00;a;;Hi", "2026-03-31 09:05;a;;Hi", // the only hit
		"2026-03-31 09:05;b;;Hi", "2026-03-31 09:06;a;u;Hi", "2026-03-31 09:11;a;;Hi")
	assert.Equal(t, 1, s.Outcomes[cache.Exact])
	assert.Equal(t, 1, s.MissReasons["expired"])
}

func TestALogsOwnFieldsDoNotSeparateRequests(t *testing.T) {
	cfg, _ := settings(t, exactOnly)
	const row = `{"id":%d,"time":%d,"model":"own-model","temperature":%g,"messages":[{"role":"user","content":"Hi"}]}`
	s := replay(t, cfg, fmt.Sprintf(row, 1, 1774947600, 0.5), fmt.Sprintf(row, 2, 1774947601, 0.5),
		fmt.Sprintf(row, 3, 1774947602, 0.7), `{"model":"text-embedding-3-small","input":"Hi"}`)
	assert.Equal(t, []int{3, 1, 1}, []int{s.Requests, s.Outcomes[cache.Exact], s.Skipped})

	var text strings.Builder
	require.NoError(t, s.WriteText(&text))
	assert.Contains(t, text.String(), `["own-model"] have no price`)
	assert.Contains(t, text.String(), "Requests without an answer: 3")
}

func TestAFieldThatStopsEveryHitIsNamed(t *testing.T) {
	cfg, _ := settings(t, exactOnly)
	const row = `{"latency_ms":%d,"temperature":0,"messages":[{"role":"user","content":"Hi"}]}`
	s := replay(t, cfg, fmt.Sprintf(row, 310), fmt.Sprintf(row, 422), fmt.Sprintf(row, 97))
	assert.Zero(t, s.Outcomes[cache.Exact])
	assert.Equal(t, []string{"latency_ms"}, s.Volatile)
}

func TestAFailedRequestIsNeverAHit(t *testing.T) {
	cfg, _ := settings(t, exactOnly)
	row := `{"request":{"messages":[{"role":"user","content":"Hi"}]},"response":{"error":{"message":"overloaded"}}}`
	s := replay(t, cfg, row, row)
	assert.Equal(t, []int{2, 0}, []int{s.Failed, s.Outcomes[cache.Exact]})
}

func TestABadRowIsNamed(t *testing.T) {
	cfg, _ := settings(t, exactOnly)
	for log, want := range map[string]string{
		"text,time\nHi,01/02/2026":       "line 2: the time must start with its year",
		"text,time\nHi,0.53":             "line 2: the time must start with its year",
		"request\n\"{\"\"model\"\":\"\n": "line 2: the request is not valid JSON",
		"model,input\ngpt-4o,Hi":         `line 2: a table needs the column "text"`,
	} {
		_, err := Replay(t.Context(), server.NewPrivate, strings.NewReader(log), ReplayOptions{Config: cfg, Progress: io.Discard})
		assert.ErrorContains(t, err, want)
	}
}

func TestEverySpellingOfATimeMeansTheSame(t *testing.T) {
	for _, text := range []string{
		"2026-03-31T09:00:00Z", "2026-03-31T18:00:00.000+09:00", "2026-03-31 09:00:00+00", "2026/3/31 9:00",
		"2026-03-31 09:00:00 UTC", "1774947600", "1774947600000",
	} {
		got, err := parseTime(text)
		require.NoError(t, err, text)
		assert.Equal(t, time.Date(2026, 3, 31, 9, 0, 0, 0, time.UTC), got.UTC(), text)
	}
}
