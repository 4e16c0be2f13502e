package admin_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/admin"
	"github.com/reprise-proxy/reprise/cache/redis"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/testenv"
)

// onEachStore runs a test in shadow mode, in which every rewording gives a pair.
func onEachStore(t *testing.T, test func(*testing.T, server), settings ...string) {
	settings = append(settings, "MODE=shadow")
	t.Run("embedded", func(t *testing.T) { test(t, start(t, settings...)) })
	t.Run("redis", func(t *testing.T) { test(t, start(t, append(settings, "REDIS_URL="+testenv.Redis(t))...)) })
}

// pairUp makes a pair about a word, which is also its end user.
func (s server) pairUp(word string) {
	s.answerWith("Reply for " + word)
	for _, question := range []string{"Where is " + word + "?", "where is " + word} {
		s.Post(fake.Chat, chat("", question, `"user":"`+word+`"`)).Is("miss")
	}
}

func (s server) reviewOf(word string) admin.Review {
	s.t.Helper()
	s.pairUp(word)
	return get[admin.Reviews](s, "/reviews?show=pending").Reviews[0]
}

func (s server) label(r admin.Review, same bool) string {
	s.t.Helper()
	return post[admin.Labelled](s, fmt.Sprint("/reviews/", r.ID), admin.Label{Same: &same}).Entry
}

func (s server) undo(r admin.Review) string {
	s.t.Helper()
	return post[admin.Labelled](s, fmt.Sprint("/reviews/", r.ID, "/undo"), "{}").Entry
}

func (s server) has(r admin.Review) bool {
	_, err := s.Cache.Find(s.t.Context(), "", r.Entry)
	return err == nil
}

// storedReviews returns the bytes that the console has put in the data folder or Redis.
func (s server) storedReviews() (all string) {
	_ = filepath.WalkDir(filepath.Join(s.Config.DataDir, "reviews"), func(path string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(path)
		all += string(data)
		return nil
	})
	if s.Config.RedisURL != "" {
		client, err := redis.Connect(s.Config.RedisURL)
		require.NoError(s.t, err)
		defer client.Close()
		for _, key := range client.Keys(s.t.Context(), "*:console:*").Val() {
			all += strings.Join(client.HVals(s.t.Context(), key).Val(), "")
		}
	}
	return all
}

func TestPairsAndLabelsOutlastARestartUnderTheirIDs(t *testing.T) {
	onEachStore(t, func(t *testing.T, s server) {
		otter, walrus := s.reviewOf("otter"), s.reviewOf("walrus")
		s.label(otter, true)
		s.pairUp("heron") // not read before the stop
		s.Server = s.Restart()
		badger := s.reviewOf("badger")

		assert.Equal(t, admin.Tally{Pending: 3, Labelled: 1}, get[admin.Reviews](s, "/reviews").Tally)
		assert.Equal(t, "removed", s.label(walrus, false))
		assert.Equal(t, []bool{true, false, true}, []bool{s.has(otter), s.has(walrus), s.has(badger)})
		_, file := s.admin(http.MethodGet, "/api/v1/labels.csv", nil)
		assert.Contains(t, file, "\"where is otter\",true\r\n")
		assert.Contains(t, file, "\"where is walrus\",false\r\n")
	})
}

func TestUndoRestoresAnEntryUnlessItWasPurgedOrReplaced(t *testing.T) {
	onEachStore(t, func(t *testing.T, s server) {
		otter, heron := s.reviewOf("otter"), s.reviewOf("heron")
		before := get[admin.EntryView](s, "/entries/"+otter.Entry.String())
		require.Equal(t, "removed", s.label(otter, false))
		post[admin.Purged](s, "/purge", `{"user":"someone else"}`)
		s.Server = s.Restart()
		assert.Equal(t, "restored", s.undo(otter))
		assert.Equal(t, before, get[admin.EntryView](s, "/entries/"+otter.Entry.String()))
		assert.Equal(t, admin.Tally{Pending: 2}, get[admin.Reviews](s, "/reviews").Tally)
		s.Post(fake.Chat, chat("", "WHERE IS OTTER", `"user":"otter"`))
		assert.EqualValues(t, "shadow", get[admin.Decisions](s, "/decisions").Decisions[0].Reason)

		require.Equal(t, "removed", s.label(heron, false))
		s.answerWith("A newer reply")
		s.Post(fake.Chat, chat("", "Where is heron?", `"user":"heron"`)).Is("miss")
		assert.Equal(t, "gone", s.undo(heron))
		assert.Equal(t, "A newer reply", get[admin.EntryView](s, "/entries/"+heron.Entry.String()).Answer)

		for _, path := range []string{"/purge", "/erase"} {
			walrus := s.reviewOf("walrus")
			require.Equal(t, "removed", s.label(walrus, false))
			status, _ := s.admin(http.MethodPost, "/api/v1"+path, `{"user":"walrus"}`)
			require.Equal(t, http.StatusOK, status)
			status, _ = s.admin(http.MethodPost, fmt.Sprint("/api/v1/reviews/", walrus.ID, "/undo"), "{}")
			assert.Equal(t, http.StatusNotFound, status)
			assert.False(t, s.has(walrus))
			assert.NotContains(t, s.storedReviews(), "walrus")
		}
		assert.Contains(t, s.storedReviews(), "otter")
	})
}

func TestPairsAreBoundedAndNewOnesSpareTheLabelled(t *testing.T) {
	onEachStore(t, func(t *testing.T, s server) {
		s.label(s.reviewOf("otter"), true)
		for _, word := range []string{"walrus", "heron", "badger"} {
			s.reviewOf(word)
		}
		assert.Equal(t, admin.Tally{Pending: 2, Labelled: 1}, get[admin.Reviews](s, "/reviews").Tally)
		assert.NotContains(t, s.storedReviews(), "walrus")
	}, "RECENT_DECISIONS=2")
}

func TestPairsAreEncryptedAndAWrongKeyLosesNone(t *testing.T) {
	key := "ENCRYPTION_KEY=" + strings.Repeat("ab", 32)
	onEachStore(t, func(t *testing.T, s server) {
		s.label(s.reviewOf("otter"), false)
		assert.NotEmpty(t, s.storedReviews())
		assert.NotContains(t, s.storedReviews(), "otter")
		s.Server = s.Restart("ENCRYPTION_KEY=" + strings.Repeat("cd", 32))
		assert.Equal(t, 1, get[admin.Reviews](s, "/reviews").Unreadable)
		s.Server = s.Restart(key)
		assert.Equal(t, "Reply for otter", get[admin.Reviews](s, "/reviews").Reviews[0].StoredAnswer)
	}, key)
}

func TestAPurgeRemovesOnlyWhatItSelectsOnEveryReplica(t *testing.T) {
	s := start(t, "MODE=shadow", "REDIS_URL="+testenv.Redis(t))
	other := server{s.Replica(), t}
	for _, word := range []string{"otter", "walrus"} {
		s.label(other.reviewOf(word), true)
	}
	other.pairUp("heron") // perhaps not stored yet
	other.Settle()
	post[admin.Purged](s, "/purge", `{"user":"walrus"}`)
	post[admin.Erased](s, "/erase", `{"user":"heron"}`)

	for _, replica := range []server{other, s} {
		assert.NotRegexp(t, "walrus|heron", replica.shown()+replica.storedReviews())
		assert.Equal(t, admin.Tally{Labelled: 1}, get[admin.Reviews](replica, "/reviews").Tally)
	}
	assert.Len(t, get[admin.Decisions](other, "/decisions?text=otter").Decisions, 2)
	assert.Equal(t, "Reply for walrus", other.reviewOf("walrus").StoredAnswer, "what comes after the purge is kept")
}

func TestARequestInFlightKeepsNoTextThatAPurgeSelects(t *testing.T) {
	s := start(t, "MODE=shadow")
	words := []string{"otter", "walrus"}
	for _, word := range words {
		s.Post(fake.Chat, chat("", "Where is "+word+"?", `"user":"`+word+`"`)).Is("miss")
	}
	arrived, release, done := make(chan struct{}), make(chan struct{}), make(chan struct{})
	s.Provider.Respond(func(*fake.Request) fake.Reply { arrived <- struct{}{}; <-release; return fake.Reply{Text: "Late."} })
	for _, word := range words {
		go func() { s.Post(fake.Chat, chat("", "where is "+word, `"user":"`+word+`"`)); done <- struct{}{} }()
		<-arrived
	}
	resp, err := http.Post(s.AdminURL+"/api/v1/purge", "", strings.NewReader(`{"user":"walrus"}`))
	require.NoError(t, err)
	resp.Body.Close()
	close(release)
	<-done
	<-done
	assert.NotContains(t, s.shown()+s.storedReviews(), "walrus")
	assert.True(t, slices.ContainsFunc(get[admin.Reviews](s, "/reviews").Reviews, func(r admin.Review) bool { return r.FreshAnswer == "Late." }))
}

func TestDaysAndWeeksAreDurations(t *testing.T) {
	s := start(t, "TTL=4w")
	s.Ask(fake.Chat, "Where is my order?").Is("miss")
	s.Advance(8 * 24 * time.Hour)
	assert.Zero(t, post[admin.Purged](s, "/purge", `{"older_than":"2w"}`).Entries)
	assert.Equal(t, 1, post[admin.Purged](s, "/purge", `{"older_than":"7d"}`).Entries)
}

func TestAnUndoThatRacesWithAPurgeRestoresNothing(t *testing.T) {
	s := start(t, "MODE=shadow", "REDIS_URL="+testenv.Redis(t))
	other := server{s.Replica(), t}
	for round := range 30 {
		word := fmt.Sprint("walrus", round)
		review := s.reviewOf(word)
		require.Equal(t, "removed", s.label(review, false))
		var both sync.WaitGroup
		both.Go(func() { other.admin(http.MethodPost, "/api/v1/purge", `{"user":"`+word+`"}`) })
		both.Go(func() {
			time.Sleep(time.Duration(round) * 100 * time.Microsecond)
			s.admin(http.MethodPost, fmt.Sprint("/api/v1/reviews/", review.ID, "/undo"), "{}")
		})
		both.Wait()
		require.False(t, s.has(review), "round %d", round)
	}
	assert.NotContains(t, s.storedReviews(), "walrus")
}

func TestAPurgeByWordsLeavesThemNowhereAndSparesOtherLabels(t *testing.T) {
	onEachStore(t, func(t *testing.T, s server) {
		s.label(s.reviewOf("otter"), true)
		s.label(s.reviewOf("walrus"), false)
		post[admin.Purged](s, "/purge", `{"text":"walrus"}`)
		assert.NotContains(t, s.shown()+s.storedReviews(), "walrus")
		assert.Equal(t, admin.Tally{Labelled: 1}, get[admin.Reviews](s, "/reviews").Tally)
	})
}

func TestLabelsStayReadableOnceAKeyIsSet(t *testing.T) {
	s := start(t, "MODE=shadow")
	s.label(s.reviewOf("otter"), true)
	s.Server = s.Restart("ENCRYPTION_KEY=" + strings.Repeat("ab", 32))
	assert.Contains(t, s.shown(), `"where is otter",true`)
}
