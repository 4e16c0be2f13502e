package main

import (
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	// maxLogBacklog is how many bytes of log may wait before lines are dropped.
	maxLogBacklog = 8 << 20
	// logPause follows each write, so that a busy server makes few of them.
	logPause = 5 * time.Millisecond
)

// logWriter writes in the background, so that a slow disk or a full pipe does
// not hold up requests. Lines that arrive meanwhile share the next one.
type logWriter struct {
	wake chan struct{}
	done chan struct{}

	mu      sync.Mutex
	backlog []byte
	dropped int
	closed  bool
}

func newLogWriter(out io.Writer) *logWriter {
	w := &logWriter{wake: make(chan struct{}, 1), done: make(chan struct{})}
	go w.drain(out)
	return w
}

func (w *logWriter) Write(line []byte) (int, error) {
	w.mu.Lock()
	if len(w.backlog) < maxLogBacklog {
		w.backlog = append(w.backlog, line...)
	} else {
		w.dropped++
	}
	w.mu.Unlock()
	w.signal()
	return len(line), nil
}

func (w *logWriter) signal() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *logWriter) drain(out io.Writer) {
	defer close(w.done)
	var batch []byte
	for closed := false; !closed; {
		<-w.wake
		w.mu.Lock()
		batch, w.backlog, closed = w.backlog, batch[:0], w.closed
		if w.dropped > 0 {
			batch = fmt.Appendf(batch, "reprise: dropped %d log lines that could not be written in time\n", w.dropped)
			w.dropped = 0
		}
		w.mu.Unlock()
		_, _ = out.Write(batch) // a log that cannot be written has nowhere to say so
		time.Sleep(logPause)
	}
}

// Close returns once every line has been written.
func (w *logWriter) Close() {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	w.signal()
	<-w.done
}
