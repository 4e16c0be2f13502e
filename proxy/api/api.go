// Package api holds the endpoints of the client port that Reprise answers
// itself: sessions, feedback, and the responses that have ids of its own.
package api

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"strings"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/proxy/internal/failure"
	"github.com/reprise-proxy/reprise/session"
)

// Call is a request from a known tenant.
type Call struct {
	*http.Request
	Tenant string
	// Format is that of the chat API that the caller seems to use.
	Format llm.Format
	// Authorise returns an error unless the caller's credential works. It may
	// ask the provider, with the given query.
	Authorise func(query string) error
	// ReadBody returns the body, or an error if it is over the limit. A limit of
	// 0 stands for the server's own.
	ReadBody func(limit int64) ([]byte, error)
}

// Reply is the body of a reply with status 200.
type Reply struct {
	Body []byte
	// Stream says that Body holds server-sent events, and not JSON.
	Stream bool
}

// API serves the endpoints.
type API struct {
	cache    *cache.Cache
	sessions *session.Store
	mux      *http.ServeMux
}

// New returns the API of a cache and its sessions.
func New(c *cache.Cache, sessions *session.Store) *API {
	a := &API{c, sessions, http.NewServeMux()}
	a.handle("POST /reprise/v1/entries/{id}/feedback", a.feedback)
	a.handle("GET /reprise/v1/sessions", a.listSessions)
	a.handle("GET /reprise/v1/sessions/{id}/messages", a.readMessages)
	a.handle("POST /reprise/v1/sessions/{id}/messages", a.addMessages)
	a.handle("DELETE /reprise/v1/sessions/{id}/messages", a.clearSession)
	a.handle("/", func(Call) (*Reply, error) {
		return nil, failure.New(http.StatusNotFound, "not_found", "Reprise has no such endpoint, or not for this method.")
	})
	return a
}

// Serves reports whether the path is one of the API's.
func Serves(path string) bool {
	id, _ := ownResponse(path)
	return id != "" || strings.HasPrefix(path, "/reprise/")
}

// routed carries a call through the mux, and its result back.
type routed struct {
	call  Call
	reply *Reply
	err   error
}

type routedKey struct{}

func (a *API) handle(pattern string, handler func(Call) (*Reply, error)) {
	a.mux.HandleFunc(pattern, func(_ http.ResponseWriter, r *http.Request) {
		x := r.Context().Value(routedKey{}).(*routed)
		x.call.Request = r
		x.reply, x.err = handler(x.call)
	})
}

// Serve answers a call. Its errors are for failure.From. It writes to w only to
// redirect a path that is not clean, and then returns neither reply nor error.
func (a *API) Serve(w http.ResponseWriter, call Call) (*Reply, error) {
	if !strings.HasPrefix(call.URL.Path, "/reprise/") {
		return a.response(call)
	}
	x := &routed{call: call}
	a.mux.ServeHTTP(w, call.WithContext(context.WithValue(call.Context(), routedKey{}, x)))
	return x.reply, x.err
}

// jsonReply encodes value, unless there was an error in getting it.
func jsonReply(value any, err error) (*Reply, error) {
	if err != nil {
		return nil, err
	}
	// Stored messages are as lax as the requests that brought them.
	body, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return &Reply{Body: body}, err
}

type deletion struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Deleted bool   `json:"deleted"`
}
