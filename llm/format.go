package llm

import (
	"errors"
	"time"

	"github.com/reprise-proxy/reprise/llm/internal/rawjson"
)

// Format is a chat API's wire format. Implementations hold no state.
type Format interface {
	// Name is "chat", "responses" or "anthropic". It is stored with data.
	Name() string

	// Parse reads a request. It returns a *SyntaxError for a body that is not
	// JSON or nests deeper than MaxDepth. Valid JSON of a shape that it does
	// not know is no error: the request comes back Uncacheable.
	Parse(body []byte) (*Request, error)
	// Encode writes a parsed request with its edits. What was not edited
	// keeps its bytes and its place.
	Encode(req *Request) ([]byte, error)

	// ParseMessage reads one message's native JSON.
	ParseMessage(raw []byte) (Message, error)
	// Adopt returns messages of any format, or new ones without Raw, as
	// messages of this one, each with Raw set and none TopLevel. It may merge
	// or split them. It reads only the neutral fields, drops Reasoning, and
	// returns a *ConvertError for a part that it cannot express.
	Adopt(messages []Message) ([]Message, error)

	// ParseAnswer reads the unstreamed body of a reply with status 200.
	ParseAnswer(body []byte) (*Answer, error)
	// NewAssembler starts reading a streamed reply.
	NewAssembler() Assembler
	// Renew returns a stored Answer.Body as a reply to req: with fresh ids
	// and times, and with nothing that the first asker sent echoed in it.
	Renew(body []byte, req *Request, now time.Time) ([]byte, error)
	// AppendStream appends an Answer.Body to out as a complete event stream.
	AppendStream(out, body []byte, withUsage bool) ([]byte, error)
	// TextAnswer returns the Answer.Body of a complete reply that says text.
	TextAnswer(model, text string, usage Usage) []byte

	// Error returns the body of an error that Reprise makes itself.
	Error(status int, code, message string) []byte
	// StreamError returns an event that makes clients treat a stream as failed.
	StreamError(message string) []byte
}

// Assembler builds an Answer from a stream's events.
type Assembler interface {
	// Add takes the next event. It copies what it keeps.
	Add(event Event) EventKind
	// Skippable reports, without parsing, that the event is not needed to tell
	// how the stream ends and what it used. It may err towards no.
	Skippable(event Event) bool
	// Answer returns the assembled reply, or an error if the stream failed,
	// could not be understood or has not finished. If all it lacks is a last
	// event that says nothing, an Unstorable reply comes with ErrUnfinished.
	Answer() (*Answer, error)
}

// ErrUnfinished is an Assembler's error for a stream that is sound so far.
var ErrUnfinished = errors.New("the stream ended before the answer did")

// EventKind says how an event is to be relayed.
type EventKind uint8

// The kinds of event.
const (
	Content   EventKind = iota // relay it
	UsageOnly                  // hide it from a client that did not ask for usage
	Final                      // the stream's last event: save the answer first
	Failure                    // the provider's own report that the stream failed
)

// Event is one server-sent event, or a comment between events.
type Event struct {
	Name string
	Data []byte
	// Raw is the event as it came, with the blank line that ends it.
	Raw []byte
	// Partial marks a piece of an event that is too long or was cut short. It
	// has only Raw, and the stream's answer cannot be assembled.
	Partial bool
}

// MaxDepth is how deeply a request's JSON may nest.
const MaxDepth = rawjson.MaxDepth

// SyntaxError reports a request body that cannot be read as JSON. Its text
// gives the cause and the offset, and quotes none of the body.
type SyntaxError struct{ Reason string }

func (e *SyntaxError) Error() string { return "invalid JSON body: " + e.Reason }

// ConvertError reports a part that has no equivalent in another format.
type ConvertError struct{ Type, Format string }

func (e *ConvertError) Error() string {
	return "a part of type " + e.Type + " cannot be converted to the " + e.Format + " format"
}
