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

// body is a request's bytes, and its share of MaxBuffered.
type body struct {
	*buffer        // nil until the body is read
	room     int64 // how far bytes may grow
	reserved int64
	// loans counts the readers that the transport has and is not known to be
	// done with. It may read them even after the reply has come, so the bytes
	// cannot be reused while there is one.
	loans atomic.Int32
}

var (
	errTooLarge = errors.New("body too large")
	errNoRoom   = errors.New("too many bytes are buffered")
)

// readBody buffers the request. If it returns false, it has answered.
func (x *exchange) readBody() bool {
	err := x.fillBody()
	if err == nil && !x.reserve(min(x.body.room+parsedSize(x.body.bytes), x.MaxBuffered+firstChunk)) {
		err = errNoRoom
	}
	switch {
	case errors.Is(err, errTooLarge):
		x.w.Header().Set("Connection", "close") // so that the rest is not awaited
		x.reject(http.StatusRequestEntityTooLarge, "body_too_large",
			"The request body is larger than REPRISE_MAX_BODY, "+humanize.Bytes(uint64(x.MaxBody))+".")
	case errors.Is(err, errNoRoom):
		x.passUnread("overload", io.NopCloser(io.MultiReader(x.body.lend(x.body.bytes), x.r.Body)))
	case err != nil:
		x.reject(http.StatusBadRequest, "unreadable_body", "The request body ended early or stood still.")
	}
	return err == nil
}

func (x *exchange) fillBody() error {
	length := x.r.ContentLength
	if length > x.MaxBody {
		return errTooLarge
	}
	b := &x.body
	b.buffer = takeBuffer()
	source := x.patientBody()
	for int64(len(b.bytes)) != length {
		if int64(len(b.bytes)) == b.room {
			// One byte past the limit shows that a body is over it.
			size := min(max(4*b.room, firstChunk), x.MaxBody+1)
			if length > 0 {
				size = min(size, length)
			}
			if err := x.growBody(size); err != nil {
				return err
			}
		}
		n, err := source.Read(b.bytes[len(b.bytes):b.room])
		b.bytes = b.bytes[:len(b.bytes)+n]
		switch {
		case int64(len(b.bytes)) > x.MaxBody:
			return errTooLarge
		case err == io.EOF:
			return nil
		case err != nil:
			return err
		}
	}
	return nil
}

func (x *exchange) growBody(size int64) error {
	b := &x.body
	if !x.reserve(size) {
		return errNoRoom
	}
	if b.room = size; int64(cap(b.bytes)) < size {
		b.bytes = append(make([]byte, 0, size), b.bytes...)
	}
	return nil
}

// reserve raises the request's share of MaxBuffered to cover size bytes.
func (x *exchange) reserve(size int64) bool {
	more := size - firstChunk - x.body.reserved
	if more <= 0 {
		return true
	}
	if !x.buffered.TryAcquire(more) {
		return false
	}
	x.body.reserved += more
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
func (b *body) lend(content []byte) io.ReadCloser {
	b.loans.Add(1)
	return io.NopCloser(bytes.NewReader(content))
}

// endingLoans returns a context under which a request that has been written
// in full ends its loan.
func (b *body) endingLoans(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(wrote httptrace.WroteRequestInfo) {
		if wrote.Err == nil {
			b.loans.Add(-1)
		}
	}})
}

func (x *exchange) releaseBody() {
	b := &x.body
	if b.buffer == nil {
		return
	}
	if b.reserved > 0 {
		x.buffered.Release(b.reserved)
	}
	if b.loans.Load() == 0 {
		b.release()
	}
}

// patientBody reads the request for as long as it keeps moving.
func (x *exchange) patientBody() io.Reader { return (*requestReader)(x) }

type requestReader exchange

func (x *requestReader) Read(p []byte) (int, error) {
	// A writer without deadlines has no connection to wait for.
	conn := http.NewResponseController(x.w)
	_ = conn.SetReadDeadline(time.Now().Add(x.IdleTimeout))
	n, err := x.r.Body.Read(p)
	if err == nil || err == io.EOF {
		_ = conn.SetReadDeadline(time.Time{})
	}
	return n, err
}
