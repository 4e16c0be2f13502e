package proxy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/semaphore"
)

const (
	// Past either backlog, calls are left out rather than waited for.
	recordingBacklog      = 1024
	recordingBacklogBytes = 64 << 20
)

var errRecordingFull = errors.New("the file has reached REPRISE_RECORD_MAX_SIZE; move it away and restart to record more")

// recordedCall is a line of a Recording, in the shape that replay reads. It has
// no header and no query, and so no key.
type recordedCall struct {
	Time     time.Time      `json:"time"`
	Path     string         `json:"path"`
	Tenant   string         `json:"tenant"`
	Request  jsontext.Value `json:"request"`
	Response jsontext.Value `json:"response"`
}

func (c recordedCall) size() int64 { return int64(len(c.Request) + len(c.Response)) }

// Recording appends requests and the provider's answers to a file of JSON Lines.
type Recording struct {
	file          *os.File
	lock          *flock.Flock
	size, maxSize int64
	trouble       atomic.Pointer[error]

	calls   chan recordedCall
	backlog *semaphore.Weighted
	stop    context.CancelFunc
	writer  sync.WaitGroup
}

// OpenRecording goes on with the file if there is one, and makes it private.
func OpenRecording(path string, maxSize int64) (*Recording, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	r := &Recording{lock: flock.New(path + ".lock"), file: file, maxSize: maxSize, calls: make(chan recordedCall, recordingBacklog), backlog: semaphore.NewWeighted(recordingBacklogBytes)}
	if err := r.resume(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close(), r.lock.Close())
	}
	ctx, stop := context.WithCancel(context.Background())
	r.stop = stop
	r.writer.Go(func() {
		for ctx.Err() == nil || len(r.calls) > 0 {
			select {
			case call := <-r.calls:
				r.write(call)
				r.backlog.Release(call.size())
			case <-ctx.Done():
			}
		}
	})
	return r, nil
}

// resume finds the end of the last whole line, and drops what a crash left after it.
func (r *Recording) resume() error {
	info, err := r.file.Stat()
	if err != nil {
		return err
	}
	const start = `{"time":"`
	chunk := make([]byte, 64<<10)
	if n, _ := r.file.ReadAt(chunk[:len(start)], 0); !info.Mode().IsRegular() || string(chunk[:n]) != start[:n] {
		return errors.New("this is not a recording; name a new file")
	}
	if locked, err := r.lock.TryLock(); !locked {
		return cmp.Or(err, errors.New("another process records to this file; give each replica its own"))
	}
	for r.size = info.Size(); r.size > 0; {
		from := max(0, r.size-int64(len(chunk)))
		n, err := r.file.ReadAt(chunk[:r.size-from], from)
		if err != nil {
			return err
		}
		if r.size = from + int64(bytes.LastIndexByte(chunk[:n], '\n')+1); r.size > from {
			break
		}
	}
	return errors.Join(r.file.Chmod(0o600), r.file.Truncate(r.size))
}

// add copies the call, and never waits.
func (r *Recording) add(call recordedCall) {
	if errors.Is(r.Health(), errRecordingFull) || !r.backlog.TryAcquire(call.size()) {
		return
	}
	call.Request, call.Response = call.Request.Clone(), call.Response.Clone()
	select {
	case r.calls <- call:
	default:
		r.backlog.Release(call.size())
	}
}

func (r *Recording) write(call recordedCall) {
	line, err := json.Marshal(call, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil || errors.Is(r.Health(), errRecordingFull) {
		return // a body that is not JSON could not be replayed either
	}
	if line = append(line, '\n'); r.size+int64(len(line)) > r.maxSize {
		err = errRecordingFull
	} else if _, err = r.file.WriteAt(line, r.size); err == nil {
		r.size += int64(len(line))
	} else {
		err = errors.Join(err, r.file.Truncate(r.size))
	}
	r.trouble.Store(&err)
}

// Health says why the last call was not written, or returns nil.
func (r *Recording) Health() error {
	if err := r.trouble.Load(); err != nil {
		return *err
	}
	return nil
}

// Close writes the backlog.
func (r *Recording) Close() error {
	r.stop()
	r.writer.Wait()
	return errors.Join(r.file.Close(), r.lock.Close())
}
