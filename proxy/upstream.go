package proxy

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/prompt/prefix"
)

// Upstream is a provider.
type Upstream struct {
	// Key returns what replaces a client key, or "" if Reprise holds none.
	Key func() string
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

var endsWithVersion = regexp.MustCompile(`/v\d[^/]*$`)

// path is keyPath, but keeps /v1 where the base URL cannot stand for it: after a
// bare origin, and for Messages, whose base URLs are written without a version.
func (u *Upstream) path(escaped string) string {
	base := u.base.EscapedPath()
	if base == "" || strings.HasPrefix(escaped, "/v1/messages") && !endsWithVersion.MatchString(base) {
		return base + escaped
	}
	return u.keyPath(escaped)
}

// keyPath maps /v1 to the base URL. Any other path, such as Azure's, is taken
// from just above the base URL's own /v1. Stored keys hold the result.
func (u *Upstream) keyPath(escaped string) string {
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
