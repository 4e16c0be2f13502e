package proxy

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"strconv"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/proxy/internal/failure"
)

const (
	jsonType        = "application/json"
	streamType      = "text/event-stream"
	requestIDHeader = "Reprise-Request-Id"

	// statusClientGone is logged for a client that hung up before its reply.
	statusClientGone = 499
)

// reply is what a client has yet to be sent: all of a hit, or the last event of
// a stream that has been relayed.
type reply struct {
	status int
	// header is the provider's, with Reprise's own added. It is nil for a reply
	// whose headers are made as it is sent.
	header http.Header
	// hit describes a stored answer in the headers.
	hit  *hitLabel
	body []byte
	// rest, if set, returns the pieces that follow body, and then io.EOF.
	rest func() ([]byte, error)
	// source, if set, is to be closed once the reply has been sent.
	source io.Closer
	// err, if set, is sent instead.
	err error

	// answer is what the reply says, or else unread says why that is not known.
	// For a hit outside a session both are empty.
	answer *llm.Answer
	unread cache.Reason
	// failed marks a stream that the provider ended with an error event.
	failed bool
	// refusesKey marks a reply in which the provider refuses the credential.
	refusesKey bool
	// received says that the client had the whole answer before it hung up.
	received bool
}

func (out reply) close() {
	if out.source != nil {
		out.source.Close()
	}
}

// reaches reports whether the client has had a whole answer, or is about to.
func (out reply) reaches(r *request) bool {
	return out.err == nil && out.status == http.StatusOK && !out.failed && (out.received || !r.gone())
}

// client writes a reply, and remembers how that went.
type client struct {
	http.ResponseWriter
	ctx    context.Context
	format llm.Format
	// idleTimeout is how long a client may stop reading.
	idleTimeout time.Duration
	// cors goes with each reply that the provider did not give.
	cors http.Header

	// status is 0 until the reply has begun.
	status     int
	streaming  bool
	upstreamID string
	failure    *failure.Error
	// errorEvent says that the provider ended its stream with an error.
	errorEvent bool
	// broken says that the connection must be cut, since the reply is not whole.
	broken bool
	// queued holds events that came together, so that they leave together.
	queued []byte
}

// Unwrap lets http.ResponseController reach the connection.
func (w *client) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// start sends the status and the headers, unless that has been done. A length
// below zero is not known.
func (w *client) start(status int, header http.Header, length int) {
	if w.status != 0 {
		return
	}
	maps.Copy(w.Header(), header)
	if w.upstreamID = upstreamID(header); length >= 0 {
		w.Header()["Content-Length"] = []string{strconv.Itoa(length)}
	}
	w.status = status
	w.WriteHeader(status)
}

// whole sends a reply that Reprise has made itself.
func (w *client) whole(status int, stream bool, body []byte) {
	maps.Copy(w.Header(), w.cors)
	if w.Header()["Content-Type"] = []string{jsonType}; stream {
		w.Header()["Content-Type"][0] = streamType
	}
	w.start(status, nil, len(body)) // a stream with a length takes fewer writes
	w.write(body)
}

// send sends what is left of a reply.
func (w *client) send(out reply) {
	w.errorEvent = out.failed
	switch {
	case out.err != nil:
		maps.Copy(w.Header(), out.header)
		w.fail(out.err)
	case out.hit != nil:
		defer out.close()
		out.hit.addTo(w.Header())
		w.whole(http.StatusOK, out.hit.stream, out.body)
	case w.status != 0 && w.status != out.status:
		w.broken = true
	case out.rest == nil:
		w.start(out.status, out.header, len(out.body))
		w.write(out.body)
	default:
		w.start(out.status, out.header, -1)
		w.write(out.body)
		w.copyRest(out.rest)
	}
}

func (w *client) copyRest(next func() ([]byte, error)) {
	for {
		w.flush()
		piece, err := next()
		if w.write(piece); err != nil {
			if !errors.Is(err, io.EOF) {
				w.fail(upstreamFailure(err))
			}
			return
		}
	}
}

// fail sends an error in the shape of the client's API. A stream that has begun
// gets an error event and a cut connection, since SDKs take a quiet end for
// success.
func (w *client) fail(err error) {
	e := failure.From(err)
	if e.Unanswered && w.ctx.Err() != nil {
		w.broken, w.status = w.status != 0, statusClientGone
		return
	}
	w.failure = e
	if w.status != 0 {
		if w.broken = true; w.streaming {
			w.write(append([]byte("\n\n"), w.format.StreamError(e.Message)...))
			w.flush()
		}
		return
	}
	if e.Retry {
		w.Header().Set("Retry-After", "1")
	}
	if e.Status == http.StatusRequestEntityTooLarge {
		w.Header().Set("Connection", "close") // so that the rest of the body is not awaited
	}
	w.whole(e.Status, false, w.format.Error(e.Status, e.Code, e.Message))
}

// queue adds to what the next write or flush sends.
func (w *client) queue(b []byte) {
	if w.queued == nil {
		w.queued = copyBuffers{}.Get()[:0]
	}
	if len(w.queued)+len(b) > cap(w.queued) {
		w.write(b)
	} else {
		w.queued = append(w.queued, b...)
	}
}

// write gives up on a client that has stopped reading. A failure ends the
// request's context, which is how the other steps learn of it.
func (w *client) write(b []byte) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(w.idleTimeout))
	if w.queued != nil {
		_, _ = w.Write(w.queued)
		copyBuffers{}.Put(w.queued[:cap(w.queued)])
		w.queued = nil
	}
	_, _ = w.Write(b)
}

func (w *client) flush() {
	w.write(nil)
	_ = http.NewResponseController(w.ResponseWriter).Flush() // see write
}
