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
	"github.com/reprise-proxy/reprise/internal/table"
	"github.com/reprise-proxy/reprise/internal/testenv"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/metrics"
	"github.com/reprise-proxy/reprise/proxy"
	"github.com/reprise-proxy/reprise/server/servertest"
)

func TestStatsPlaceTrafficAndSavingsInTime(t *testing.T) {
	s := start(t)
	s.Ask(fake.Chat, "Where is my order?").Is("miss")
	get[admin.Stats](s, "/stats")
	s.Advance(30 * time.Minute)
	s.Ask(fake.Chat, "Where is my order?").Is("exact")
	s.Ask(fake.Chat, "where is my order").Is("semantic")

	hour := get[admin.Stats](s, "/stats?window=1h")
	assert.Equal(t, admin.Counts{Exact: 1, Semantic: 1, Miss: 1}, hour.Window.Requests)
	assert.InDelta(t, 2.0/3, hour.HitRate, 1e-9)
	assert.Positive(t, hour.Window.Saved.Exact.Dollars)
	assert.Equal(t, hour.Ledger.Saved["semantic"], hour.Window.Saved.Semantic)
	assert.Positive(t, hour.Window.HitLatency.Median)
	for _, period := range hour.Series {
		assert.False(t, period.Requests.Miss > 0 && period.Requests.Hits() > 0)
	}
	assert.Equal(t, admin.Counts{Exact: 1, Semantic: 1}, get[admin.Stats](s, "/stats?window=10m").Window.Requests)
}

func TestExactHitsDoNotPushOutOtherDecisions(t *testing.T) {
	s := start(t, "RECENT_DECISIONS=8")
	s.Ask(fake.Chat, "Where is my order?").Is("miss")
	s.Ask(fake.Chat, "where is my order").Is("semantic")
	for range 20 {
		s.Ask(fake.Chat, "Where is my order?").Is("exact")
	}
	assert.Len(t, get[admin.Decisions](s, "/decisions").Decisions, 4)
	semantic := get[admin.Decisions](s, "/decisions?outcome=semantic").Decisions
	require.Len(t, semantic, 1)
	assert.Equal(t, []admin.Span{{Text: "Where is my order"}, {Text: "?", Differs: true}}, semantic[0].Matched)
}

// leaveTraces puts a word in each of the console's buffers.
func (s server) leaveTraces(word string, members ...string) {
	s.answerWith("Reply for " + word)
	s.Post(fake.Chat, chat("", "Where is "+word+"?", members...)).Is("miss")
	s.Post(fake.Chat, chat("", "Where is "+word+"?", members...)).Is("exact")
	s.Post(fake.Chat, chat("", "where is "+word, members...)).Is("miss")
	for i := range 5 {
		s.Settle()
		s.Post(fake.Chat, chat(fmt.Sprintf("Name: %s %d", word, i), "Hello?", members...)).Is("miss")
	}
}

func TestWithoutRecentDecisionsNoTextIsKept(t *testing.T) {
	s := start(t, "RECENT_DECISIONS=0", "AUDIT_EVERY=1")
	s.leaveTraces("walrus")
	assert.NotContains(t, s.shown(), "walrus")
	assert.Equal(t, "line 1", get[admin.Diagnosis](s, "/diagnosis").Changing[0].Name)
}

func TestOfARequestThatSaysNoStoreNoTextIsKept(t *testing.T) {
	for _, header := range []string{"Cache-Control: no-store", "Reprise-TTL: 0"} {
		s := start(t, "AUDIT_EVERY=1")
		s.warm(false, "Where is walrus?", "Reply for walrus")
		s.answerWith("Reply for walrus")
		s.Ask(fake.Chat, "Where is walrus?", header).Is("exact")
		s.Ask(fake.Chat, "where is walrus", header).Is("miss")
		for i := range 5 {
			s.Settle()
			s.Post(fake.Chat, chat(fmt.Sprint("Name: walrus ", i), "Is walrus in?"), header).Is("miss")
		}
		assert.NotContains(t, s.shown(), "walrus")
		assert.Len(t, get[admin.Decisions](s, "/decisions").Decisions, 7)
		assert.Equal(t, "line 1", get[admin.Diagnosis](s, "/diagnosis").Changing[0].Name)
	}
}

func TestUnmatchedWordsAreKeptUnlessTheRequestSaysNoStore(t *testing.T) {
	s := start(t)
	for word, noStore := range map[string]bool{"walrus": true, "otter": false} {
		s.Admin.Observe(&proxy.Report{Time: s.Now(), NoStore: noStore, Decision: cache.Decision{Outcome: cache.Miss, Match: cache.Match{Unmatched: []string{word}}}})
		assert.Equal(t, !noStore, strings.Contains(s.shown(), word))
	}
}

func TestEraseAndPurgeEmptyTheConsolesBuffers(t *testing.T) {
	for _, path := range []string{"/erase", "/purge"} {
		s := start(t, "AUDIT_EVERY=1")
		s.leaveTraces("otter", `"user":"u2"`)
		s.leaveTraces("walrus", `"user":"u1"`)
		post[admin.Labelled](s, fmt.Sprint("/reviews/", get[admin.Reviews](s, "/reviews").Reviews[0].ID), admin.Label{Same: new(true)})
		require.Contains(t, s.shown(), "Name: walrus")

		assert.Equal(t, 7, post[struct {
			admin.Erased
			DryRun bool `json:"dry_run"`
		}](s, path, `{"user":"u1"}`).Entries)
		assert.NotContains(t, s.shown(), "walrus")
		assert.Contains(t, s.shown(), "Reply for otter")
	}
}

func TestAPurgeAtOneReplicaEmptiesTheBuffersOfAnother(t *testing.T) {
	s := start(t, "REDIS_URL="+testenv.Redis(t))
	other := server{s.Replica(), t}
	other.Ask(fake.Chat, "Where is walrus?").Is("miss")
	require.Contains(t, other.shown(), "walrus")
	post[admin.Purged](s, "/purge", `{"all":true}`)
	assert.Eventually(t, func() bool { return !strings.Contains(other.shown(), "walrus") }, 20*time.Second, 10*time.Millisecond)
}

func TestLabelsRemoveWrongEntriesAndReadBackAsWritten(t *testing.T) {
	s := start(t, "MODE=shadow", "SIMILARITY_THRESHOLD=0.5")
	s.answerWith("See the help page.")
	questions := []string{`=HYPERLINK("x") is what, exactly`, "@home is it open", "# how do I pay", "パスワードを忘れました"}
	for i, question := range questions {
		for _, suffix := range []string{"?", "??", "??"} {
			s.Ask(fake.Chat, question+suffix, fmt.Sprint("Reprise-Namespace: ", i)).Is("miss")
		}
	}
	reviews := get[admin.Reviews](s, "/reviews").Reviews
	require.Len(t, reviews, len(questions))
	for i := range questions {
		review, same := reviews[len(reviews)-1-i], i%2 == 0
		post[admin.Labelled](s, fmt.Sprint("/reviews/", review.ID), admin.Label{Same: &same})
		_, err := s.Cache.Find(t.Context(), "", review.Entry)
		assert.Equal(t, same, err == nil)
	}

	_, file := s.admin(http.MethodGet, "/api/v1/labels.csv", nil)
	assert.NotRegexp(t, `(?m)(^|,)"?[=+\-@\t]`, file)
	a, b, same := table.Column{"a"}, table.Column{"b"}, table.Column{"same"}
	i := 0
	for row, err := range table.Rows(strings.NewReader(file), &table.Shape{Required: []table.Column{a, b, same}}) {
		require.NoError(t, err)
		assert.Equal(t, []string{questions[i] + "?", questions[i] + "??", fmt.Sprint(i%2 == 0)}, []string{row.Text(a), row.Text(b), row.Text(same)})
		i++
	}
	assert.Equal(t, len(questions), i)
}

func BenchmarkObserve(b *testing.B) {
	s := start(b)
	system := strings.Repeat("Answer from the handbook, and say where you found it.\n", 1900)
	sample, err := s.Proxy.Inspect(b.Context(), proxy.Sample{
		Path: fake.Path(fake.Chat), Header: http.Header{}, Body: chat(system, "How do I reset my password?", `"user":"u1"`), APIKey: servertest.Key,
	})
	require.NoError(b, err)
	q, _ := sample.Predict()
	base := proxy.Report{Time: s.Now(), Duration: time.Millisecond, Query: q, Decision: cache.Decision{Entry: s.Cache.NewEntry(q, &llm.Answer{Text: "So."}, 0)}}
	// The gap between requests decides how many misses are looked into.
	run := func(name string, outcome cache.Outcome, reason cache.Reason, gap time.Duration) {
		b.Run(name, func(b *testing.B) {
			base.Outcome, base.Reason, base.Match.Reason = outcome, reason, reason
			b.ReportAllocs()
			for b.Loop() {
				base.Time = base.Time.Add(gap)
				s.Admin.Observe(&base)
			}
		})
	}
	run("exact hit", cache.Exact, metrics.NoReason, 50*time.Microsecond)
	run("miss at 1000 a second", cache.Miss, cache.EmptyPartition, time.Millisecond)
	run("miss at 10 a second", cache.Miss, cache.EmptyPartition, 100*time.Millisecond)
}
