package api

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"net/http"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/proxy/internal/failure"
)

const maxFeedbackBytes = 16 << 10

type feedbackReply struct {
	ID      cache.Key `json:"id"`
	Removed bool      `json:"removed"`
}

// feedback lets a client say that an entry gave a wrong answer. Any body but
// one that calls the answer right means that, since a complaint that was
// misread would leave a wrong answer in service.
func (a *API) feedback(c Call) (*Reply, error) {
	var opinion struct {
		Correct *bool `json:"correct"`
		Wrong   *bool `json:"wrong"`
	}
	body, err := c.ReadBody(maxFeedbackBytes)
	if err == nil && len(bytes.TrimSpace(body)) > 0 {
		err = json.Unmarshal(body, &opinion)
	}
	if err != nil {
		return nil, failure.New(http.StatusBadRequest, "invalid_feedback", `The body must be empty, {"correct":false} or {"correct":true}.`)
	}
	var key cache.Key
	if key.UnmarshalText([]byte(c.PathValue("id"))) != nil {
		return nil, failure.New(http.StatusNotFound, "entry_not_found", "No such entry: the id is the value of a Reprise-Entry header.")
	}
	if err := c.Authorise(c.URL.RawQuery); err != nil {
		return nil, err
	}

	wrong := (opinion.Correct == nil || !*opinion.Correct) && (opinion.Wrong == nil || *opinion.Wrong)
	entry, err := a.cache.Find(c.Context(), c.Tenant, key)
	if err == nil && wrong {
		err = a.cache.ReportWrong(c.Context(), entry)
	}
	switch {
	case errors.Is(err, cache.ErrNotFound):
		return nil, failure.New(http.StatusNotFound, "entry_not_found", "No such entry.")
	case err != nil:
		return nil, failure.New(http.StatusServiceUnavailable, "store_down", "The entry store failed; the entry may still be there.")
	}
	return jsonReply(feedbackReply{ID: key, Removed: wrong && !entry.Pinned}, nil)
}
