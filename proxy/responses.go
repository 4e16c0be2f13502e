package proxy

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/sjson"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/responses"
	"github.com/reprise-proxy/reprise/proxy/internal/failure"
	"github.com/reprise-proxy/reprise/session"
)

// resolveOwnIDs rewrites what refers to Reprise's own responses, which the
// provider has never heard of.
func (p *Proxy) resolveOwnIDs(r *request, req *llm.Request) (*llm.Request, error) {
	if r.format != (responses.Format{}) {
		return req, nil
	}
	req, err := p.withoutOwnIDs(r.Context(), r.owner(req), req)
	if errors.Is(err, session.ErrNotFound) {
		return nil, failure.New(http.StatusBadRequest, "previous_response_not_found",
			"The request refers to a response that was deleted, has expired, was made with store:false or is someone else's.")
	}
	return req, err
}

// mayNameOwnResponse finds the endpoints that take a conversation as a request
// for a response does, and whose replies are not cached.
func mayNameOwnResponse(r *http.Request) bool {
	return r.Method == http.MethodPost &&
		(strings.HasSuffix(r.URL.Path, "/responses/compact") || strings.HasSuffix(r.URL.Path, "/responses/input_tokens"))
}

// passResolved forwards such a request untouched, but for Reprise's own ids.
func (p *Proxy) passResolved(w *client, r *request, report *Report) {
	err := p.readBody(r, p.MaxBody)
	if errors.Is(err, errNoRoom) {
		p.passThrough(w, r, report, cache.Overload, r.content.whole(r.Body))
		return
	}
	body := r.content.bytes
	if req, unparsed := r.format.Parse(body); err == nil && unparsed == nil { // anything else is the provider's to judge
		report.Model = req.Model
		if req, err = p.resolveOwnIDs(r, req); err == nil {
			body = req.Body
		}
	}
	if err != nil {
		w.fail(err)
		return
	}
	r.Request = r.WithContext(r.Context()) // a copy, since the server's own must not change
	r.ContentLength, r.TransferEncoding = int64(len(body)), nil
	p.passThrough(w, r, report, cache.OtherPath, r.content.lend(body))
}

func (p *Proxy) withoutOwnIDs(ctx context.Context, owner session.Owner, req *llm.Request) (_ *llm.Request, err error) {
	if responses.IsOwnID(req.PreviousResponse) {
		if req, err = p.Sessions.Expand(ctx, owner, req); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(req.Messages, func(m llm.Message) bool { return m.Role == llm.Assistant }) {
		return req, nil
	}
	edited := req.Clone()
	expanded, err := responses.ExpandOwnReferences(edited, func(id string) ([]llm.Message, error) {
		response, err := p.Sessions.Response(ctx, owner, id)
		if err != nil {
			return nil, err
		}
		answer, err := req.Format.ParseAnswer(response.Body)
		if err != nil {
			return nil, err
		}
		return answer.Messages, nil
	})
	if err != nil || !responses.DropOwnItemIDs(edited) && !expanded {
		return req, err
	}
	return reparse(edited)
}

// portable returns an answer as a session keeps it. An item's id points into
// one provider account for a month, and only reasoning needs it.
func portable(format llm.Format, answer *llm.Answer) *llm.Answer {
	if format != (responses.Format{}) {
		return answer
	}
	items := &llm.Request{Messages: slices.Clone(answer.Messages)}
	responses.DropOwnItemIDs(items)
	if !slices.ContainsFunc(items.Messages, func(m llm.Message) bool { return m.Has(llm.Reasoning) || m.Has(llm.Other) }) {
		for i, item := range items.Messages {
			raw, _ := sjson.DeleteBytes(item.Raw, "id") // fails only for a bad path
			if bare, err := format.ParseMessage(raw); err == nil {
				items.Messages[i] = bare
			}
		}
	}
	return &llm.Answer{Body: answer.Body, Messages: items.Messages}
}
