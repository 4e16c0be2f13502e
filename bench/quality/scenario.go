package main

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/progress"
)

// scenario is a series of requests to a cold cache.
type scenario struct {
	system string
	steps  []step
}

// step is one request, and the provider's answer to it. A hit is right if its
// answer came from a step of the same group.
type step struct {
	role                role
	text, group, answer string
	header              http.Header
	// body is a whole request, to Chat Completions unless api names another API.
	// Without one, the request is the scenario's system prompt and the text.
	body []byte
	api  string
}

// role says how a step is counted.
type role int

const (
	warm      role = iota // not at all
	traffic               // hits per request, and wrong hits per hit
	rewording             // right hits per request
	trap                  // every hit is wrong; counted per request
)

var (
	noCache = http.Header{"Cache-Control": {"no-cache"}}
	noStore = http.Header{"Cache-Control": {"no-store"}}
)

// driver plays scenarios against a server, and answers as its provider.
type driver struct{ answer atomic.Pointer[string] }

func (d *driver) respond(*fake.Request) fake.Reply { return fake.Reply{Text: *d.answer.Load()} }

// play gives each scenario a namespace and a key of its own. The key matters
// because an audit that finds a wrong hit tightens its whole tenant.
func (d *driver) play(t testing.TB, url, label string, scenarios []scenario) (total tally) {
	steps := 0
	for _, s := range scenarios {
		steps += len(s.steps)
	}
	line := progress.Start(os.Stderr, label, steps)
	defer line.End()
	for i, s := range scenarios {
		answered := map[string]*step{}
		for _, st := range s.steps {
			answer, status := d.ask(t, url, fmt.Sprint("scenario-", i+1), s.system, st)
			line.Step()
			if !strings.Contains(status, "; hit") {
				if st.header.Get("Cache-Control") != "no-store" {
					answered[answer] = &st
				}
				total.count(st, status, nil)
				continue
			}
			require.NotNil(t, answered[answer], "%q was served an answer that its scenario never stored: %q", st.text, answer)
			if strings.Contains(status, "detail=semantic") { // a repeat says nothing about matching
				total.count(st, status, answered[answer])
			}
		}
	}
	return total
}

func (d *driver) ask(t testing.TB, url, name, system string, st step) (answer, status string) {
	if st.body == nil {
		st.body = fake.Body(fake.Chat, rig.Model, false, system, st.text)
	}
	api := cmp.Or(st.api, fake.Chat)
	req := rig.Post(url, api, name, bytes.NewReader(st.body))
	req.Header.Set("Reprise-Namespace", name)
	maps.Copy(req.Header, st.header)
	d.answer.Store(&st.answer)
	reply, err := rig.Send(req)
	require.NoError(t, err)
	answer, err = fake.ReadText(api, reply.Body)
	require.NoError(t, err)
	return answer, reply.CacheStatus
}
