package proxy

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"maps"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/responses"
)

// maxBacklog is how much of a stream is kept for requests that have yet to come.
const maxBacklog = 4 << 20

// streamShape is what a streamed request asks of its stream, beyond its key.
type streamShape struct {
	wantsUsage bool
	// origin decides the CORS headers, and echoed is the request on an API whose
	// events repeat it. Requests that differ in either cannot share a stream.
	origin string
	echoed cache.Key
}

// streamOf returns nil for a request that is not streamed, or is no miss.
func streamOf(r *request, req *llm.Request, d cache.Decision) *streamShape {
	if !req.Stream || d.Outcome != cache.Miss {
		return nil
	}
	shape := &streamShape{wantsUsage: req.WantsUsage, origin: r.Header.Get("Origin")}
	if r.format == (responses.Format{}) {
		shape.echoed = sha256.Sum256(req.Body)
	}
	return shape
}

// liveStream is a provider's stream as far as it has come. It is a linked list,
// so that what every follower has read is freed once the start is let go.
type liveStream struct {
	header   http.Header
	hasUsage bool
	// asked is when the leader's request arrived.
	asked time.Time
	// first is nil once the stream is longer than maxBacklog.
	first atomic.Pointer[chunk]

	// The leader alone uses these.
	source io.Reader
	last   *chunk
	size   int
}

type chunk struct {
	// ready is closed once the other fields are set.
	ready chan struct{}
	data  []byte
	err   error
	next  *chunk
}

func newChunk() *chunk { return &chunk{ready: make(chan struct{})} }

// publish lets equal requests follow the stream, as it is read from the result.
func (s *sharedCall) publish(resp *http.Response, hasUsage bool, asked time.Time) io.Reader {
	if s.leads == nil {
		return resp.Body
	}
	live := &liveStream{header: resp.Header, hasUsage: hasUsage, asked: asked, source: resp.Body, last: newChunk()}
	live.first.Store(live.last)
	s.leads.live = live
	close(s.leads.streaming)
	return live
}

func (l *liveStream) Read(p []byte) (int, error) {
	n, err := l.source.Read(p)
	l.add(p[:n], err)
	return n, err
}

func (l *liveStream) add(data []byte, err error) {
	c := l.last
	if c == nil {
		return
	}
	if c.data, c.err = bytes.Clone(data), err; err == nil {
		c.next = newChunk()
	}
	l.last = c.next
	close(c.ready)
	if l.size += len(data); l.size > maxBacklog {
		l.first.Store(nil)
	}
}

// endStream ends the followers' stream, if the leader has not read its end.
func (c *call) endStream() {
	if c.live != nil {
		c.live.add(nil, io.ErrUnexpectedEOF)
	}
}

// open returns nil if the stream's start is gone, or it lacks usage that is wanted.
func (l *liveStream) open(ctx context.Context, wantsUsage bool) *liveReader {
	first := l.first.Load()
	if first == nil || (wantsUsage && !l.hasUsage) {
		return nil
	}
	return &liveReader{ctx: ctx, header: l.header, hasUsage: l.hasUsage, asked: l.asked, at: first}
}

// liveReader is one follower's place in a liveStream.
type liveReader struct {
	ctx      context.Context
	header   http.Header
	hasUsage bool
	asked    time.Time
	at       *chunk
	offset   int
}

func (r *liveReader) Read(p []byte) (int, error) {
	select {
	case <-r.at.ready:
	case <-r.ctx.Done():
		return 0, r.ctx.Err()
	}
	n := copy(p, r.at.data[r.offset:])
	switch r.offset += n; {
	case r.offset < len(r.at.data):
	case r.at.err != nil:
		return n, r.at.err
	default:
		r.at, r.offset = r.at.next, 0
	}
	return n, nil
}

// follow relays the stream of an equal request, under an id of its own. A response
// that the client may fetch or continue keeps the provider's id, if another cannot be kept.
func (p *Proxy) follow(w *client, r *request, conv *conversation, q *cache.Query, live *liveReader) (reply, cache.Decision) {
	header := http.Header{"Content-Type": {streamType}, cacheStatus: {collapsedStatus}, "X-Request-Id": {r.id}, entryHeader: {q.Key.String()}}
	maps.Copy(header, corsOf(live.header))
	opts := streamOptions{hideUsage: live.hasUsage && !conv.request.WantsUsage, assemble: true}
	var own *ownResponse
	if !conv.request.Retained {
		opts.edit = llm.WithFreshID()
	} else if p.SessionHealth() == nil && p.Sessions.Responses.HasRoom(r.Context(), r.caller.Tenant, conv.request) {
		own = &ownResponse{id: responses.NewID(p.Now())}
		opts.edit = own.rename
	}
	out, d := p.relayStream(w, header, live, opts), cache.Decision{Outcome: cache.Collapsed}
	if out.answer != nil {
		// The leader has the same credential, but may finish after this client's next request.
		p.trust.Accept(r.Context(), r.credential(), live.asked)
		d.Worth = out.answer.Usage
		if own != nil {
			out = p.keepFollowed(r, conv, q, own, out)
		}
	}
	return out, d
}
