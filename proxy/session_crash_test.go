package proxy_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/reprise-proxy/reprise/config"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/launch"
	"github.com/reprise-proxy/reprise/internal/testenv"
	"github.com/reprise-proxy/reprise/server"
	"github.com/reprise-proxy/reprise/server/servertest"
)

// crashSkew makes the test binary a server, whose clock is that far ahead.
const crashSkew = "TEST_SERVE_WITH_SKEW"

func TestEveryAcknowledgedTurnIsThereOnceAndInOrder(t *testing.T) {
	if skew, err := time.ParseDuration(os.Getenv(crashSkew)); err == nil {
		serveUntilKilled(t, skew)
		return
	}
	t.Parallel()
	databases := []func(testing.TB) string{func(testing.TB) string { return "" }, testenv.MySQL, testenv.Postgres}
	for i, name := range []string{"sqlite", "mysql", "postgres"} {
		t.Run(name, func(t *testing.T) {
			c := newCrashRun(t, databases[i](t), uint64(i))
			for turn := range 60 {
				c.step(turn)
			}
			c.checkStored()
		})
	}
}

func serveUntilKilled(t *testing.T, skew time.Duration) {
	cfg, err := config.Load("")
	require.NoError(t, err)
	running, err := server.New(cfg, server.Options{Now: func() time.Time { return time.Now().Add(skew) }})
	require.NoError(t, err)
	<-running.Ready()
	fmt.Println(httptest.NewServer(running.Proxy).URL)
	_, _ = io.Copy(io.Discard, os.Stdin) // ends if the test does
}

// crashRun drives one session. Each message holds a label such as "q7;" or "a7;".
type crashRun struct {
	t        *testing.T
	random   *rand.Rand
	provider *fake.Provider
	settings []string
	skew     time.Duration
	child    *exec.Cmd
	url      string

	acknowledged []string
	openCalls    []string
}

var crashLabel = regexp.MustCompile(`\b[qa]\d+;`)

func labelsIn(text []byte) []string {
	return slices.Compact(crashLabel.FindAllString(string(text), -1))
}

func newCrashRun(t *testing.T, database string, seed uint64) *crashRun {
	c := &crashRun{t: t, random: rand.New(rand.NewPCG(seed, 6)), provider: fake.New()}
	upstream := httptest.NewServer(c.provider)
	t.Cleanup(upstream.Close)
	c.settings = append(launch.Environ(), "REPRISE_UPSTREAM_URL="+upstream.URL+"/v1", "REPRISE_DATA_DIR="+t.TempDir(),
		"REPRISE_SESSION_DB="+database, "REPRISE_SIMILARITY_THRESHOLD=off")
	c.start()
	t.Cleanup(c.kill)
	return c
}

func (c *crashRun) start() {
	name, _, _ := strings.Cut(c.t.Name(), "/")
	c.child = exec.Command(os.Args[0], "-test.run=^"+name+"$")
	c.child.Env = append(c.settings, crashSkew+"="+c.skew.String())
	_, err := c.child.StdinPipe()
	require.NoError(c.t, err)
	out, err := c.child.StdoutPipe()
	require.NoError(c.t, err)
	require.NoError(c.t, c.child.Start())
	line, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(c.t, err)
	c.url = strings.TrimSpace(line)
}

func (c *crashRun) kill() {
	_ = c.child.Process.Kill()
	_ = c.child.Wait()
}

func (c *crashRun) call(ctx context.Context, method, path string, body []byte, key string) (status int, reply []byte) {
	req, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(body))
	require.NoError(c.t, err)
	req.Header = http.Header{"Authorization": {"Bearer k"}, "Reprise-Session": {"s"}, "Idempotency-Key": {key}}
	resp, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Do(req)
	if err != nil {
		return 0, nil
	}
	defer resp.Body.Close()
	reply, _ = io.ReadAll(resp.Body) // a reply that broke off is not acknowledged
	assert.NotEqual(c.t, http.StatusBadRequest, resp.StatusCode, "the prompt is not valid: %s", reply)
	return resp.StatusCode, reply
}

// crashTurn is one message of the client's, and the answer that it should get.
type crashTurn struct {
	api, key string
	body     []byte
	labels   []string
	reply    fake.Reply
}

func (c *crashRun) newTurn(n int) crashTurn {
	turn := crashTurn{api: servertest.ChatAPIs[c.random.IntN(3)], labels: []string{fmt.Sprint("q", n, ";"), fmt.Sprint("a", n, ";")}}
	stream := c.random.IntN(2) == 0
	turn.body = fake.Body(turn.api, "model", stream, "rules", turn.labels[0])
	if len(c.openCalls) > 0 && c.random.IntN(4) > 0 {
		turn.body = withResults(c.t, turn.api, stream, turn.labels[0], c.openCalls...)
	}
	if turn.reply.Text = turn.labels[1]; c.random.IntN(3) == 0 {
		turn.reply.ToolCalls = twoCalls.ToolCalls
	}
	if c.random.IntN(2) == 0 {
		turn.key = turn.labels[0]
	}
	return turn
}

func (c *crashRun) send(ctx context.Context, turn crashTurn) (status int, acknowledged bool) {
	status, reply := c.call(ctx, http.MethodPost, fake.Path(turn.api), turn.body, turn.key)
	text, err := fake.ReadText(turn.api, reply)
	return status, err == nil && text == turn.labels[1]
}

func (c *crashRun) step(n int) {
	turn := c.newTurn(n)
	ctx, hangUp := context.WithCancel(c.t.Context())
	defer hangUp()
	retry, killed := c.random.IntN(3) > 0, n%12 == 5
	reply, during := turn.reply, func(*fake.Request) {}
	var killing sync.WaitGroup
	switch fault := c.random.IntN(7); {
	case killed && turn.key != "":
		// The kill races with the commit, so only a retry can tell what happened.
		delay := time.Duration(c.random.IntN(3000)) * time.Microsecond
		retry, during = true, func(*fake.Request) { killing.Go(func() { time.Sleep(delay); c.kill() }) }
	case killed:
		during = func(*fake.Request) { killing.Go(c.kill); killing.Wait() }
	case fault == 0:
		reply = fake.Reply{Status: http.StatusBadGateway}
	case fault == 1:
		reply.DropAfter = 2
	case fault == 2:
		during = func(r *fake.Request) { hangUp(); <-r.Context.Done() }
	case fault == 3:
		rivals := []crashTurn{turn, c.newTurn(1000 + n), c.newTurn(2000 + n)}
		during = func(*fake.Request) { c.sendRivals(rivals) }
	}
	faulted := make(chan struct{})
	c.provider.Respond(func(r *fake.Request) fake.Reply {
		c.provider.Respond(func(*fake.Request) fake.Reply { return turn.reply })
		during(r)
		close(faulted)
		return reply
	})
	status, acknowledged := c.send(ctx, turn)
	require.NotContains(c.t, []int{http.StatusBadRequest, http.StatusConflict, http.StatusServiceUnavailable}, status)
	<-faulted
	if killing.Wait(); killed {
		if !retry {
			c.skew += time.Minute // past the lease, which a retry need not wait for
		}
		c.start()
	}
	if retry && (!acknowledged || turn.key != "") {
		status, acknowledged = c.send(c.t.Context(), turn)
		require.True(c.t, acknowledged, "retry of turn %d: %d", n, status)
	}
	c.record(turn, acknowledged)
}

func (c *crashRun) sendRivals(rivals []crashTurn) {
	var group sync.WaitGroup
	for _, rival := range rivals {
		group.Go(func() {
			status, _ := c.send(c.t.Context(), rival)
			assert.Equal(c.t, http.StatusConflict, status)
		})
	}
	group.Wait()
}

func (c *crashRun) record(turn crashTurn, acknowledged bool) {
	c.openCalls = nil
	if !acknowledged {
		return
	}
	c.acknowledged = append(c.acknowledged, turn.labels...)
	prompt := slices.DeleteFunc(labelsIn(c.provider.Last().Body), func(label string) bool { return !slices.Contains(c.acknowledged, label) })
	if c.provider.Last().API != fake.Models {
		require.Equal(c.t, c.acknowledged[:len(c.acknowledged)-1], prompt, "the prompt has gaps")
	}
	_, page := c.call(c.t.Context(), http.MethodGet, sessionPath("s", "last=4"), nil, "")
	c.openCalls = trailingCalls(messagesOfPage(c.t, page))
}

func (c *crashRun) checkStored() {
	_, page := c.call(c.t.Context(), http.MethodGet, sessionPath("s", "all=true"), nil, "")
	var complete []byte
	turns := map[string]int{}
	previous := ""
	for i, message := range gjson.GetBytes(page, "data").Array() {
		if gjson.GetBytes(page, fmt.Sprint("details.", i, ".status")).Str == "complete" {
			complete = append(complete, message.Raw...)
		}
		// The results of two calls share a label, but not their ids.
		if label := crashLabel.FindString(message.Raw); label != "" && (label != previous || !strings.Contains(message.Raw, "call_id")) {
			turns[label], previous = turns[label]+1, label
			assert.Equal(c.t, 1, turns[label], "%s is there twice", label)
		}
	}
	assert.Equal(c.t, c.acknowledged, labelsIn(complete))
	assert.Greater(c.t, len(c.acknowledged), 60)
}
