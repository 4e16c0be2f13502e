package session

import (
	"context"
	"database/sql"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"slices"

	"github.com/reprise-proxy/reprise/llm"
)

// Response is an answer that Reprise gave under an id of its own.
type Response struct {
	// Input is the native JSON of the messages that it answers, without a
	// top-level system prompt.
	Input []jsontext.Value
	Body  []byte
}

const ownResponse = "tenant = ? AND responses.id = ? AND created_at >= ?"

func (s *Store) ownResponseArgs(tenant, id string) []any {
	return []any{name(tenant), name(id), s.now() - s.responseTime().Milliseconds()}
}

// Response returns a response of the owner's, or ErrNotFound. The API's reads
// name no end user, so an empty User matches any of the tenant's.
func (s *Store) Response(ctx context.Context, owner Owner, id string) (*Response, error) {
	var r Response
	var user, contentID, fresh string
	var input []byte
	err := s.call(ctx, func(tx tx) error {
		return tx.row("SELECT end_user, content_id, fresh, input, body FROM responses JOIN response_contents c ON c.id = content_id WHERE "+ownResponse,
			s.ownResponseArgs(owner.Tenant, id)...).Scan(&user, &contentID, &fresh, &input, &r.Body)
	})
	if errors.Is(err, sql.ErrNoRows) || err == nil && owner.User != "" && user != "" && user != name(owner.User) {
		return nil, ErrNotFound
	}
	if err != nil {
		return nil, err
	}
	if r.Body, err = s.unseal(r.Body, contentID); err != nil {
		return nil, err
	}
	r.Body = fillTemplate(r.Body, fresh)
	if input, err = s.unseal(input, contentID); err != nil {
		return nil, err
	}
	return &r, json.Unmarshal(input, &r.Input, lenient)
}

// DeleteResponse deletes a response of the tenant's, or returns ErrNotFound.
func (s *Store) DeleteResponse(ctx context.Context, tenant, id string) error {
	return s.call(ctx, func(tx tx) error {
		var contentID string
		err := tx.row("SELECT content_id FROM responses WHERE "+ownResponse, s.ownResponseArgs(tenant, id)...).Scan(&contentID)
		if errors.Is(err, sql.ErrNoRows) {
			return ErrNotFound
		}
		if err != nil {
			return err
		}
		if err := tx.exec("DELETE FROM responses WHERE id = ?", name(id)); err != nil {
			return err
		}
		return tx.exec(deleteUnusedContents+" AND id = ?", contentID)
	})
}

// Expand returns req with the input and output of its PreviousResponse, one of
// the owner's, written out before its own messages.
func (s *Store) Expand(ctx context.Context, owner Owner, req *llm.Request) (*llm.Request, error) {
	previous, err := s.Response(ctx, owner, req.PreviousResponse)
	if err != nil {
		return nil, err
	}
	answer, err := req.Format.ParseAnswer(previous.Body)
	if err != nil {
		return nil, err
	}
	var earlier []llm.Message
	for _, item := range previous.Input {
		m, err := req.Format.ParseMessage(item)
		if err != nil {
			return nil, err
		}
		earlier = append(earlier, m)
	}
	whole := req.Clone()
	whole.PreviousResponse = ""
	start := 0
	if len(whole.Messages) > 0 && whole.Messages[0].TopLevel {
		start = 1
	}
	whole.Messages = slices.Insert(whole.Messages, start, slices.Concat(earlier, answer.Messages)...)
	body, err := req.Format.Encode(whole)
	if err != nil {
		return nil, err
	}
	return req.Format.Parse(body)
}
