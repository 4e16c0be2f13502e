package llm

import (
	"bytes"
	"errors"
	"io"
)

const (
	// startBuffer is small because thousands of streams are open at once.
	startBuffer = 1 << 10
	// burstBuffer is what a stream gets once its events come faster than that holds.
	burstBuffer = 16 << 10
	// keptBuffer is the most that a stream holds on to after a large event.
	keptBuffer = 64 << 10
)

// EventReader splits a stream of server-sent events without losing a byte.
type EventReader struct {
	source   io.Reader
	maxEvent int
	err      error // from source, held back until buf is handed over

	buf     []byte
	start   int // where the next event begins
	scanned int // how far its end has been looked for
	end     int // its end once found, otherwise 0

	midLine   bool // the current line is not empty
	hasField  bool // the event has a line that is no comment
	bareCR    bool // the last line ended with CR alone
	oversized bool // pieces of the event have been handed over
	joined    []byte
}

// NewEventReader reads events from r. One that is longer than maxEvent bytes
// comes in pieces marked Partial.
func NewEventReader(r io.Reader, maxEvent int) *EventReader {
	return &EventReader{source: r, maxEvent: max(maxEvent, 1), buf: make([]byte, 0, startBuffer)}
}

// Next returns the next event, whose slices are valid until Next is called
// again. After the last one it returns io.EOF, or the error that ended the
// stream; an event that such an error cut short comes first, marked Partial.
func (r *EventReader) Next() (Event, error) {
	for !r.Buffered() {
		switch {
		case r.err != nil && r.start == len(r.buf):
			return Event{}, r.err
		case r.err != nil:
			return r.take(len(r.buf), r.oversized || !errors.Is(r.err, io.EOF)), nil
		case r.scanned-r.start > r.maxEvent:
			r.oversized = true
			return r.take(r.scanned, true), nil
		}
		r.fill()
	}
	event := r.take(r.end, r.oversized)
	r.end, r.hasField, r.oversized = 0, false, false
	return event, nil
}

// Buffered reports whether Next can return a whole event without reading.
func (r *EventReader) Buffered() bool {
	for r.end == 0 && r.scanLine() {
	}
	// A keep-alive need not be followed by a blank line, and must not wait.
	if r.end == 0 && r.scanned == len(r.buf) && r.scanned > r.start && !r.midLine && !r.hasField {
		r.end = r.scanned
	}
	return r.end > 0
}

// Drained reports whether the stream has ended cleanly, and has no event left.
func (r *EventReader) Drained() bool { return errors.Is(r.err, io.EOF) && r.start == len(r.buf) }

// scanLine moves past one line, and reports whether that line was whole.
func (r *EventReader) scanLine() bool {
	line, ending := cutLine(r.buf[r.scanned:])
	if len(line) > 0 {
		r.hasField = r.hasField || !r.midLine && line[0] != ':'
		r.midLine = true
		r.scanned += len(line)
	}
	bareCR := string(ending) == "\r"
	// A CR at the end of the buffer may be half of a CRLF. Only where the
	// stream is known to use CR alone would waiting hold an event back.
	undecided := bareCR && r.scanned+1 == len(r.buf) && (r.midLine || !r.bareCR)
	if len(ending) == 0 || undecided {
		return false
	}
	r.scanned += len(ending)
	if !r.midLine {
		r.end = r.scanned
	}
	r.midLine, r.bareCR = false, bareCR
	return true
}

// cutLine returns the first line of text and its ending, if it has one.
func cutLine(text []byte) (line, ending []byte) {
	// IndexByte is many times as fast as IndexAny, and most lines are short and end in LF.
	i := bytes.IndexByte(text[:min(len(text), startBuffer)], '\n')
	if i < 0 || bytes.IndexByte(text[:i], '\r') >= 0 {
		i = bytes.IndexAny(text, "\r\n")
	}
	if i < 0 {
		return text, nil
	}
	if bytes.HasPrefix(text[i:], []byte("\r\n")) {
		return text[:i], text[i : i+2]
	}
	return text[:i], text[i : i+1]
}

func (r *EventReader) fill() {
	pending := r.buf[r.start:]
	switch {
	case len(r.buf) == cap(r.buf) && cap(r.buf) < burstBuffer:
		r.buf = append(make([]byte, 0, burstBuffer), pending...)
	case len(pending) == cap(r.buf):
		r.buf = append(make([]byte, 0, 2*cap(r.buf)), pending...)
	case cap(r.buf) > keptBuffer && len(pending) < startBuffer:
		r.buf, r.joined = append(make([]byte, 0, startBuffer), pending...), nil
	case r.start > 0:
		r.buf = append(r.buf[:0], pending...)
	}
	r.scanned -= r.start
	r.start = 0
	n, err := r.source.Read(r.buf[len(r.buf):cap(r.buf)])
	r.buf, r.err = r.buf[:len(r.buf)+n], err
}

func (r *EventReader) take(end int, partial bool) Event {
	raw := r.buf[r.start:end:end]
	r.start, r.scanned = end, end
	if partial || len(raw) > r.maxEvent {
		return Event{Raw: raw, Partial: true}
	}
	event, dataLines := Event{Raw: raw}, 0
	for rest := bytes.TrimPrefix(raw, []byte("\uFEFF")); len(rest) > 0; {
		line, ending := cutLine(rest)
		rest = rest[len(line)+len(ending):]
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "event":
			event.Name = string(value)
		case "data":
			if dataLines++; dataLines == 1 {
				event.Data = value
				continue
			}
			if dataLines == 2 {
				r.joined = append(r.joined[:0], event.Data...)
			}
			r.joined = append(append(r.joined, '\n'), value...)
			event.Data = r.joined
		}
	}
	return event
}
