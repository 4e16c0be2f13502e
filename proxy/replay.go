package proxy

import (
	"errors"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/metrics"
	"github.com/reprise-proxy/reprise/session"
)

const (
	cacheStatus = "Cache-Status"
	entryHeader = "Reprise-Entry"
	cacheName   = "Reprise"
)

// replay serves an entry in the shape that this request asks for. It returns
// false, having written nothing, if the entry cannot be read or its id kept.
func (x *exchange) replay(entry *cache.Entry, as metrics.Outcome) bool {
	now := x.Now()
	renewed, failure := x.renew(entry, now)
	if failure != "" {
		x.Reason = failure
		return false
	}
	body, contentType := renewed, jsonType
	if x.req.Stream {
		buffer := takeBuffer()
		defer buffer.release()
		var err error
		if buffer.bytes, err = x.format.AppendStream(buffer.bytes, renewed, x.req.WantsUsage); err != nil {
			x.Reason = reasonUnreadable
			return false
		}
		body, contentType = buffer.bytes, streamType
	}
	if x.turn != nil {
		answer, _ := x.format.ParseAnswer(renewed) // commit reports a nil one
		if !x.commit(answer) {
			return true
		}
	}

	x.Outcome, x.Entry = as, entry
	if as != metrics.Semantic {
		x.Reason = ""
	}
	if as != metrics.Stale {
		x.Metrics.Ledger.Hit(x.Model, metrics.Cause(as), entry.Usage)
	}
	x.setHitHeaders(entry, now)
	x.w.Header()[entryHeader] = []string{entry.Key.String()}
	x.reply(http.StatusOK, contentType, body)
	return true
}

// renew returns an entry's answer as a reply to this request, or the reason why
// not. A hit that the client may fetch or continue by its id must be kept, or
// become a miss, which the provider keeps.
func (x *exchange) renew(entry *cache.Entry, now time.Time) (body []byte, failure string) {
	if !x.req.Retained {
		body, err := x.format.Renew(entry.Body, x.req, now)
		if err != nil {
			return nil, reasonUnreadable
		}
		return body, ""
	}
	if x.Reason == reasonSessionsDown || x.SessionHealth() != nil {
		return nil, reasonSessionsDown // without waiting to find that out again
	}
	body, err := x.Sessions.KeepHit(x.r.Context(), x.owner(), x.req, entry.Body)
	switch {
	case errors.Is(err, session.ErrUnreadableHit):
		return nil, reasonUnreadable
	case err != nil:
		x.failure = err
		x.Metrics.DependencyFailed(metrics.SessionStore)
		return nil, reasonSessionsDown
	}
	return body, ""
}

func (x *exchange) setHitHeaders(entry *cache.Entry, now time.Time) {
	header := x.w.Header()
	ttl := "; ttl=" + wholeSeconds(entry.Expires.Sub(now))
	status := cacheName + "; hit" + ttl + "; detail=" + string(x.Outcome)
	switch x.Outcome {
	case metrics.Collapsed:
		status = cacheName + "; fwd=miss; collapsed"
	case metrics.Stale:
		status = cacheName + "; fwd=stale; fwd-status=" + strconv.Itoa(x.Status) + ttl
	case metrics.Semantic:
		header["Reprise-Similarity"] = []string{formatSimilarity(x.Match.Similarity)}
	}
	header[cacheStatus] = []string{status}
	header["Age"] = []string{wholeSeconds(max(now.Sub(entry.Created), 0))}
	header["X-Request-Id"] = []string{x.ID}
}

// forwardStatus is the Cache-Status of a reply that the provider gave.
func (x *exchange) forwardStatus() string {
	status := cacheName + "; fwd=miss"
	switch {
	case x.Outcome == metrics.Pass:
		status = cacheName + "; fwd=bypass"
	case x.Reason == reasonNoCache || x.Reason == reasonTooOld:
		status = cacheName + "; fwd=request"
	case x.Reason == reasonPartial:
		status = cacheName + "; fwd=partial"
	}
	if x.Entry != nil {
		status += "; stored"
	}
	if x.Reason != "" {
		status += "; detail=" + x.Reason
	}
	return status
}

func wholeSeconds(d time.Duration) string { return strconv.Itoa(int(math.Floor(d.Seconds()))) }

func formatSimilarity(cosine float64) string { return strconv.FormatFloat(cosine, 'f', 4, 64) }
