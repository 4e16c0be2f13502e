package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/launch"
)

const (
	holdTime   = 5 * time.Second
	drainLimit = 90 * time.Second
	// pace is the time between events, and between a slow reader's reads.
	pace = 2 * time.Second

	// A long answer fills the sockets' buffers, so that Reprise's writes block.
	longTenant = "long-reader"
	longEvery  = 500
	longWords  = 30_000
	shortWords = 40
)

// crowd is the clients and the provider of many streams, which all stay open
// until finish is closed.
type crowd struct {
	url            string
	client         *http.Client
	hangUp, finish chan struct{}

	reading  sync.WaitGroup
	complete atomic.Int64
	failure  atomic.Pointer[error]
}

func manyOpenStreams(t *testing.T) {
	c := &crowd{client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}, hangUp: make(chan struct{}), finish: make(chan struct{})}
	upstream := rig.Provider(t, c.respond)
	server := startEnglish(t, upstream.URL)
	c.url = server.URL

	// Questions are embedded only where something is stored.
	for range 20 {
		require.NoError(t, newQuestion("reader").ask(server.URL).err)
	}
	// Idle connections hold goroutines until they time out, which is no leak.
	closeIdle := func() { rig.Client.CloseIdleConnections(); upstream.CloseClientConnections() }
	closeIdle()
	collectGarbage(t, server)
	before := footprintOf(t, server)

	rig.Table(fmt.Sprintf("%d open streams with slow readers and hang-ups, English model", *streamCount))
	ctx, cancel := context.WithTimeout(t.Context(), 2*drainLimit)
	defer cancel()
	staying := c.open(ctx)
	time.Sleep(holdTime)
	inFlight := func() int { return int(rig.Metric(t, server, "reprise_requests_in_flight")) }
	rig.Row("open at once", rig.AtLeast(t, inFlight(), *streamCount))

	close(c.hangUp)
	noticed := timeUntil(recoveryLimit, func() bool { return inFlight() <= staying })
	rig.Row(fmt.Sprintf("%d hang-ups noticed after", *streamCount-staying), rig.AtMost(t, noticed, recoveryLimit))
	close(c.finish)
	c.reading.Wait()
	if err := c.failure.Load(); err != nil {
		t.Error("the first failure:", *err)
	}
	rig.Row("whole and right answers among the rest", rig.AtLeast(t, int(c.complete.Load()), staying))
	rig.Row("peak resident memory", rig.AtMost(t, rig.UsageOf(t, server.Process).Peak, memoryLimit))

	closeIdle()
	backToBaseline(t, server, before)
}

func streamedAnswer(tenant, text string) string {
	words := shortWords
	if tenant == longTenant {
		words = longWords
	}
	return answerTo(tenant, text) + strings.Repeat(" word", words)
}

// respond sends a long answer as fast as it is taken and a short one slowly,
// and lets neither end before finish.
func (c *crowd) respond(req *fake.Request) fake.Reply {
	if !req.Stream {
		return answer(req)
	}
	tenant := tenantOf(req.Header)
	return fake.Reply{Text: streamedAnswer(tenant, req.Question), BeforeEvent: func(n int) {
		var next <-chan time.Time
		switch {
		case n < 2 || tenant == longTenant && n < longWords:
			return
		case n < shortWords:
			next = time.After(pace)
		}
		select {
		case <-next:
		case <-c.finish:
		case <-req.Context.Done():
		}
	}}
}

// open returns once every stream has begun, with the number that will stay to
// the end. Two in five will hang up.
func (c *crowd) open(ctx context.Context) (staying int) {
	const atOnce = 100
	opening := make(chan struct{}, atOnce)
	var opened sync.WaitGroup
	for i := range *streamCount {
		q := newQuestion("reader")
		q.api, q.stream = chatAPIs[i%len(chatAPIs)], true
		if i%longEvery == i/longEvery {
			q.tenant = longTenant
		}
		stays := i%5 >= 2
		if stays {
			staying++
		}
		opening <- struct{}{}
		opened.Add(1)
		c.reading.Go(func() {
			if err := c.follow(ctx, q, stays, func() { <-opening; opened.Done() }); err != nil {
				c.failure.CompareAndSwap(nil, &err)
			}
		})
	}
	opened.Wait()
	return staying
}

func (c *crowd) follow(ctx context.Context, q question, stays bool, begun func()) error {
	resp, err := c.client.Do(rig.Post(c.url, q.api, q.tenant, bytes.NewReader(fake.Body(q.api, rig.Model, true, "", q.text()))).WithContext(ctx))
	begun()
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	var body bytes.Buffer
	if !stays {
		return readSlowly(&body, resp.Body, c.hangUp)
	}
	if err := readSlowly(&body, resp.Body, c.finish); err != nil {
		return err
	}
	if _, err := body.ReadFrom(resp.Body); err != nil {
		return err
	}
	text, err := fake.ReadText(q.api, body.Bytes())
	if err != nil {
		return err
	}
	if text != streamedAnswer(q.tenant, q.text()) {
		return errors.New("a stream held the wrong text")
	}
	c.complete.Add(1)
	return nil
}

// readSlowly takes less than an event at a time, so it falls ever further behind.
func readSlowly(dst io.Writer, src io.Reader, until <-chan struct{}) error {
	for {
		if _, err := io.CopyN(dst, src, 16); err != nil {
			return err
		}
		select {
		case <-until:
			return nil
		case <-time.After(pace):
		}
	}
}

// footprint is what a leak would make grow.
type footprint struct {
	goroutines     float64
	heap, resident rig.Megabytes
}

func footprintOf(t *testing.T, server *launch.Server) footprint {
	// The next collection is due at twice what the last one left alive.
	heap := rig.Metric(t, server, "go_memstats_next_gc_bytes") / 2 / megabyte
	return footprint{rig.Metric(t, server, "go_goroutines"), rig.Megabytes(heap), rig.UsageOf(t, server.Process).Resident}
}

func backToBaseline(t *testing.T, server *launch.Server, before footprint) {
	// A scrape and the embedder's workers may be under way. The stored answers
	// and the runtime's records of ended goroutines stay.
	limit := footprint{before.goroutines + 5, before.heap + 40, before.resident + 80}
	var after footprint
	timeUntil(45*time.Second, func() bool {
		collectGarbage(t, server)
		time.Sleep(time.Second)
		after = footprintOf(t, server)
		return after.goroutines <= limit.goroutines && after.heap <= limit.heap && after.resident <= limit.resident
	})
	rig.Table("What the streams left behind", "", "before", "after")
	rig.Row("goroutines", before.goroutines, rig.AtMost(t, after.goroutines, limit.goroutines))
	rig.Row("live heap", before.heap, rig.AtMost(t, after.heap, limit.heap))
	rig.Row("resident memory", before.resident, rig.AtMost(t, after.resident, limit.resident))
}

// collectGarbage has the server allocate until it has collected twice, which
// also empties its pools. Left idle, it would take four minutes to do so.
func collectGarbage(t *testing.T, server *launch.Server) {
	collections := func() float64 { return rig.Metric(t, server, "go_gc_duration_seconds_count") }
	notJSON := make([]byte, 4*megabyte)
	for first := collections(); collections() < first+2; {
		req := rig.Post(server.URL, fake.Chat, "reader", bytes.NewReader(notJSON))
		req.Close = true
		_, err := rig.Send(req)
		require.NoError(t, err)
	}
}
