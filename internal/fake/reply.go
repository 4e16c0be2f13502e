package fake

import (
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json/jsontext"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
)

// Reply says how to answer a request, in no API's terms. One with no text,
// refusal, reasoning or tool call gets a short text that is unique to the call.
type Reply struct {
	Text      string
	Refusal   string
	Reasoning string
	ToolCalls []ToolCall
	CutOff    bool   // the answer ends at the token limit
	Usage     *Usage // nil: estimated from the lengths

	Status int         // from 300 up: an error in the API's shape, with Text as its message
	Header http.Header // replaces the provider's own headers of those names
	Gzip   bool        // whatever the request accepts

	// DropAfter breaks the connection after so many events, or halfway
	// through a body that is not a stream.
	DropAfter int
	// BeforeEvent is called with the number of events flushed so far, and may
	// block. A body that is not a stream is one event.
	BeforeEvent func(n int)

	Raw         string // sent as is, in place of an answer
	ContentType string // of Raw; JSON if empty. An event stream is cut at blank lines.
}

// ToolCall is a call of a function, with its arguments as a JSON object.
type ToolCall struct{ Name, Arguments string }

// Usage counts tokens. Cached is a part of Input, in every API.
type Usage struct{ Input, Cached, Output int }

func (r Reply) withDefaults(req *Request, call int) Reply {
	size := len(r.Text) + len(r.Refusal) + len(r.Reasoning)
	for _, c := range r.ToolCalls {
		size += len(c.Name) + len(c.Arguments)
	}
	if size == 0 && r.Status < http.StatusMultipleChoices {
		r.Text = uniqueText(call)
		size = len(r.Text)
	}
	if r.Usage == nil {
		r.Usage = &Usage{Input: estimateTokens(len(req.Body)), Output: estimateTokens(size)}
	}
	return r
}

func estimateTokens(bytes int) int { return (bytes + 3) / 4 }

// uniqueText is mostly made-up words, so that no two answers seem to agree.
func uniqueText(call int) string {
	const consonants, vowels = "bdfghjklmnprstvz", "aeiou"
	random := rand.New(rand.NewPCG(uint64(call), 0))
	text := fmt.Appendf(nil, "Answer %d:", call)
	for range 8 {
		text = append(text, ' ')
		for range 3 {
			text = append(text, consonants[random.IntN(len(consonants))], vowels[random.IntN(len(vowels))])
		}
	}
	return string(text) + "."
}

const eventStream = "text/event-stream"

// body is a reply's bytes, in the pieces that are flushed one by one.
type body struct {
	contentType string
	events      []string
}

func plain(text string) body { return body{"application/json", []string{text}} }

func newStream() body { return body{contentType: eventStream + "; charset=utf-8"} }

func rawBody(r Reply) body {
	b := body{cmp.Or(r.ContentType, "application/json"), []string{r.Raw}}
	if b.isStream() {
		b.events = strings.SplitAfter(r.Raw, "\n\n")
		if strings.HasSuffix(r.Raw, "\n\n") {
			b.events = b.events[:len(b.events)-1]
		}
	}
	return b
}

func (b body) isStream() bool { return strings.HasPrefix(b.contentType, eventStream) }

// event adds a named event whose data holds its type and the given members.
func (b *body) event(name, members string) {
	b.events = append(b.events, fmt.Sprintf("event: %s\ndata: {\"type\":%q%s}\n\n", name, name, members))
}

func errorBody(api string, status int, message string) body {
	kind := "invalid_request_error"
	switch {
	case status == http.StatusUnauthorized:
		kind = "authentication_error"
	case status == http.StatusTooManyRequests:
		kind = "rate_limit_error"
	case status >= http.StatusInternalServerError:
		kind = "api_error"
	}
	if api == Anthropic {
		return plain(fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%s}}`, kind, quote(message)))
	}
	return plain(fmt.Sprintf(`{"error":{"message":%s,"type":%q,"param":null,"code":null}}`, quote(message), kind))
}

func (r Reply) send(w http.ResponseWriter, b body) {
	w.Header().Set("Content-Type", b.contentType)
	var out io.Writer = w
	flush := http.NewResponseController(w).Flush
	if r.Gzip {
		w.Header().Set("Content-Encoding", "gzip")
		zipper, flushSocket := gzip.NewWriter(w), flush
		out, flush = zipper, func() error { return cmp.Or(zipper.Flush(), flushSocket()) }
	} else if !b.isStream() {
		w.Header().Set("Content-Length", strconv.Itoa(len(b.events[0])))
	}
	maps.Copy(w.Header(), r.Header)
	w.WriteHeader(cmp.Or(r.Status, http.StatusOK))

	events := b.events
	if r.DropAfter > 0 && b.isStream() {
		events = events[:min(r.DropAfter, len(events))]
	} else if r.DropAfter > 0 {
		events = []string{events[0][:len(events[0])/2]}
	}
	for n, event := range events {
		if r.BeforeEvent != nil {
			r.BeforeEvent(n)
		}
		if _, err := io.WriteString(out, event); err != nil || flush() != nil {
			return
		}
	}
	if r.DropAfter > 0 {
		panic(http.ErrAbortHandler)
	}
	if zipper, ok := out.(*gzip.Writer); ok {
		zipper.Close()
	}
}

// sign stands in for the signature or ciphertext that goes with reasoning.
func sign(reasoning string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(reasoning))) }

// quote returns text as a JSON string.
func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // invalid UTF-8 becomes U+FFFD
	return string(quoted)
}

// quoteOrNull is quote, but null for the empty string.
func quoteOrNull(text string) string {
	if text == "" {
		return "null"
	}
	return quote(text)
}

// tokens cuts text into the pieces of a stream: words, and long ones in parts.
func tokens(text string) []string {
	const longest = 12
	var pieces []string
	start := 0
	for i, r := range text {
		if i > start && (r == ' ' || i-start >= longest) {
			pieces, start = append(pieces, text[start:i]), i
		}
	}
	if start < len(text) {
		pieces = append(pieces, text[start:])
	}
	return pieces
}
