package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
	"github.com/reprise-proxy/reprise/internal/launch"
)

const (
	clients   = 8
	thinkTime = 50 * time.Millisecond
	tenants   = 4
	// All tenants ask about the same few topics, which move on as time passes.
	liveTopics = 4
	topicLife  = 500 * time.Millisecond
)

// load is a steady mix of new, repeated and reworded questions, on every API,
// streamed or not, spread over the replicas.
type load struct {
	stop func()

	mu      sync.Mutex
	results results
}

func startLoad(t *testing.T, replicas []*launch.Server) *load {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	l := &load{stop: func() { cancel(); running.Wait() }}
	t.Cleanup(l.stop)
	for range clients {
		running.Go(func() {
			for ctx.Err() == nil {
				r := mixedQuestion().ask(replicas[rand.IntN(len(replicas))].URL)
				l.mu.Lock()
				l.results = append(l.results, r)
				l.mu.Unlock()
				time.Sleep(rand.N(2 * thinkTime))
			}
		})
	}
	return l
}

func mixedQuestion() question {
	topic := uint64(time.Now().UnixNano()/int64(topicLife)) + rand.Uint64N(liveTopics)
	return question{
		tenant: fmt.Sprint("tenant-", rand.IntN(tenants)), topic: topic, api: chatAPIs[topic%uint64(len(chatAPIs))],
		reworded: rand.IntN(2) == 0, stream: rand.IntN(2) == 0,
	}
}

// between returns the finished requests that were sent in that time.
func (l *load) between(from, to time.Time) results {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.results.where(func(r result) bool { return !r.sent.Before(from) && r.sent.Before(to) })
}

// finish stops the load and returns all its requests.
func (l *load) finish() results {
	l.stop()
	return l.results
}

type results []result

func (rs results) where(keep func(result) bool) results {
	return slices.DeleteFunc(slices.Clone(rs), func(r result) bool { return !keep(r) })
}

func (rs results) hits(kind string) int {
	return len(rs.where(func(r result) bool { return r.isHit(kind) }))
}

// took returns a quantile of the requests' times: 1 is the longest.
func (rs results) took(t *testing.T, quantile float64) time.Duration {
	if len(rs) == 0 {
		t.Fatal("no request finished")
	}
	var times []time.Duration
	for _, r := range rs {
		times = append(times, r.took)
	}
	return rig.Quantile(times, quantile)
}

// mustBeRight holds every request to the provider's own answer.
func (rs results) mustBeRight(t *testing.T) {
	failed := rs.where(func(r result) bool { return r.err != nil })
	if len(failed) > 0 {
		t.Log("the first failure:", failed[0].err)
	}
	rig.Row("requests", rig.AtLeast(t, len(rs), 1))
	rig.Row("failed", rig.AtMost(t, len(failed), 0))
	rig.Row("with another tenant's answer", rig.AtMost(t, len(rs.where(func(r result) bool { return r.crossed })), 0))
	rig.Row("with another question's answer", rig.AtMost(t, len(rs.where(func(r result) bool { return r.wrong })), 0))
}
