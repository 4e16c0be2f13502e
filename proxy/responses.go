package proxy

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/sjson"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/responses"
	"github.com/reprise-proxy/reprise/session"
)

func (x *exchange) isResponses() bool { return x.format == responses.Format{} }

// resolveOwnIDs rewrites what refers to Reprise's own responses, which the
// provider has never heard of. If it returns false, it has answered.
func (x *exchange) resolveOwnIDs() bool {
	if !x.isResponses() {
		return true
	}
	req, err := x.withoutOwnIDs(x.req)
	switch {
	case errors.Is(err, session.ErrNotFound):
		x.reject(http.StatusBadRequest, "previous_response_not_found",
			"The request refers to a response that was deleted, has expired, was made with store:false or is someone else's.")
	case err != nil:
		x.failSession(err)
	default:
		x.req = req
	}
	return err == nil
}

// mayNameOwnResponse finds the endpoints that take a conversation as a request
// for a response does, and whose replies are not cached.
func mayNameOwnResponse(r *http.Request) bool {
	return r.Method == http.MethodPost &&
		(strings.HasSuffix(r.URL.Path, "/responses/compact") || strings.HasSuffix(r.URL.Path, "/responses/input_tokens"))
}

// passResolved forwards such a request untouched, but for Reprise's own ids.
func (x *exchange) passResolved() {
	x.format = responses.Format{}
	if !x.readBody() {
		return
	}
	content := x.body.bytes
	if req, err := x.format.Parse(content); err == nil { // anything else is the provider's to judge
		if x.req, x.Model = req, req.Model; !x.resolveOwnIDs() {
			return
		}
		content = x.req.Body
	}
	x.r = x.r.WithContext(x.r.Context()) // a copy, since the server's own must not change
	x.r.ContentLength, x.r.TransferEncoding = int64(len(content)), nil
	x.passThrough("path", x.body.lend(content))
}

func (x *exchange) withoutOwnIDs(req *llm.Request) (_ *llm.Request, err error) {
	if responses.IsOwnID(req.PreviousResponse) {
		if req, err = x.Sessions.Expand(x.r.Context(), x.owner(), req); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(req.Messages, func(m llm.Message) bool { return m.Role == llm.Assistant }) {
		return req, nil
	}
	edited := req.Clone()
	expanded, err := responses.ExpandOwnReferences(edited, func(id string) ([]llm.Message, error) {
		response, err := x.Sessions.Response(x.r.Context(), x.owner(), id)
		if err != nil {
			return nil, err
		}
		answer, err := x.format.ParseAnswer(response.Body)
		if err != nil {
			return nil, err
		}
		return answer.Messages, nil
	})
	if err != nil || !responses.DropOwnItemIDs(edited) && !expanded {
		return req, err
	}
	return x.rewrite(edited)
}

// portable returns an answer as a session keeps it. An item's id points into
// one provider account for a month, and only reasoning needs it.
func (x *exchange) portable(answer *llm.Answer) *llm.Answer {
	if !x.isResponses() {
		return answer
	}
	items := &llm.Request{Messages: slices.Clone(answer.Messages)}
	responses.DropOwnItemIDs(items)
	if !slices.ContainsFunc(items.Messages, func(m llm.Message) bool { return m.Has(llm.Reasoning) || m.Has(llm.Other) }) {
		for i, item := range items.Messages {
			raw, _ := sjson.DeleteBytes(item.Raw, "id") // fails only for a bad path
			if bare, err := x.format.ParseMessage(raw); err == nil {
				items.Messages[i] = bare
			}
		}
	}
	return &llm.Answer{Body: answer.Body, Messages: items.Messages}
}
