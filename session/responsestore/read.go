package responsestore

import (
	"context"
	"database/sql"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/responses"
	"github.com/reprise-proxy/reprise/session/internal/sqldb"
)

// Response is an answer that Reprise gave under an id of its own.
type Response struct {
	// Input is the native JSON of the messages that it answers, without a
	// top-level system prompt.
	Input []jsontext.Value
	Body  []byte
}

// row is the row of the table responses that stands for an id.
type row struct {
	id, user, contentID, fresh string
	echoes                     []byte
	size, contentSize          int64
	created                    time.Time
}

func (s *Store) find(tx sqldb.Tx, tenant, id string) (r row, err error) {
	var created int64
	r.id = sqldb.Name(seriesOf(id))
	err = tx.Row(`SELECT end_user, content_id, fresh, echoes, size, content_size, created_at FROM responses
		WHERE tenant = ? AND id = ? AND created_at >= ? AND NOT EXISTS (SELECT 1 FROM deleted_responses d WHERE d.id = ?)`,
		sqldb.Name(tenant), r.id, s.oldest(), sqldb.Name(id)).Scan(&r.user, &r.contentID, &r.fresh, &r.echoes, &r.size, &r.contentSize, &created)
	delay, givenOut := delayInSeries(id, r.contentID)
	if errors.Is(err, sql.ErrNoRows) || err == nil && !givenOut {
		return r, ErrNotFound
	}
	r.created = time.UnixMilli(created).Add(delay)
	return r, err
}

// Get returns a response of the owner's, or ErrNotFound. The API's reads name no
// end user, so an empty User matches any of the tenant's.
func (s *Store) Get(ctx context.Context, owner sqldb.Owner, id string) (*Response, error) {
	if err := s.options.Shared(); err != nil {
		return nil, err
	}
	var r row
	var input, body []byte
	err := s.db.Call(ctx, func(tx sqldb.Tx) (err error) {
		if r, err = s.find(tx, owner.Tenant, id); err != nil {
			return err
		}
		return tx.Row("SELECT input, body FROM response_contents WHERE id = ?", r.contentID).Scan(&input, &body)
	})
	if errors.Is(err, sql.ErrNoRows) || err == nil && owner.User != "" && r.user != "" && r.user != sqldb.Name(owner.User) {
		return nil, ErrNotFound
	}
	if err != nil {
		return nil, err
	}
	if input, err = s.db.Unseal(input, r.contentID); err != nil {
		return nil, err
	}
	var response Response
	if response.Body, err = s.bodyAsSent(id, r, body); err != nil {
		return nil, err
	}
	return &response, json.Unmarshal(input, &response.Input, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// bodyAsSent puts an id's own ids, times and echoes into the body of its content.
func (s *Store) bodyAsSent(id string, r row, sealed []byte) ([]byte, error) {
	body, err := s.db.Unseal(sealed, r.contentID)
	if err != nil {
		return nil, err
	}
	if r.fresh != "" {
		return fillBlanks(body, r.fresh), nil
	}
	echoes, err := s.db.Unseal(r.echoes, r.id)
	if err != nil {
		return nil, err
	}
	for name, value := range gjson.ParseBytes(echoes).Map() {
		if body, err = sjson.SetRawBytes(body, name, []byte(value.Raw)); err != nil {
			return nil, err
		}
	}
	return responses.Restamp(body, id, r.created)
}

// fillBlanks replaces each blank in a body with its line of fresh.
func fillBlanks(body []byte, fresh string) []byte {
	var pairs []string
	for i, line := range strings.Split(fresh, "\n") {
		pairs = append(pairs, blank(i), line)
	}
	return []byte(strings.NewReplacer(pairs...).Replace(string(body)))
}

// Expand returns req with the input and output of its PreviousResponse, one of
// the owner's, written out before its own messages.
func (s *Store) Expand(ctx context.Context, owner sqldb.Owner, req *llm.Request) (*llm.Request, error) {
	previous, err := s.Get(ctx, owner, req.PreviousResponse)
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
	return whole.Reparse()
}
