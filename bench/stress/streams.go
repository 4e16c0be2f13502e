package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/launch"
)

const (
	streamCount = 5000
	holdTime    = 5 * time.Second
	drainLimit  = 90 * time.Second
	// pace is the time between events, and between a slow reader's reads.
	pace = 2 * time.Second

	// A long answer fills the sockets' buffers, so that Reprise's writes block.
	longTenant = "long-reader"
	longEvery  = 500
	longWords  = 30_000
	shortWords = 40

	// The stored answers and the runtime's records of ended goroutines stay.
	heapAllowance     = 40 // megabytes
	residentAllowance = 80 // megabytes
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
	provider := fake.New()
	provider.StopRecording()
	provider.Respond(c.respond)
	upstream := httptest.NewServer(provider)
	t.Cleanup(upstream.Close)
	server := startEnglish(t, upstream.URL)
	c.url = server.URL

	// Questions are embedded only where something is stored.
	for range 20 {
		require.NoError(t, newQuestion("reader").ask(server.URL).err)
	}
	// Idle connections hold goroutines until they time out, which is no leak.
	closeIdle := func() { client.CloseIdleConnections(); upstream.CloseClientConnections() }
	closeIdle()
	collectGarbage(t, server)
	before := scrape(t, server)

	heading("%d open streams with slow readers and hang-ups, English model", streamCount)
	ctx, cancel := context.WithTimeout(t.Context(), 2*drainLimit)
	defer cancel()
	staying := c.open(ctx)
	time.Sleep(holdTime)
	held := scrape(t, server)
	atLeast(t, "open at once", held.value("reprise_requests_in_flight"), streamCount)
	note("goroutines then", held.value("go_goroutines"))

	close(c.hangUp)
	atMost(t, fmt.Sprintf("%d hang-ups noticed after", streamCount-staying), timeUntil(recoveryLimit, func() bool {
		return scrape(t, server).value("reprise_requests_in_flight") <= float64(staying)
	}), recoveryLimit)
	close(c.finish)
	c.reading.Wait()
	if err := c.failure.Load(); err != nil {
		t.Error("the first failure:", *err)
	}
	atLeast(t, "whole and right answers among the rest", int(c.complete.Load()), staying)
	atMost(t, "peak resident memory, MB", peakMegabytes(t, server), memoryLimit)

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
	tenant := strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer ")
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
	for i := range streamCount {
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
	resp, err := c.client.Do(post(ctx, c.url, q.api, q.tenant, bytes.NewReader(fake.Body(q.api, model, true, "", q.text()))))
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

func backToBaseline(t *testing.T, server *launch.Server, before samples) {
	const (
		goroutines = "go_goroutines"
		resident   = "process_resident_memory_bytes"
		// The next collection is due at twice what the last one left alive.
		twiceLiveHeap = "go_memstats_next_gc_bytes"
		// A scrape and the embedder's workers may be under way.
		goroutineAllowance = 5
	)
	heading("Afterwards, against the baseline")
	var after samples
	timeUntil(45*time.Second, func() bool {
		collectGarbage(t, server)
		time.Sleep(time.Second)
		after = scrape(t, server)
		return after.value(goroutines) <= before.value(goroutines)+goroutineAllowance &&
			after.megabytes(resident) <= before.megabytes(resident)+residentAllowance &&
			after.megabytes(twiceLiveHeap)/2 <= before.megabytes(twiceLiveHeap)/2+heapAllowance
	})
	compare := func(what string, was, is, allowance float64) {
		atMost(t, fmt.Sprintf("%s (%.0f before)", what, was), is, was+allowance)
	}
	compare("goroutines", before.value(goroutines), after.value(goroutines), goroutineAllowance)
	compare("live heap, MB", before.megabytes(twiceLiveHeap)/2, after.megabytes(twiceLiveHeap)/2, heapAllowance)
	compare("resident memory, MB", before.megabytes(resident), after.megabytes(resident), residentAllowance)
}

// collectGarbage has the server allocate until it has collected twice, which
// also empties its pools. Left idle, it would take four minutes to do so.
func collectGarbage(t *testing.T, server *launch.Server) {
	const collections = "go_gc_duration_seconds_count"
	notJSON := make([]byte, 4*megabyte)
	for first := scrape(t, server).value(collections); scrape(t, server).value(collections) < first+2; {
		req := post(t.Context(), server.URL, fake.Chat, "reader", bytes.NewReader(notJSON))
		req.Close = true
		_, _, err := fetch(client, req)
		require.NoError(t, err)
	}
}
