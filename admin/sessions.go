package admin

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/reprise-proxy/reprise/session"
)

// EraseRequest names an end user.
type EraseRequest struct {
	User   string  `json:"user" doc:"The id, as clients send it."`
	Tenant *string `json:"tenant,omitzero" doc:"Every tenant if absent."`
}

// Erased counts what an end user had.
type Erased struct {
	session.Counts
	Entries int `json:"entries"`
}

func (s *Server) erase(r *http.Request, in EraseRequest) (out Erased, err error) {
	sel, err := Selection{User: &in.User, Tenant: in.Tenant}.selector(s.now())
	if err != nil {
		return out, err
	}
	// Sessions go first, or a turn could put their text back in the cache. And
	// until the cache is purged, a hit can store a response again.
	owner := session.Owner{Tenant: sel.Tenant, User: in.User}
	var sessionsErr error
	out.Counts, sessionsErr = s.Proxy.Sessions.Erase(r.Context(), owner)
	out.Entries, err = s.remove(r.Context(), sel)
	late, lateErr := s.Proxy.Sessions.Purge(r.Context(), owner)
	out.Responses += late
	if sessionsErr = cmp.Or(sessionsErr, lateErr); sessionsErr != nil {
		sessionsErr = fmt.Errorf("the sessions may remain: %w", sessionsErr)
	}
	return out, errors.Join(sessionsErr, err)
}

// MoveRequest names two tenants.
type MoveRequest struct {
	From string `json:"from"`
	To   string `json:"to"`
}

func (s *Server) move(r *http.Request, in MoveRequest) (session.Counts, error) {
	return s.Proxy.Sessions.Move(r.Context(), in.From, in.To)
}
