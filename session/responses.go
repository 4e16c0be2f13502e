package session

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"

	"github.com/reprise-proxy/reprise/llm"
)

// Response is an answer that Reprise gave under an id of its own.
type Response struct {
	// Input is the native JSON of the messages that it answers, without a
	// top-level system prompt.
	Input []jsontext.Value
	Body  []byte

	user string
}

// SaveResponse keeps body, the answer to req, for 30 days. It gives up quickly
// on a database that is down.
func (s *Store) SaveResponse(ctx context.Context, owner Owner, id string, req *llm.Request, body []byte) error {
	var items [][]byte
	for _, m := range req.Messages {
		if !m.TopLevel {
			items = append(items, m.Raw)
		}
	}
	input := s.mask(jsonArray(items))
	// Hits repeat their input, so equal ones share a row.
	hash := sha256.New()
	fmt.Fprintf(hash, "%q%q", owner.Tenant, owner.User)
	hash.Write(input)
	inputID := hex.EncodeToString(hash.Sum(nil))
	body = s.seal(s.mask(body), id)

	return s.optional(ctx, func(tx tx) error {
		var known int
		if err := tx.row("SELECT COUNT(*) FROM response_inputs WHERE id = ?", inputID).Scan(&known); err != nil {
			return err
		}
		if known == 0 {
			if err := tx.exec("INSERT INTO response_inputs (id, items) VALUES (?, ?)"+tx.db.dialect.orIgnore(), inputID, tx.seal(input, inputID)); err != nil {
				return err
			}
		}
		return tx.exec("INSERT INTO responses (tenant, end_user, id, input_id, body, created_at) VALUES (?, ?, ?, ?, ?, ?)",
			owner.args(name(id), inputID, body, tx.now())...)
	})
}

const ownResponse = "tenant = ? AND responses.id = ? AND created_at >= ?"

func (s *Store) ownResponseArgs(tenant, id string) []any {
	return []any{name(tenant), name(id), s.now() - s.responseTime().Milliseconds()}
}

// Response returns a response of the owner's, or ErrNotFound. The API's reads
// name no end user, so an empty User matches any of the tenant's.
func (s *Store) Response(ctx context.Context, owner Owner, id string) (*Response, error) {
	var r Response
	var inputID string
	var input []byte
	err := s.call(ctx, func(tx tx) error {
		return tx.row("SELECT end_user, body, input_id, items FROM responses JOIN response_inputs ON response_inputs.id = input_id WHERE "+ownResponse,
			s.ownResponseArgs(owner.Tenant, id)...).Scan(&r.user, &r.Body, &inputID, &input)
	})
	if errors.Is(err, sql.ErrNoRows) || err == nil && owner.User != "" && r.user != "" && r.user != name(owner.User) {
		return nil, ErrNotFound
	}
	if err != nil {
		return nil, err
	}
	if r.Body, err = s.unseal(r.Body, id); err != nil {
		return nil, err
	}
	if input, err = s.unseal(input, inputID); err != nil {
		return nil, err
	}
	return &r, json.Unmarshal(input, &r.Input, lenient)
}

// DeleteResponse deletes a response of the tenant's, or returns ErrNotFound.
func (s *Store) DeleteResponse(ctx context.Context, tenant, id string) error {
	return s.call(ctx, func(tx tx) error {
		var inputID string
		err := tx.row("SELECT input_id FROM responses WHERE "+ownResponse, s.ownResponseArgs(tenant, id)...).Scan(&inputID)
		if errors.Is(err, sql.ErrNoRows) {
			return ErrNotFound
		}
		if err != nil {
			return err
		}
		if err := tx.exec("DELETE FROM responses WHERE id = ?", name(id)); err != nil {
			return err
		}
		return tx.exec(deleteUnusedInputs+" AND id = ?", inputID)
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
