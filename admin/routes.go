package admin

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"time"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/internal/duration"
)

const (
	apiPrefix = "/api/v1"
	jsonType  = "application/json"
	linesType = "application/jsonl"
	csvType   = "text/csv; charset=utf-8"

	maxInput = 64 << 20
)

// lenient lets a provider's broken character through as U+FFFD.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), json.Deterministic(true))

// route is an endpoint. A test holds openapi.json to this table.
type route struct {
	method, path, summary string
	endpoint
}

type endpoint struct {
	handler           http.HandlerFunc
	request, response payload
}

// payload describes a body, or a GET's query. Its shape is that of one line
// for JSON Lines, and nil for a file.
type payload struct {
	contentType string
	shape       reflect.Type
}

func shaped[T any](contentType string) payload { return payload{contentType, reflect.TypeFor[T]()} }

// none is the input of an endpoint that takes none.
type none struct{}

func (s *Server) routes() []route {
	const get, post = http.MethodGet, http.MethodPost
	return []route{
		{get, "/stats", "Totals since start-up, health, and series over time", call(s.stats)},
		{get, "/report", "Savings and spending of all replicas, for any span of days up to a year", call(s.report)},
		{get, "/health", "Each dependency's trouble, after a call to the store", call(s.health)},
		{get, "/decisions", "The most recent decisions, newest first", call(s.decisions)},
		{get, "/diagnosis", "Why requests were not served from the cache", call(s.diagnose)},
		{get, "/reviews", "Hits that an audit or shadow mode held back, beside the fresh answers", call(s.reviews)},
		{post, "/reviews/{id}", "Label a pair; a wrong one loses its entry", call(s.label)},
		{post, "/reviews/{id}/undo", "Take a label back, and restore the entry that it removed", call(s.unlabel)},
		{get, "/labels.csv", "The labels, for reprise calibrate", endpoint{handler: s.exportLabels, response: payload{contentType: csvType}}},
		{post, "/entries/search", "One page of entries, newest first", call(s.search)},
		{get, "/entries/{id}", "One entry", call(s.entry)},
		{http.MethodPatch, "/entries/{id}", "Correct, pin or unpin an entry", call(s.amend)},
		{post, "/purge", "Remove the entries that meet every selector, or count them", call(s.purge)},
		{post, "/lookup", "Explain a lookup, without storing or calling the provider", call(s.lookup)},
		{post, "/warm", "Store questions and answers in the context of a sample request, all or none",
			endpoint{s.warm, shaped[WarmRequest](jsonType), shaped[Progress](linesType)}},
		{post, "/faq", "Load an FAQ for a tenant or a namespace, all rows or none",
			endpoint{s.loadFAQ, shaped[FAQRequest](jsonType), shaped[Progress](linesType)}},
		{get, "/approved", "The approved answers, with their wordings and hits", call(s.approved)},
		{post, "/approved", "Add an entry's answer to the FAQ", call(s.approve)},
		{get, "/topics", "The most asked topics that have no approved answer", call(s.topics)},
		{get, "/export", "Every entry, one a line", endpoint{handler: s.export, response: shaped[cache.Entry](linesType)}},
		{post, "/import", "Store the entries of an export, all or none",
			endpoint{s.importEntries, shaped[cache.Entry](linesType), shaped[Progress](linesType)}},
		{post, "/tenant", "The tenant of an API key", call(s.tenant)},
		{post, "/erase", "Remove all data of one end user", call(s.erase)},
		{post, "/sessions/move", "Give one tenant's sessions and stored responses to another", call(s.move)},
		{get, "/openapi.json", "This description", endpoint{handler: serveDescription, response: payload{contentType: jsonType}}},
	}
}

func serveDescription(w http.ResponseWriter, r *http.Request) {
	http.ServeFileFS(w, r, files, "openapi.json")
}

// call makes an endpoint of a function.
func call[In, Out any](handle func(*http.Request, In) (Out, error)) endpoint {
	return endpoint{request: shaped[In](jsonType), response: shaped[Out](jsonType), handler: func(w http.ResponseWriter, r *http.Request) {
		var in In
		if err := readInput(w, r, &in); err != nil {
			writeError(w, err)
		} else if out, err := handle(r, in); err != nil {
			writeError(w, err)
		} else {
			writeJSON(w, http.StatusOK, out)
		}
	}}
}

// readInput refuses unknown names, since a mistyped selector would widen a purge.
func readInput(w http.ResponseWriter, r *http.Request, in any) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxInput))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return &Error{http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is larger than %d MB; split it", maxInput>>20)}
	}
	if r.Method == http.MethodGet {
		query := map[string]string{}
		for name, values := range r.URL.Query() {
			query[name] = values[0]
		}
		body, err = json.Marshal(query, lenient)
	}
	if err == nil {
		err = json.Unmarshal(body, in, json.RejectUnknownMembers(true))
	}
	if err != nil {
		return invalid("%s", describeJSONError(err))
	}
	return nil
}

func parseDuration(name, text string) (time.Duration, error) {
	d, err := duration.Parse(text)
	if err != nil || d <= 0 {
		return 0, invalid("%s must be a duration above zero, such as 90m, 24h or 7d", name)
	}
	return d, nil
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(status)
	_ = writeLine(w, value) // the client has gone
}

func writeLine(w io.Writer, value any) error {
	return json.MarshalEncode(jsontext.NewEncoder(w, lenient), value, lenient)
}
