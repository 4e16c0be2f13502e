package proxy

import (
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/reprise-proxy/reprise/llm"
)

const (
	// streamOverhead is how many times larger than its answer a stream may be.
	streamOverhead = 16
	// headerPatience is how long a stream's headers wait for its first event.
	headerPatience = 20 * time.Millisecond
)

// relayStream passes each event on as it arrives. It reads on after the client
// has gone, for as long as the context that collapsed requests hold open.
func (x *exchange) relayStream(resp *http.Response, hideUsage bool) {
	if x.mayStore() {
		resp.Header.Set(entryHeader, x.Query.Key.String())
	}
	x.relayHeader(resp, -1)

	events := llm.NewEventReader(resp.Body, int(x.MaxAnswer))
	stream := assembly{format: x.format, assembler: x.format.NewAssembler(), room: streamOverhead * x.MaxAnswer}
	stream.usageOnly = x.Query == nil && x.turn == nil
	event, err := x.firstEvent(events)
	for ; err == nil; event, err = events.Next() {
		x.relayArrived(event, events, &stream, hideUsage)
	}
	x.endStream(&stream, err)
}

// firstEvent lets the headers leave with the first event, unless that is slow.
func (x *exchange) firstEvent(events *llm.EventReader) (llm.Event, error) {
	flushed := make(chan struct{})
	timer := time.AfterFunc(headerPatience, func() { x.flush(); close(flushed) })
	event, err := events.Next()
	if !timer.Stop() {
		<-flushed
	}
	return event, err
}

// relayArrived sends an event, and all that came with it, in few writes.
func (x *exchange) relayArrived(event llm.Event, events *llm.EventReader, stream *assembly, hideUsage bool) {
	buffer := copyBuffers{}.Get()
	defer copyBuffers{}.Put(buffer)
	out := buffer[:0]
	for {
		kind := stream.add(event)
		if kind == llm.Final || kind == llm.Failure {
			if x.mayStore() || x.turn != nil { // the text need not wait for a store
				x.write(out)
				x.flush()
				out = out[:0]
			}
			x.lastEvent(stream, kind)
		}
		switch {
		case kind == llm.UsageOnly && hideUsage:
		case len(out)+len(event.Raw) <= cap(out):
			out = append(out, event.Raw...)
		default:
			x.write(out)
			x.write(event.Raw)
			out = out[:0]
		}
		if !events.Buffered() {
			break
		}
		event, _ = events.Next() // cannot fail while an event is buffered
	}
	x.write(out)
	if !stream.ended || !events.Drained() { // otherwise it leaves with the end of the reply
		x.flush()
	}
}

func (x *exchange) lastEvent(stream *assembly, kind llm.EventKind) {
	if kind == llm.Failure {
		x.notStored(unstoredIncomplete)
		x.endTurn(http.StatusBadGateway)
		return
	}
	x.concludeStream(stream)
	x.commitStream()
}

// assembly builds an answer from a stream, within a bound on memory.
type assembly struct {
	format    llm.Format
	assembler llm.Assembler
	room      int64
	// overflowed means that part of the stream was dropped from the answer.
	overflowed bool
	ended      bool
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
	if event.Partial || a.ended {
		return llm.Content
	}
	kind := a.assembler.Add(event)
	a.ended = kind == llm.Final || kind == llm.Failure
	return kind
}

func (x *exchange) concludeStream(stream *assembly) {
	answer, err := stream.assembler.Answer()
	switch {
	case stream.overflowed:
		x.notStored(unstoredTooLarge)
	case err != nil:
		x.notStored(unstoredIncomplete)
	default:
		x.conclude(answer)
	}
}

// endStream makes sure that a stream which broke off does not look complete,
// since SDKs take a quiet end for success.
func (x *exchange) endStream(stream *assembly, cause error) {
	if stream.ended {
		return
	}
	if errors.Is(cause, io.EOF) && !x.endsEarly(stream) {
		x.commitStream()
		return
	}
	x.endTurn(http.StatusBadGateway)
	x.notStored(unstoredIncomplete)
	x.write(append([]byte("\n\n"), x.format.StreamError("The provider's stream ended before its answer did.")...))
	x.flush()
	x.abort(cause)
}

// endsEarly judges a stream that closed cleanly without its last event. One
// that Reprise cannot follow is the client's to judge.
func (x *exchange) endsEarly(stream *assembly) bool {
	answer, err := stream.assembler.Answer()
	switch {
	case stream.overflowed:
	case answer != nil:
		x.conclude(answer)
		return false
	case errors.Is(err, llm.ErrUnfinished):
		return true
	}
	x.notStored(unstoredIncomplete)
	return false
}
