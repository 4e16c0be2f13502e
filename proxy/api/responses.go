package api

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/responses"
	"github.com/reprise-proxy/reprise/proxy/internal/failure"
	"github.com/reprise-proxy/reprise/session"
	"github.com/reprise-proxy/reprise/session/responsestore"
)

// ownResponse returns the id, if it is one of Reprise's own, in a path like
// /v1/responses/{id}/input_items, and what follows it.
func ownResponse(path string) (id, rest string) {
	_, after, _ := strings.Cut(path, "/responses/")
	if id, rest, _ = strings.Cut(after, "/"); !responses.IsOwnID(id) {
		return "", ""
	}
	return id, rest
}

func (a *API) response(c Call) (*Reply, error) {
	id, rest := ownResponse(c.URL.Path)
	query := c.parameters()
	limit, stream := query.number("limit", 20, 1, 100), query.flag("stream")
	if err := c.admit(query); err != nil {
		return nil, err
	}
	var response *responsestore.Response
	var err error
	call := strings.TrimSpace(c.Method + " " + rest)
	if call == http.MethodDelete {
		err = a.sessions.Responses.Delete(c.Context(), c.Tenant, id)
	} else {
		response, err = a.sessions.Responses.Get(c.Context(), session.Owner{Tenant: c.Tenant}, id)
	}
	switch {
	case errors.Is(err, responsestore.ErrNotFound):
		return nil, failure.New(http.StatusNotFound, "response_not_found", "No such response.")
	case err != nil:
		return nil, err
	case call == http.MethodDelete:
		return jsonReply(deletion{ID: id, Object: "response", Deleted: true}, nil)
	case call == http.MethodGet && stream:
		events, err := responses.Format{}.AppendStream(nil, response.Body, true)
		return &Reply{Body: events, Stream: true}, err
	case call == http.MethodGet:
		return &Reply{Body: response.Body}, nil
	case call == "GET input_items":
		return jsonReply(pageOfItems(id, response.Input, query.Get("order") == "asc", query.Get("after"), limit), nil)
	}
	return nil, failure.New(http.StatusBadRequest, "not_supported", "This response is complete. It can be fetched, deleted or continued.")
}

type itemPage struct {
	Object  string           `json:"object"`
	Data    []jsontext.Value `json:"data"`
	FirstID string           `json:"first_id"`
	LastID  string           `json:"last_id"`
	HasMore bool             `json:"has_more"`
}

func pageOfItems(responseID string, input []jsontext.Value, ascending bool, after string, limit int) itemPage {
	page := itemPage{Object: "list"}
	items := slices.All(input)
	if !ascending {
		items = slices.Backward(input)
	}
	for i, item := range items {
		id := gjson.GetBytes(item, "id").Str
		if id == "" {
			id = fmt.Sprintf("msg%s_in%d", strings.TrimPrefix(responseID, "resp"), i)
		}
		if after != "" {
			if id == after {
				after = ""
			}
			continue
		}
		if page.HasMore = len(page.Data) == limit; page.HasMore {
			break
		}
		if page.LastID = id; page.FirstID == "" {
			page.FirstID = id
		}
		page.Data = append(page.Data, listedItem(item, id))
	}
	return page
}

// listedItem fills in what a request may leave out and a listing may not.
func listedItem(item []byte, id string) []byte {
	// sjson fails only for a bad path.
	item, _ = sjson.SetBytes(item, "id", id)
	role, content := gjson.GetBytes(item, "role"), gjson.GetBytes(item, "content")
	if role.Exists() {
		item, _ = sjson.SetBytes(item, "type", "message")
	}
	if content.Type == gjson.String {
		part := `[{"type":"input_text","text":%s}]`
		if role.Str == string(llm.Assistant) {
			part = `[{"type":"output_text","annotations":[],"text":%s}]`
		}
		item, _ = sjson.SetRawBytes(item, "content", fmt.Appendf(nil, part, content.Raw))
	}
	return item
}
