package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/cache/qdrant/standin"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/testenv"
	"github.com/reprise-proxy/reprise/server/servertest"
)

func respond(s *servertest.Server, members string, headers ...string) *servertest.Reply {
	return s.Post(fake.Responses, fmt.Appendf(nil, `{"model":%q,%s}`, servertest.Model, members), headers...)
}

// storedResponse makes a Responses hit, and returns its id.
func storedResponse(s *servertest.Server, user string) string {
	members := `"input":"hello","user":"` + user + `"`
	respond(s, members)
	return gjson.GetBytes(respond(s, members).Is("exact").Body, "id").Str
}

func readiness(t *testing.T, s *servertest.Server) string {
	resp, err := http.Get(s.AdminURL + "/readyz")
	require.NoError(t, err)
	defer resp.Body.Close()
	var body strings.Builder
	require.NoError(t, resp.Write(&body))
	return body.String()
}

func TestStatsShowStoredResponsesAndPurgesReachThem(t *testing.T) {
	s := servertest.Start(t, "SIMILARITY_THRESHOLD=off")
	o := operate(t, s)
	status := func(id string) int { return s.Do(http.MethodGet, "/v1/responses/"+id, nil).Status }
	ann, bob := storedResponse(s, "ann"), storedResponse(s, "bob")
	s.AwaitStoredResponses(2)
	assert.Regexp(t, `Responses ids +2 stored responses, \d`, o.run("stats"))
	assert.Equal(t, 2.0, s.Metric("reprise_stored_responses"))
	assert.Greater(t, s.Metric("reprise_stored_response_bytes"), 1000.0)

	assert.Equal(t, "Would purge 2 entries and 2 stored responses.\n", o.run("purge", "--all", "--dry-run"))
	assert.Equal(t, "Purged 0 entries.\n", o.run("purge", "--tenant", "another"))
	assert.Equal(t, "Purged 1 entry and 1 stored response.\n", o.run("purge", "--user", "ann"))
	assert.Equal(t, "Purged 1 entry.\n", o.run("purge", "--model", servertest.Model))
	assert.Equal(t, []int{http.StatusNotFound, http.StatusOK}, []int{status(ann), status(bob)})
	assert.Equal(t, "Purged 0 entries and 1 stored response.\n", o.run("purge", "--all"))
	assert.Equal(t, http.StatusNotFound, status(bob))
	assert.Zero(t, s.Metric("reprise_stored_response_bytes"))
}

func TestDoctorAndReadinessNameADamagedSessionFile(t *testing.T) {
	dir := t.TempDir()
	path, junk := filepath.Join(dir, "sessions.db"), strings.Repeat("junk", 4096)
	require.NoError(t, os.WriteFile(path, []byte(junk), 0o600))
	s := servertest.Start(t, "SIMILARITY_THRESHOLD=off", "DATA_DIR="+dir)
	assert.Regexp(t, "damaged.*sessions.db", readiness(t, s))
	stopped := []string{"ADMIN_LISTEN=127.0.0.1:" + testenv.FreePort(t), "LISTEN=127.0.0.1:" + testenv.FreePort(t)}
	for _, o := range []operator{operate(t, s), operate(t, s, stopped...)} {
		out, err := o.try("doctor")
		assert.Error(t, err)
		assert.Regexp(t, `fail +sessions .*damaged.*sessions.db.*\n +Fix: Stop the server`, out)
	}
	s.Ask(fake.Chat, "Are other requests served?").Is("miss")
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, junk, string(after))
}

func TestReplicasThatShareOnlyRedisSaySoAndRefuseWhatNeedsMore(t *testing.T) {
	redis := "REDIS_URL=" + testenv.Redis(t)
	a := servertest.Start(t, redis)
	id := storedResponse(a, "ann")
	b := a.Replica()
	for _, s := range []*servertest.Server{a, b} {
		require.Eventually(t, func() bool { return s.Health()["sessions"] != nil && s.Health()["replicas"] != nil }, time.Minute, 20*time.Millisecond)
		assert.Regexp(t, "REPRISE_SESSION_DB.*REPRISE_QDRANT_URL", readiness(t, s))
		for _, reply := range []*servertest.Reply{
			s.Ask(fake.Chat, "hi", "Reprise-Session: s"),
			s.Do(http.MethodGet, "/reprise/v1/sessions/s/messages", nil),
			respond(s, `"input":"more","previous_response_id":"`+id+`"`),
		} {
			assert.Equal(t, http.StatusServiceUnavailable, reply.Status)
			assert.Contains(t, string(reply.Body), "REPRISE_SESSION_DB")
		}
		respond(s, `"input":"hello","user":"ann"`).Is("miss")
		respond(s, `"input":"hello","user":"ann","store":false`).Is("exact")
	}
	o := operate(t, a, redis)
	o.fails("REPRISE_SESSION_DB", "erase", "--user", "ann")
	o.fails("REPRISE_SESSION_DB", "sessions", "move", "--from", "x", "--to", "y")
	assert.Contains(t, o.run("purge", "--all"), "REPRISE_SESSION_DB")
	out, err := o.try("doctor")
	assert.Error(t, err)
	assert.Regexp(t, `(?s)fail +replicas .*one session database.*one vector index`, out)

	b.Restart("REDIS_URL=" + testenv.Redis(t))
	require.Eventually(t, func() bool { return a.Health()["sessions"] == nil && a.Health()["replicas"] == nil }, time.Minute, 20*time.Millisecond)
	a.Ask(fake.Chat, "hi", "Reprise-Session: s").Is("miss")
}

func TestRollingRestartOnOneDatabaseFailsNoTurn(t *testing.T) {
	t.Parallel()
	for kind, database := range map[string]func(testing.TB) string{"mysql": testenv.MySQL, "pgbouncer": testenv.PgBouncer} {
		t.Run(kind, func(t *testing.T) {
			a := servertest.Start(t, "REDIS_URL="+testenv.Redis(t), "QDRANT_URL="+standin.URL(t), "SESSION_DB="+database(t))
			replicas := []*servertest.Server{a, a.Replica()}
			for turn := range 30 {
				if turn == 5 || turn == 10 {
					replicas[turn%2] = replicas[turn%2].Restart()
				}
				s := replicas[turn%2]
				assert.Equal(t, fmt.Sprint(2*turn), s.Ask(fake.Chat, fmt.Sprint("turn ", turn), "Reprise-Session: s").Is("miss").Header.Get("Reprise-Restored"))
				assert.NoError(t, s.Health()["replicas"])
				time.Sleep(100 * time.Millisecond) // so that several announcements pass
			}
		})
	}
}
