package proxy

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/reprise-proxy/reprise/proxy/internal/failure"
)

const (
	// firstChunk is the most that a body is given before it has sent anything.
	// It does not count against MaxBuffered, so usual requests never meet that.
	firstChunk = 128 << 10
	// bytesPerValue is about what parsing allocates for a JSON value, and
	// maxValues where it gives up.
	bytesPerValue = 100
	maxValues     = 1 << 19
)

// content is a request's body, and its share of MaxBuffered.
type content struct {
	source idleReader
	bytes  []byte
	// buffer is the pooled memory behind bytes. It is nil until the body is read.
	buffer   *buffer
	reserved int64
	// loans counts the readers that the transport has and is not known to be
	// done with. It may read them even after the reply has come, so the bytes
	// cannot be reused while there is one.
	loans atomic.Int32
}

var (
	errNoRoom = &failure.Error{
		Status: http.StatusServiceUnavailable, Code: "overload", Message: "Reprise holds REPRISE_MAX_BUFFERED of request bodies already.", Retry: true,
	}
	errUnreadable = failure.New(http.StatusBadRequest, "unreadable_body", "The request body ended early or stood still.")
)

func tooLarge(limit int64) error {
	return failure.New(http.StatusRequestEntityTooLarge, "body_too_large", "The request body is larger than REPRISE_MAX_BODY, "+humanize.Bytes(uint64(limit))+".")
}

// readBody buffers the request. Its room grows with what the client has sent,
// and not with what it has announced.
func (p *Proxy) readBody(r *request, limit int64) error {
	c, length, room := &r.content, r.ContentLength, int64(0)
	if length > limit {
		return tooLarge(limit)
	}
	c.buffer = takeBuffer()
	c.bytes = c.buffer.bytes
	for done := false; !done && int64(len(c.bytes)) != length; {
		if int64(len(c.bytes)) == room {
			// One byte past the limit shows that a body is over it.
			if room = min(max(4*room, firstChunk), limit+1); length > 0 {
				room = min(room, length)
			}
			if !p.reserve(c, room) {
				return errNoRoom
			}
			if int64(cap(c.bytes)) < room {
				c.bytes = append(make([]byte, 0, room), c.bytes...)
			}
		}
		n, err := c.source.Read(c.bytes[len(c.bytes):room])
		c.bytes, done = c.bytes[:len(c.bytes)+n], errors.Is(err, io.EOF)
		if int64(len(c.bytes)) > limit {
			return tooLarge(limit)
		} else if err != nil && !done {
			return errUnreadable
		}
	}
	if !p.reserve(c, min(room+parsedSize(c.bytes), p.MaxBuffered+firstChunk)) {
		return errNoRoom
	}
	return nil
}

// reserve raises the request's share of MaxBuffered to cover size bytes.
func (p *Proxy) reserve(c *content, size int64) bool {
	more := size - firstChunk - c.reserved
	if more <= 0 {
		return true
	}
	if !p.buffered.TryAcquire(more) {
		return false
	}
	c.reserved += more
	return true
}

// parsedSize bounds what parsing adds, which for a body of tiny values is many
// times the body.
func parsedSize(body []byte) int64 {
	values := 0
	for _, mark := range []byte(",[{") {
		values += bytes.Count(body, []byte{mark})
	}
	return int64(min(values, maxValues)) * bytesPerValue
}

// lend returns a reader for the transport, of bytes that may be the body's own.
func (c *content) lend(body []byte) io.ReadCloser {
	c.loans.Add(1)
	return io.NopCloser(bytes.NewReader(body))
}

// whole returns what has been read, and then the rest.
func (c *content) whole(rest io.Reader) io.ReadCloser {
	return io.NopCloser(io.MultiReader(c.lend(c.bytes), rest))
}

// endingLoans returns a context under which a request that has been written
// in full ends its loan.
func (c *content) endingLoans(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(wrote httptrace.WroteRequestInfo) {
		if wrote.Err == nil {
			c.loans.Add(-1)
		}
	}})
}

func (p *Proxy) releaseBody(c *content) {
	if c.reserved > 0 {
		p.buffered.Release(c.reserved)
	}
	if c.buffer != nil && c.loans.Load() == 0 {
		c.buffer.bytes = c.bytes
		c.buffer.Close()
	}
}

// idleReader reads a request's body, and fails once nothing has come for idleTimeout.
type idleReader struct {
	w           http.ResponseWriter
	body        io.Reader
	idleTimeout time.Duration
}

func (r idleReader) Read(p []byte) (int, error) {
	// A writer without deadlines has no connection to wait for.
	conn := http.NewResponseController(r.w)
	_ = conn.SetReadDeadline(time.Now().Add(r.idleTimeout))
	n, err := r.body.Read(p)
	if err == nil || err == io.EOF {
		_ = conn.SetReadDeadline(time.Time{})
	}
	return n, err
}
