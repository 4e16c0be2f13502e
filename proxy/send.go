package proxy

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/proxy/internal/failure"
	"github.com/reprise-proxy/reprise/tenant"
)

// isHopByHop reports whether a header concerns one connection alone.
func isHopByHop(name string, header http.Header) bool {
	switch name {
	case "Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authenticate", "Proxy-Authorization",
		"Te", "Trailer", "Transfer-Encoding", "Upgrade":
		return true
	}
	for _, line := range header["Connection"] {
		for listed := range strings.SplitSeq(line, ",") {
			if strings.EqualFold(strings.TrimSpace(listed), name) {
				return true
			}
		}
	}
	return false
}

// forProvider removes what is meant for Reprise, and swaps a client key for
// the provider's.
func (r *request) forProvider(header http.Header) {
	for name := range header {
		if strings.HasPrefix(name, "Reprise-") || (r.caller.KeyHeader != "" && tenant.MayBeCredential(name)) {
			delete(header, name)
		}
	}
	if r.caller.KeyHeader == "" {
		return
	}
	if key := r.upstream.Key(); key != "" && r.caller.KeyHeader == "Authorization" {
		header.Set("Authorization", "Bearer "+key)
	} else if key != "" {
		header.Set(r.caller.KeyHeader, key)
	}
}

// outbound returns a request to the provider in the caller's name. Without
// Accept-Encoding, the transport asks for gzip and decodes it.
func (r *request) outbound(ctx context.Context, method string, target *url.URL, body []byte) *http.Request {
	header := make(http.Header, len(r.Header))
	for name, values := range r.Header {
		if !isHopByHop(name, r.Header) && name != "Accept-Encoding" && name != "Content-Length" && name != "Expect" {
			header[name] = values
		}
	}
	r.forProvider(header)
	out := http.Request{Method: method, URL: target, Header: header, ContentLength: int64(len(body))}
	if len(body) > 0 {
		ctx, out.Body = r.content.endingLoans(ctx), r.content.lend(body)
		out.GetBody = func() (io.ReadCloser, error) { return r.content.lend(body), nil }
	}
	return out.WithContext(ctx)
}

var errIdle = errors.New("the provider's reply stood still for longer than REPRISE_IDLE_TIMEOUT")

// send posts body to the provider. Reading the reply fails once it stands still.
func (p *Proxy) send(ctx context.Context, r *request, body []byte) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	resp, err := p.Transport.RoundTrip(r.outbound(ctx, http.MethodPost, r.upstream.locate(r.URL), body))
	if err != nil {
		cancel(nil)
		p.noteUpstream(0)
		return nil, err
	}
	resp.Body = &watchedBody{resp.Body, p.IdleTimeout, time.AfterFunc(p.IdleTimeout, func() { cancel(errIdle) }), cancel}
	p.noteReply(r, resp)
	return resp, nil
}

// noteReply learns from the start of a reply what the provider makes of the
// caller's credential and origin.
func (p *Proxy) noteReply(r *request, resp *http.Response) {
	p.noteUpstream(resp.StatusCode)
	if resp.StatusCode == http.StatusOK {
		p.grants.learn(r, resp.Header, p.Now())
	} else if !isPreflight(r.Request) && refusesCredential(resp) {
		p.trust.Refuse(r.Context(), r.credential())
	}
}

func refusesCredential(resp *http.Response) bool {
	var body []byte
	if resp.StatusCode == http.StatusBadRequest {
		body = peekError(resp)
	}
	return tenant.IsRefusal(resp.StatusCode, body)
}

// peekError returns the start of a provider's error, and leaves it to be read.
func peekError(resp *http.Response) []byte {
	const enough = 8 << 10
	buffered := bufio.NewReaderSize(resp.Body, enough)
	head, _ := buffered.Peek(enough) // what could not be read names nothing
	resp.Body = struct {
		io.Reader
		io.Closer
	}{buffered, resp.Body}
	return head
}

// watchedBody times each read on its own, so that a slow client does not
// count against the provider.
type watchedBody struct {
	io.ReadCloser
	limit  time.Duration
	timer  *time.Timer
	cancel context.CancelCauseFunc
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.limit)
	defer b.timer.Stop()
	return b.ReadCloser.Read(p)
}

func (b *watchedBody) Close() error {
	b.timer.Stop()
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

// upstreamFailure is the error for a provider that gave no usable reply.
func upstreamFailure(cause error) error {
	e := &failure.Error{
		Status: http.StatusBadGateway, Code: "upstream_unreachable", Cause: cause, Unanswered: true,
		Message: "Reprise could not get a reply from the provider; its log says why.",
	}
	if netErr, ok := errors.AsType[net.Error](cause); errors.Is(cause, errIdle) || ok && netErr.Timeout() {
		e.Status, e.Code, e.Message = http.StatusGatewayTimeout, "upstream_timeout", "The provider did not answer in time."
	}
	return e
}
