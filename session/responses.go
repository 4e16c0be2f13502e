package session

import (
	"context"
	"database/sql"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/responses"
)

// Response is an answer that Reprise gave under an id of its own.
type Response struct {
	// Input is the native JSON of the messages that it answers, without a
	// top-level system prompt.
	Input []jsontext.Value
	Body  []byte
}

// responseRow is the row of the table responses that stands for an id.
type responseRow struct {
	seriesID, user, contentID, fresh string
	// created is the time of the id, which may be later than that of its row.
	created time.Time
}

func (t tx) findResponse(tenant, id string) (row responseRow, err error) {
	var start int64
	row.seriesID = name(seriesOf(id))
	err = t.row(`SELECT end_user, content_id, fresh, created_at FROM responses WHERE tenant = ? AND id = ? AND created_at >= ?
		AND NOT EXISTS (SELECT 1 FROM deleted_responses d WHERE d.id = ?)`,
		name(tenant), row.seriesID, t.now()-t.responseTime().Milliseconds(), name(id)).Scan(&row.user, &row.contentID, &row.fresh, &start)
	delay, givenOut := delayOf(id, row.contentID)
	if errors.Is(err, sql.ErrNoRows) || err == nil && !givenOut {
		return row, ErrNotFound
	}
	row.created = time.UnixMilli(start).Add(delay)
	return row, err
}

// Response returns a response of the owner's, or ErrNotFound. The API's reads
// name no end user, so an empty User matches any of the tenant's.
func (s *Store) Response(ctx context.Context, owner Owner, id string) (*Response, error) {
	var row responseRow
	var input, body []byte
	err := s.call(ctx, func(tx tx) (err error) {
		if row, err = tx.findResponse(owner.Tenant, id); err != nil {
			return err
		}
		return tx.row("SELECT input, body FROM response_contents WHERE id = ?", row.contentID).Scan(&input, &body)
	})
	if errors.Is(err, sql.ErrNoRows) || err == nil && owner.User != "" && row.user != "" && row.user != name(owner.User) {
		return nil, ErrNotFound
	}
	if err != nil {
		return nil, err
	}
	if input, err = s.unseal(input, row.contentID); err != nil {
		return nil, err
	}
	if body, err = s.unseal(body, row.contentID); err != nil {
		return nil, err
	}
	var r Response
	if row.fresh != "" {
		r.Body = fillBlanks(body, row.fresh)
	} else if r.Body, err = responses.Restamp(body, id, row.created); err != nil {
		return nil, err
	}
	return &r, json.Unmarshal(input, &r.Input, lenient)
}

// fillBlanks reads a body of schema 1, in which a number between NULs stands for
// that line of fresh.
func fillBlanks(body []byte, fresh string) []byte {
	var pairs []string
	for i, word := range strings.Split(fresh, "\n") {
		pairs = append(pairs, "\x00"+strconv.Itoa(i)+"\x00", word)
	}
	return []byte(strings.NewReplacer(pairs...).Replace(string(body)))
}

// DeleteResponse deletes a response of the tenant's, or returns ErrNotFound.
func (s *Store) DeleteResponse(ctx context.Context, tenant, id string) error {
	ctx, cancel := detach(ctx)
	defer cancel()
	var row responseRow
	var gone bool
	err := s.transact(ctx, func(tx tx) (err error) {
		// The lock makes the second of two equal deletions find nothing.
		if err := tx.exec("UPDATE responses SET ids = ids WHERE tenant = ? AND id = ?", name(tenant), name(seriesOf(id))); err != nil {
			return err
		}
		if row, err = tx.findResponse(tenant, id); err != nil {
			return err
		}
		if err := tx.exec("INSERT INTO deleted_responses (id, series_id) VALUES (?, ?)", name(id), row.seriesID); err != nil {
			return err
		}
		gone, err = tx.dropIDs(row.seriesID, 1)
		return err
	})
	if err != nil {
		return err
	}
	if gone {
		s.dropContent(ctx, row.contentID)
	}
	// Ending its series lets the content go at once, if this was the last id.
	_ = s.endSeries(ctx, func(open *series) bool { return open.id == seriesOf(id) }) // the id is deleted either way
	return nil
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
