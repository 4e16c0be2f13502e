package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"
)

// A provider counts as hung once calls have waited this long without a reply to
// any of them. Between the two limits it gets twice its slowest recent reply.
const (
	minSilence = 10 * time.Second
	maxSilence = 45 * time.Second
)

// providerWatch is the transport to the providers. It learns their health from
// the clients' own calls, and makes none itself.
type providerWatch struct {
	next http.RoundTripper
	now  func() time.Time

	mu     sync.Mutex
	byHost map[string]*providerState
}

type providerState struct {
	// failures counts the calls in a row that failed, the last with cause.
	failures int
	cause    string
	failedAt time.Time

	// silence is how long calls have been waiting since the last reply, as of
	// counted. It outlasts calls that their clients give up.
	waiting int
	silence time.Duration
	counted time.Time
	slowest time.Duration
}

// update brings the host's state up to the present, and then changes it.
func (w *providerWatch) update(host string, change func(*providerState)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byHost[host] == nil {
		w.byHost[host] = new(providerState)
	}
	s, now := w.byHost[host], w.now()
	if s.waiting > 0 {
		s.silence += now.Sub(s.counted)
	}
	s.counted = now
	change(s)
}

// ProviderHealth returns the providers' trouble, or nil. It holds no text that a
// client or a provider sent.
func (p *Proxy) ProviderHealth() error {
	var troubles []string
	for _, host := range slices.Compact([]string{p.Upstream.base.Host, p.Anthropic.base.Host}) {
		p.watch.update(host, func(s *providerState) {
			if s.silence >= min(max(2*s.slowest, minSilence), maxSilence) {
				troubles = append(troubles, fmt.Sprintf("%s has not replied to any call for %s", host, s.silence.Round(time.Second)))
			}
			if s.failures > 0 {
				troubles = append(troubles, fmt.Sprintf("%s %s (%s in a row, the last at %s)",
					host, s.cause, english.Plural(s.failures, "call", ""), s.failedAt.UTC().Format(time.RFC3339)))
			}
		})
	}
	if troubles == nil {
		return nil
	}
	return errors.New(strings.Join(troubles, "; "))
}

func (w *providerWatch) RoundTrip(req *http.Request) (*http.Response, error) {
	call := &watchedCall{watch: w, ctx: req.Context(), host: req.URL.Host, started: w.now(), waiting: true}
	w.update(call.host, func(s *providerState) { s.waiting++ })
	resp, err := w.next.RoundTrip(req)
	switch {
	case err != nil:
		call.broke("gave no reply", err)
	case resp.StatusCode >= http.StatusInternalServerError:
		call.failed(strings.TrimSpace(fmt.Sprint("answered ", resp.StatusCode, " ", http.StatusText(resp.StatusCode))))
	case resp.StatusCode == http.StatusOK:
		// Headers alone are no reply: a provider may hang after them.
		call.ReadCloser, resp.Body = resp.Body, call
	default:
		call.replied()
	}
	return resp, err
}

// watchedCall is a call to a provider, and the body of its reply.
type watchedCall struct {
	io.ReadCloser
	watch   *providerWatch
	ctx     context.Context
	host    string
	started time.Time
	waiting bool // guarded by the watch's lock
	begun   bool // used by Read alone
}

func (c *watchedCall) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	if ended := errors.Is(err, io.EOF); err != nil && !ended {
		c.broke("broke off a reply", err)
	} else if !c.begun && (n > 0 || ended) {
		c.begun = true
		c.replied()
	}
	return n, err
}

func (c *watchedCall) Close() error {
	c.end(func(*providerState) {})
	return c.ReadCloser.Close()
}

// end stops the call's wait, if that has not happened yet, and changes the state.
func (c *watchedCall) end(change func(*providerState)) {
	c.watch.update(c.host, func(s *providerState) {
		if c.waiting {
			c.waiting = false
			s.waiting--
		}
		change(s)
	})
}

func (c *watchedCall) replied() {
	c.end(func(s *providerState) {
		s.failures, s.silence = 0, 0
		s.slowest = max(s.counted.Sub(c.started), s.slowest-s.slowest/16)
	})
}

func (c *watchedCall) failed(cause string) {
	c.end(func(s *providerState) { s.failures, s.cause, s.failedAt, s.silence = s.failures+1, cause, s.counted, 0 })
}

// broke does not blame the provider for a client that has left.
func (c *watchedCall) broke(what string, err error) {
	switch cause := context.Cause(c.ctx); {
	case cause == nil:
		c.failed(what + ": " + plainCause(err))
	case errors.Is(cause, errIdle):
		c.failed(what + ": " + errIdle.Error())
	default:
		c.end(func(*providerState) {})
	}
}

// plainCause quotes only the errors of the network itself. Others may quote a
// reply or a header.
func plainCause(err error) string {
	if e, ok := errors.AsType[*net.OpError](err); ok {
		return e.Error()
	}
	if e, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return e.Error()
	}
	if e, ok := errors.AsType[net.Error](err); ok && e.Timeout() {
		return "it ran out of time"
	}
	return "the connection was closed, or did not speak HTTP"
}
