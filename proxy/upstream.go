package proxy

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/prompt/prefix"
)

// Upstream is a provider.
type Upstream struct {
	// Key replaces a client key. It is empty if Reprise holds none.
	Key string
	// Planner is nil if prompts are forwarded as they came.
	Planner *prefix.Planner
	// AskUsage lets Reprise ask a stream for its usage.
	AskUsage bool

	base   *url.URL
	origin string
	// refusesUsage holds the tenants' models that answered 400 to being asked.
	refusesUsage pauses
}

// NewUpstream returns the provider at a base URL such as https://host/v1.
func NewUpstream(base *url.URL) *Upstream {
	return &Upstream{base: base, origin: base.Scheme + "://" + base.Host, refusesUsage: newPauses()}
}

// path maps /v1 to the base URL. Any other path, such as Azure's, is taken
// from just above the base URL's own /v1.
func (u *Upstream) path(escaped string) string {
	base := u.base.EscapedPath()
	if rest, ok := strings.CutPrefix(escaped, "/v1"); ok && (rest == "" || rest[0] == '/') {
		return base + rest
	}
	root := strings.TrimSuffix(base, "/v1")
	if strings.HasPrefix(escaped, root+"/") {
		return escaped
	}
	return root + escaped
}

func (u *Upstream) locate(in *url.URL) *url.URL {
	out := &url.URL{Scheme: u.base.Scheme, Host: u.base.Host, RawPath: u.path(in.EscapedPath()), RawQuery: in.RawQuery}
	out.Path, _ = url.PathUnescape(out.RawPath) // both halves came from EscapedPath
	return out
}

// NewTransport returns a transport with no limit on a whole response.
func NewTransport(headerTimeout time.Duration) *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.MaxIdleConns, t.MaxIdleConnsPerHost = 1024, 512
	t.ResponseHeaderTimeout = headerTimeout
	// Finds a dead HTTP/2 connection, which would otherwise hang every request on it.
	t.HTTP2 = &http.HTTP2Config{SendPingTimeout: 30 * time.Second}
	return t
}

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
func (x *exchange) forProvider(header http.Header) {
	for name := range header {
		if strings.HasPrefix(name, "Reprise-") || (x.caller.keyHeader != "" && isCredential(strings.ToLower(name))) {
			delete(header, name)
		}
	}
	if key := x.upstream.Key; key != "" && x.caller.keyHeader == "Authorization" {
		header.Set("Authorization", "Bearer "+key)
	} else if key != "" {
		header.Set(x.caller.keyHeader, key)
	}
}

// outbound returns a request to the provider in the caller's name. Without
// Accept-Encoding, the transport asks for gzip and decodes it.
func (x *exchange) outbound(ctx context.Context, method string, target *url.URL, body []byte) *http.Request {
	header := make(http.Header, len(x.r.Header))
	for name, values := range x.r.Header {
		if !isHopByHop(name, x.r.Header) && name != "Accept-Encoding" && name != "Content-Length" && name != "Expect" {
			header[name] = values
		}
	}
	x.forProvider(header)
	out := http.Request{Method: method, URL: target, Header: header, ContentLength: int64(len(body))}
	if len(body) > 0 {
		ctx, out.Body = x.body.endingLoans(ctx), x.body.lend(body)
		out.GetBody = func() (io.ReadCloser, error) { return x.body.lend(body), nil }
	}
	return out.WithContext(ctx)
}

var errIdle = errors.New("the provider's reply stood still for longer than REPRISE_IDLE_TIMEOUT")

// send posts body to the provider. Reading the reply fails once it stands still.
func (x *exchange) send(ctx context.Context, body []byte) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	resp, err := x.Transport.RoundTrip(x.outbound(ctx, http.MethodPost, x.upstream.locate(x.r.URL), body))
	if err != nil {
		cancel(nil)
		x.Metrics.Upstream(0)
		return nil, err
	}
	x.noteStatus(resp)
	resp.Body = &watchedBody{resp.Body, x.IdleTimeout, time.AfterFunc(x.IdleTimeout, func() { cancel(errIdle) }), cancel}
	return resp, nil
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

// failUpstream answers for a provider that gave no usable reply.
func (x *exchange) failUpstream(err error) {
	x.failure = err
	netErr, _ := errors.AsType[net.Error](err)
	switch {
	case x.r.Context().Err() != nil:
		x.Status, x.failure = statusClientGone, nil
	case errors.Is(err, errIdle) || (netErr != nil && netErr.Timeout()):
		x.replyError(http.StatusGatewayTimeout, "upstream_timeout", "The provider did not answer in time.")
	default:
		x.replyError(http.StatusBadGateway, "upstream_unreachable", "Reprise could not get a reply from the provider; its log says why.")
	}
}
