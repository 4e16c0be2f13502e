package proxy

import (
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/proxy/internal/failure"
)

const (
	// streamOverhead is how many times larger than its answer a stream may be.
	streamOverhead = 16
	// headerDelay is how long a stream's headers wait for its first event.
	headerDelay = 20 * time.Millisecond
)

type streamOptions struct {
	// hideUsage drops the event that only reports usage.
	hideUsage bool
	// assemble says that the answer is needed, and not only its usage.
	assemble bool
	// edit, if set, changes each event first.
	edit func(llm.Event) llm.Event
}

// relayStream passes each event on as it arrives, and returns the last one as a
// reply. It reads on after the client has gone, while collapsed requests wait.
func (p *Proxy) relayStream(w *client, header http.Header, source io.Reader, opts streamOptions) reply {
	w.start(http.StatusOK, header, -1)
	w.streaming = true
	events := llm.NewEventReader(source, int(p.MaxAnswer))
	stream := assembly{format: w.format, assembler: w.format.NewAssembler(), room: streamOverhead * p.MaxAnswer, usageOnly: !opts.assemble}
	out := reply{status: http.StatusOK, header: header, received: true}

	event, err := firstEvent(w, events)
	for ; err == nil; event, err = events.Next() {
		if opts.edit != nil {
			event = opts.edit(event)
		}
		kind := stream.add(event)
		switch kind {
		case llm.Final, llm.Failure:
			if opts.assemble {
				w.flush() // the text need not wait for a store
			}
			return stream.end(out, event, kind, events)
		case llm.Content:
			out.received = out.received && w.ctx.Err() == nil
		}
		if kind != llm.UsageOnly || !opts.hideUsage {
			w.queue(event.Raw)
		}
		if !events.Buffered() {
			w.flush()
		}
	}
	return stream.endEarly(out, err, w.ctx.Err() != nil)
}

// firstEvent lets the headers leave with the first event, unless that is slow.
func firstEvent(w *client, events *llm.EventReader) (llm.Event, error) {
	flushed := make(chan struct{})
	timer := time.AfterFunc(headerDelay, func() { w.flush(); close(flushed) })
	event, err := events.Next()
	if !timer.Stop() {
		<-flushed
	}
	return event, err
}

// assembly builds an answer from a stream, within a bound on memory.
type assembly struct {
	format    llm.Format
	assembler llm.Assembler
	room      int64
	// overflowed means that part of the stream was dropped from the answer.
	overflowed bool
	// usageOnly means that nobody needs the answer's text.
	usageOnly bool
}

func (a *assembly) add(event llm.Event) llm.EventKind {
	if a.usageOnly && a.assembler.Skippable(event) {
		return llm.Content
	}
	if a.room -= int64(len(event.Raw)); a.room < 0 || event.Partial {
		// A new assembler still tells the last events from the rest.
		a.assembler, a.overflowed = a.format.NewAssembler(), true
	}
	if event.Partial {
		return llm.Content
	}
	return a.assembler.Add(event)
}

// end completes the reply with the stream's last event.
func (a *assembly) end(out reply, last llm.Event, kind llm.EventKind, events *llm.EventReader) reply {
	out.body, out.failed = last.Raw, kind == llm.Failure
	if !events.Drained() {
		out.rest = func() ([]byte, error) {
			if event, err := events.Next(); err == nil {
				return event.Raw, nil
			}
			return nil, io.EOF // the answer is whole, whatever becomes of the connection
		}
	}
	switch answer, err := a.assembler.Answer(); {
	case a.overflowed && !out.failed:
		out.unread = cache.TooLarge
	case err != nil || out.failed:
		out.unread = cache.Incomplete
	default:
		out.answer = answer
	}
	return out
}

// endEarly judges a stream that stopped without its last event. One that closed
// cleanly, and that Reprise cannot follow, is the client's to judge.
func (a *assembly) endEarly(out reply, cause error, hungUp bool) reply {
	answer, err := a.assembler.Answer()
	closed := errors.Is(cause, io.EOF)
	switch out.unread = cache.Incomplete; {
	case answer != nil && !a.overflowed && (closed || hungUp):
		out.answer = answer
	case !closed || !a.overflowed && errors.Is(err, llm.ErrUnfinished):
		out.err = &failure.Error{
			Status: http.StatusBadGateway, Message: "The provider's stream ended before its answer did.", Cause: cause, Unanswered: true,
		}
	}
	return out
}
