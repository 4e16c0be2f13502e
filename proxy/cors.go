package proxy

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/internal/bounded"
)

const (
	// grantLasts is how long a hit may carry the CORS headers of an earlier reply.
	grantLasts = time.Hour

	allowOrigin    = "Access-Control-Allow-Origin"
	requestHeaders = "Access-Control-Request-Headers"
	ownHeaders     = "Cache-Status, Age, Reprise-Entry, Reprise-Similarity, Reprise-Request-Id, Reprise-Tokens, Reprise-Trimmed, Reprise-Restored"
)

// grants remember what the provider lets the pages of each origin read, so that
// a hit grants a browser the same, and no more.
type grants struct {
	byKey bounded.Table[cache.Key, grant]
}

type grant struct {
	header http.Header
	given  time.Time
}

func newGrants() grants {
	return grants{bounded.New[cache.Key, grant](10_000)}
}

func grantKey(r *request) cache.Key {
	return cache.Digest(r.caller.Tenant, r.upstream.origin, r.api, r.Header.Get("Origin"), r.Header.Get("Anthropic-Dangerous-Direct-Browser-Access"))
}

// find returns the CORS headers for a request. known is false if it has an
// Origin about which the provider has said nothing lately.
func (g grants) find(r *request, now time.Time) (header http.Header, known bool) {
	if r.Header["Origin"] == nil {
		return nil, true
	}
	found, ok := g.byKey.Get(grantKey(r))
	return found.header, ok && now.Sub(found.given) < grantLasts
}

// learn takes the headers of a reply with status 200, also if they grant nothing.
func (g grants) learn(r *request, provider http.Header, now time.Time) {
	if r.Header["Origin"] != nil && r.api != otherAPI {
		g.byKey.Set(grantKey(r), grant{corsOf(provider), now})
	}
}

func corsOf(provider http.Header) http.Header {
	header := http.Header{}
	for name, values := range provider {
		if strings.HasPrefix(name, "Access-Control-") || name == "Vary" {
			header[name] = slices.Clip(values)
		}
	}
	exposeOwnHeaders(header)
	return header
}

// exposeOwnHeaders lets a page that may read a reply read Reprise's headers too.
func exposeOwnHeaders(header http.Header) {
	if header[allowOrigin] != nil {
		header.Add("Access-Control-Expose-Headers", ownHeaders)
	}
}

// isPreflight finds a browser's question ahead of a request. It never has a key.
func isPreflight(r *http.Request) bool {
	return r.Method == http.MethodOptions && r.Header["Origin"] != nil && r.Header["Access-Control-Request-Method"] != nil
}

// splitRequestedHeaders parts the headers that a preflight asks about into
// Reprise's own, which the provider never sees, and the rest.
func splitRequestedHeaders(preflight http.Header) (own, others string) {
	var ours, theirs []string
	for name := range strings.FieldsSeq(strings.ReplaceAll(preflight.Get(requestHeaders), ",", " ")) {
		if strings.HasPrefix(strings.ToLower(name), "reprise-") {
			ours = append(ours, name)
		} else {
			theirs = append(theirs, name)
		}
	}
	return strings.Join(ours, ","), strings.Join(theirs, ",")
}
