package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
	"github.com/reprise-proxy/reprise/internal/fake"
)

// slot marks where a template's question goes.
const slot = "@question@"

// template is a request that lacks only its question, which must need no
// escaping in JSON.
type template struct {
	api           string
	head          string // up to the value of Content-Length
	before, after []byte
}

// newTemplate takes a body that holds slot, and header lines.
func newTemplate(api string, body []byte, headers ...string) template {
	if api == fake.Anthropic {
		headers = append(headers, "X-Api-Key: speed", "Anthropic-Version: 2023-06-01")
	} else {
		headers = append(headers, "Authorization: Bearer speed")
	}
	before, after, _ := bytes.Cut(body, []byte(slot))
	head := fmt.Sprintf("POST %s HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n%s\r\nContent-Length: ",
		fake.Path(api), strings.Join(headers, "\r\n"))
	return template{api, head, before, after}
}

// conn is a client connection with none of http.Transport's machinery.
type conn struct {
	net.Conn
	in   *bufio.Reader
	head []byte
	body bytes.Buffer
}

func dial(url string) (*conn, error) {
	c, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	if err != nil {
		return nil, err
	}
	return &conn{Conn: c, in: bufio.NewReaderSize(c, 32<<10)}, nil
}

// reply is good until its connection's next request.
type reply struct {
	status     string // Cache-Status
	body       []byte
	sent       time.Time
	firstToken time.Duration
	took       time.Duration
}

func (c *conn) ask(t template, question string) (reply, error) {
	c.head = fmt.Appendf(c.head[:0], "%s%d\r\n\r\n", t.head, len(t.before)+len(question)+len(t.after))
	request := net.Buffers{c.head, t.before, []byte(question), t.after}
	r := reply{sent: time.Now()}
	if err := c.SetDeadline(r.sent.Add(time.Minute)); err != nil {
		return r, err
	}
	if _, err := request.WriteTo(c.Conn); err != nil {
		return r, err
	}
	resp, err := http.ReadResponse(c.in, nil)
	if err != nil {
		return r, err
	}
	defer resp.Body.Close()
	c.body.Reset()
	for err == nil {
		c.body.Grow(16 << 10)
		buffer := c.body.AvailableBuffer()
		var n int
		n, err = resp.Body.Read(buffer[:cap(buffer)])
		c.body.Write(buffer[:n])
		if r.firstToken == 0 && bytes.Contains(c.body.Bytes(), []byte(firstToken)) {
			r.firstToken = time.Since(r.sent)
		}
	}
	r.status, r.body, r.took = resp.Header.Get("Cache-Status"), c.body.Bytes(), time.Since(r.sent)
	switch {
	case !errors.Is(err, io.EOF):
		return r, err
	case resp.StatusCode != http.StatusOK:
		return r, fmt.Errorf("%s: %.300s", resp.Status, r.body)
	}
	return r, nil
}

// What Cache-Status holds for each outcome.
const (
	exactHit   = "detail=exact"
	missed     = "fwd=miss"
	passed     = "fwd=bypass"
	anyOutcome = ""
)

// questions gives out the next question, or "" once there is none. It is
// called concurrently.
type questions func() string

func numbered(question func(n int) string) questions {
	var count atomic.Int64
	return func() string { return question(int(count.Add(1) - 1)) }
}

func eachOnce(list []string) questions {
	return numbered(func(n int) string {
		if n >= len(list) {
			return ""
		}
		return list[n]
	})
}

// contender is a server and the load to put on it. A reply with another
// outcome voids the run.
type contender struct {
	url      string
	template template
	next     questions
	outcome  string
}

// sample is what a contender did.
type sample struct {
	rates                                []float64 // of each round
	latencies, firstTokens, semanticHits []time.Duration
	unembedded                           int
}

func (s *sample) add(r reply) {
	s.latencies, s.firstTokens = append(s.latencies, r.took), append(s.firstTokens, r.firstToken)
	// GPTCache sends no Cache-Status, and opens the body of a hit with its name.
	if strings.Contains(r.status, "detail=semantic") || bytes.HasPrefix(r.body, []byte(`{"gptcache":true`)) {
		s.semanticHits = append(s.semanticHits, r.took)
	}
	if strings.Contains(r.status, "detail=embedder_") {
		s.unembedded++
	}
}

func (s *sample) rate() float64 { return rig.Median(s.rates) }

// over returns the median of the rounds' ratios to another sample's. Turns of
// one round are close in time, so a drift in the machine's speed cancels out.
func (s *sample) over(other sample) rig.Times {
	ratios := make([]rig.Times, len(s.rates))
	for round, rate := range s.rates {
		ratios[round] = rig.Times(rate / other.rates[round])
	}
	return rig.Median(ratios)
}

// drive keeps some connections busy for a time, or until the questions run
// out, and adds what it saw to s.
func (c contender) drive(t *testing.T, conns int, length time.Duration, s *sample) {
	var group errgroup.Group
	var mu sync.Mutex
	start, before := time.Now(), len(s.latencies)
	for range conns {
		group.Go(func() error {
			return c.loop(start.Add(length), func(r reply) {
				mu.Lock()
				defer mu.Unlock()
				s.add(r)
			})
		})
	}
	require.NoError(t, group.Wait())
	s.rates = append(s.rates, float64(len(s.latencies)-before)/time.Since(start).Seconds())
}

func (c contender) loop(end time.Time, note func(reply)) error {
	conn, err := dial(c.url)
	if err != nil {
		return err
	}
	defer conn.Close()
	for first := true; first || time.Now().Before(end); first = false {
		question := c.next()
		if question == "" {
			break
		}
		r, err := conn.ask(c.template, question)
		if err == nil && first { // parsing every reply would slow the load
			_, err = fake.ReadText(c.template.api, r.body)
		}
		if err != nil {
			return err
		}
		if !strings.Contains(r.status, c.outcome) {
			return fmt.Errorf("wanted %q, got Cache-Status %q", c.outcome, r.status)
		}
		note(r)
	}
	return nil
}

// exhaust asks all of a contender's questions.
func (c contender) exhaust(t *testing.T, conns int) { c.drive(t, conns, 24*time.Hour, &sample{}) }

// race gives the contenders turns, each round starting with a different one.
func race(t *testing.T, conns int, contenders ...contender) []sample {
	samples := make([]sample, len(contenders))
	for round := range rounds {
		for n := range contenders {
			i := (round + n) % len(contenders)
			contenders[i].drive(t, conns, *turn, &samples[i])
		}
	}
	return samples
}
