package proxy

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/responses"
	"github.com/reprise-proxy/reprise/proxy/internal/failure"
	"github.com/reprise-proxy/reprise/session"
	"github.com/reprise-proxy/reprise/session/responsestore"
)

// resolveOwnIDs rewrites what refers to Reprise's own responses, which the
// provider has never heard of.
func (p *Proxy) resolveOwnIDs(r *request, req *llm.Request) (*llm.Request, error) {
	if r.format != (responses.Format{}) {
		return req, nil
	}
	req, err := p.withoutOwnIDs(r.Context(), r.owner(req), req)
	if errors.Is(err, responsestore.ErrNotFound) {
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
		if req, err = p.Sessions.Responses.Expand(ctx, owner, req); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(req.Messages, func(m llm.Message) bool { return m.Role == llm.Assistant }) {
		return req, nil
	}
	edited := req.Clone()
	expanded, err := responses.ExpandOwnReferences(edited, func(id string) ([]llm.Message, error) {
		response, err := p.Sessions.Responses.Get(ctx, owner, id)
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
	return edited.Reparse()
}

// ownResponse puts an id of Reprise's own on a stream that is followed live.
type ownResponse struct {
	id string
	// last is the latest event that held the response, as the provider sent it.
	last llm.Event
}

func (o *ownResponse) rename(e llm.Event) llm.Event {
	if !gjson.GetBytes(e.Data, "response.id").Exists() {
		return e
	}
	o.last = llm.Event{Raw: bytes.Clone(e.Raw), Data: bytes.Clone(e.Data)}
	data, _ := sjson.SetBytes(e.Data, "response.id", o.id) // fails only for a bad path
	e.Raw, e.Data = bytes.Replace(e.Raw, e.Data, data, 1), data
	return e
}

// keepFollowed saves a followed response before its last event is sent. If that
// fails, or a purge may have been meant for it, the event names the provider's
// id, which can be continued too.
func (p *Proxy) keepFollowed(r *request, conv *conversation, q *cache.Query, own *ownResponse, out reply) reply {
	// sjson fails only for a bad path.
	body, _ := sjson.SetBytes([]byte(gjson.GetBytes(own.last.Data, "response").Raw), "id", own.id)
	if gjson.GetBytes(body, "output.#").Int() == 0 { // some providers send the items only in earlier events
		body, _ = sjson.SetRawBytes(body, "output", []byte(gjson.GetBytes(out.answer.Body, "output").Raw))
	}
	if !p.Cache.PurgedSince(r.Context(), q) {
		err := p.Sessions.Responses.KeepSent(r.Context(), r.owner(conv.request), conv.request, body)
		if err == nil {
			return out
		}
		p.noteSessionsFailed(r, err)
	}
	if len(out.body) > 0 {
		out.body = own.last.Raw
	}
	return out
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
