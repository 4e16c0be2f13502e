package proxy

import (
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/reprise-proxy/reprise/cache"
)

const (
	cacheStatus = "Cache-Status"
	entryHeader = "Reprise-Entry"
	cacheName   = "Reprise"

	collapsedStatus = cacheName + "; fwd=miss; collapsed"
)

// hitLabel is what the headers say of a stored answer.
type hitLabel struct {
	decision  cache.Decision
	requestID string
	now       time.Time
	stream    bool
	// named is false for a reply that is made of several entries.
	named bool
	// providerStatus is the failure that a stale answer stands in for.
	providerStatus int
}

func (h *hitLabel) addTo(header http.Header) {
	d, e := &h.decision, h.decision.Entry
	ttl := "; ttl=" + wholeSeconds(e.Expires.Sub(h.now))
	status := cacheName + "; hit" + ttl + "; detail=" + string(d.Outcome)
	switch d.Outcome {
	case cache.Collapsed:
		status = collapsedStatus
	case cache.Stale:
		status = cacheName + "; fwd=stale; fwd-status=" + strconv.Itoa(h.providerStatus) + ttl
	}
	if d.Match.Serve {
		header["Reprise-Similarity"] = []string{formatSimilarity(d.Match.Similarity)}
	}
	header[cacheStatus] = []string{status}
	header["Age"] = []string{wholeSeconds(max(h.now.Sub(e.Created), 0))}
	header["X-Request-Id"] = []string{h.requestID}
	if h.named {
		header[entryHeader] = []string{e.Key.String()}
	}
}

// forwardStatus is the Cache-Status of a reply that the provider gave.
func forwardStatus(d cache.Decision, stored bool) string {
	status := cacheName + "; fwd=miss"
	switch {
	case d.Outcome == cache.Pass:
		status = cacheName + "; fwd=bypass"
	case d.Reason == cache.NoCache || d.Reason == cache.TooOld || d.Reason == cache.Regenerate:
		status = cacheName + "; fwd=request"
	case d.Reason == cache.Partial:
		status = cacheName + "; fwd=partial"
	}
	if stored {
		status += "; stored"
	}
	if d.Reason != "" {
		status += "; detail=" + string(d.Reason)
	}
	return status
}

// markStored changes the Cache-Status that relayedHeader added.
func markStored(header http.Header, d cache.Decision) {
	header[cacheStatus][len(header[cacheStatus])-1] = forwardStatus(d, true)
}

func wholeSeconds(d time.Duration) string { return strconv.Itoa(int(math.Floor(d.Seconds()))) }

func formatSimilarity(cosine float64) string { return strconv.FormatFloat(cosine, 'f', 4, 64) }
