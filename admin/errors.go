package admin

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/session"
)

// Error is the body of every reply that is not a success.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
}

func (e *Error) Error() string { return e.Message }

func invalid(format string, args ...any) error {
	return &Error{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

func writeError(w http.ResponseWriter, err error) {
	status := http.StatusServiceUnavailable
	_, badInput := errors.AsType[*session.InputError](err)
	switch own, ok := errors.AsType[*Error](err); {
	case ok:
		status = own.Status
	case badInput:
		status = http.StatusBadRequest
	case errors.Is(err, cache.ErrNotFound):
		status = http.StatusNotFound
	case errors.Is(err, cache.ErrPurged):
		status, err = http.StatusConflict, errors.New("a purge ran meanwhile, so nothing was stored; try again")
	case errors.Is(err, cache.ErrTooLarge):
		status, err = http.StatusRequestEntityTooLarge, errors.New("nothing was stored: the entries exceed REPRISE_MAX_SIZE, or their tenant's share of it")
	}
	writeJSON(w, status, Error{Message: err.Error()})
}

// describeJSONError quotes no value, since it might be a key or a prompt.
func describeJSONError(err error) string {
	semantic, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok || semantic.JSONPointer == "":
		return "this is not one valid JSON object"
	case errors.Is(err, json.ErrUnknownName):
		return fmt.Sprintf("there is no field %.60q", semantic.JSONPointer.LastToken())
	}
	return fmt.Sprintf("the field %.60q has a value of the wrong form", semantic.JSONPointer.LastToken())
}
