// Package failure holds the errors that Reprise itself sends to a client.
package failure

import (
	"errors"
	"net/http"
	"strings"

	"github.com/reprise-proxy/reprise/internal/seal"
	"github.com/reprise-proxy/reprise/session"
)

// Error is written in the shape of the API that the client called.
type Error struct {
	Status        int
	Code, Message string
	// Cause goes to the log, and never to the client.
	Cause error
	// Unanswered says that the request was in order, and only got no answer.
	// Any other error counts as a rejection.
	Unanswered bool
	// Retry says that the same request may succeed in a second.
	Retry bool
}

func (e *Error) Error() string { return e.Message }

// New returns a rejection.
func New(status int, code, message string) *Error {
	return &Error{Status: status, Code: code, Message: message}
}

// BadRequest returns a rejection that quotes err, as a sentence.
func BadRequest(code string, err error) *Error {
	return New(http.StatusBadRequest, code, sentence(err))
}

func sentence(err error) string {
	text := err.Error()
	return strings.ToUpper(text[:1]) + text[1:] + "."
}

// SessionsDown is the Code of an error of the session database.
const SessionsDown = "session_store_down"

// From returns err as an Error. Any that is not one yet is the session store's.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if input, ok := errors.AsType[*session.InputError](err); ok {
		return BadRequest(input.Code, input)
	}
	if errors.Is(err, session.ErrBusy) || errors.Is(err, session.ErrLost) {
		return &Error{Status: http.StatusConflict, Code: "session_busy", Message: sentence(err), Retry: true}
	}
	message := "The session database cannot be used; Reprise's log says why."
	if errors.Is(err, seal.ErrWrongKey) {
		message = sentence(seal.ErrWrongKey)
	} else if errors.Is(err, session.ErrNotShared) {
		message = sentence(session.ErrNotShared)
	}
	return &Error{Status: http.StatusServiceUnavailable, Code: SessionsDown, Message: message, Cause: err, Retry: true}
}
