package proxy

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"net/http"

	"github.com/reprise-proxy/reprise/cache"
)

const maxFeedbackBytes = 16 << 10

type feedbackReply struct {
	ID      cache.Key `json:"id"`
	Removed bool      `json:"removed"`
}

// feedback lets a client say that an entry gave a wrong answer. Any body but
// one that calls the answer right means that, since a complaint that was
// misread would leave a wrong answer in service.
func (x *exchange) feedback() {
	var opinion struct {
		Correct *bool `json:"correct"`
		Wrong   *bool `json:"wrong"`
	}
	body, err := x.readOwnBody(maxFeedbackBytes)
	if err == nil && len(bytes.TrimSpace(body)) > 0 {
		err = json.Unmarshal(body, &opinion)
	}
	if err != nil {
		x.reject(http.StatusBadRequest, "invalid_feedback", `The body must be empty, {"correct":false} or {"correct":true}.`)
		return
	}
	var key cache.Key
	if key.UnmarshalText([]byte(x.r.PathValue("id"))) != nil {
		x.reject(http.StatusNotFound, "entry_not_found", "No such entry: the id is the value of a Reprise-Entry header.")
		return
	}
	if !x.authorise() {
		return
	}

	wrong := (opinion.Correct == nil || !*opinion.Correct) && (opinion.Wrong == nil || *opinion.Wrong)
	entry, err := x.Cache.Find(x.r.Context(), x.Tenant, key)
	if err == nil && wrong {
		err = x.Cache.ReportWrong(x.r.Context(), entry)
	}
	switch {
	case errors.Is(err, cache.ErrNotFound):
		x.reject(http.StatusNotFound, "entry_not_found", "No such entry.")
	case err != nil:
		x.reject(http.StatusServiceUnavailable, "store_down", "The entry store failed; the entry may still be there.")
	default:
		x.replyJSON(http.StatusOK, feedbackReply{ID: key, Removed: wrong && !entry.Pinned})
	}
}
