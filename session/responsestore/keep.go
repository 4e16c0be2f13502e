package responsestore

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/responses"
	"github.com/reprise-proxy/reprise/session/internal/sqldb"
)

const (
	// rowBytes is about the room that an id's row takes with its indexes.
	rowBytes = 512
	// A write of over largeContentBytes may miss its deadline on a database that
	// works, so its failure does not count against everyone else's hits.
	largeContentBytes = 256 << 10
	// A write of over maxContentBytes would keep those hits waiting too long.
	maxContentBytes = 16 << 20
)

// echoedMembers are those that a response repeats from its request, and that
// differ between requests with the same answer.
var echoedMembers = []string{
	"metadata", "user", "safety_identifier", "previous_response_id", "service_tier",
	"prompt_cache_key", "prompt_cache_options", "prompt_cache_retention",
}

// record is a response as it is stored. Input and body are its content, which is
// kept once for all of a tenant's responses that differ only in the rest.
type record struct {
	id      string
	created time.Time
	echoes  []byte
	// sent marks a response whose client has the id already. Its body is kept as it
	// was sent, with a blank for the id.
	sent        bool
	contentID   string
	input, body []byte
}

// Keep saves a response to req, as the format's Renew made it, so that every
// replica finds its id. It gives up quickly on a database that is down, and
// returns ErrFull rather than drop another id. After an error, the response must
// not be sent.
func (s *Store) Keep(ctx context.Context, owner sqldb.Owner, req *llm.Request, body []byte) error {
	if err := s.options.Shared(); err != nil {
		return err
	}
	r := record{id: gjson.GetBytes(body, "id").Str, created: time.Unix(gjson.GetBytes(body, "created_at").Int(), 0)}
	body, err := responses.Restamp(body, "", time.Unix(0, 0))
	if err != nil {
		return err
	}
	if body, r.echoes, err = splitEchoes(body); err != nil {
		return err
	}
	r.body, r.echoes = s.db.Mask(body), s.db.Mask(r.echoes)
	return s.save(ctx, owner, req, r)
}

// HasRoom reports whether the tenant may be sent a response that is kept only afterwards.
func (s *Store) HasRoom(ctx context.Context, tenant string, req *llm.Request) bool {
	if s.breaker.Do(ctx, s.refreshSize) != nil {
		return false
	}
	s.usage.mu.Lock()
	defer s.usage.mu.Unlock()
	return len(req.Body) < maxContentBytes && s.fits(tenant, int64(rowBytes+len(req.Body)))
}

// KeepSent saves a provider's response that was streamed under an id from
// responses.NewID. The client holds that id, so it is saved even past MaxBytes.
func (s *Store) KeepSent(ctx context.Context, owner sqldb.Owner, req *llm.Request, body []byte) error {
	r := record{id: gjson.GetBytes(body, "id").Str, created: s.db.Now(), sent: true}
	r.body = bytes.ReplaceAll(s.db.Mask(body), []byte(r.id), []byte(blank(0)))
	return s.save(ctx, owner, req, r)
}

// splitEchoes returns a response with null for its echoedMembers, and an object of those.
func splitEchoes(body []byte) (rest, echoes []byte, err error) {
	var members [][]byte
	gjson.ParseBytes(body).ForEach(func(name, value gjson.Result) bool {
		if value.Type != gjson.Null && slices.Contains(echoedMembers, name.Str) {
			members = append(members, []byte(name.Raw+":"+value.Raw))
			body, err = sjson.SetBytes(body, name.Str, nil)
		}
		return err == nil
	})
	return body, fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), err
}

// blank stands in a body for the given line of its row's column fresh.
func blank(line int) string { return "\x00" + strconv.Itoa(line) + "\x00" }

func (s *Store) save(ctx context.Context, owner sqldb.Owner, req *llm.Request, r record) error {
	var items [][]byte
	for _, m := range req.Messages {
		if !m.TopLevel {
			items = append(items, m.Raw)
		}
	}
	r.input = s.db.Mask(fmt.Appendf(nil, "[%s]", bytes.Join(items, []byte(","))))
	hash := s.db.Key.NewHash()
	for _, part := range [][]byte{[]byte(sqldb.Name(owner.Tenant)), {0}, r.input, {0}, r.body} {
		hash.Write(part)
	}
	r.contentID = hex.EncodeToString(hash.Sum(nil)[:16])
	write := func(ctx context.Context) error {
		if err := s.refreshSize(ctx); err != nil {
			return err
		}
		return s.insert(ctx, owner, r)
	}
	switch size := len(r.input) + len(r.body); {
	case size > maxContentBytes && !r.sent:
		return ErrFull
	case size > largeContentBytes && !s.breaker.Open():
		return s.breaker.Try(context.WithoutCancel(ctx), write)
	}
	return s.breaker.Do(ctx, write)
}

func (s *Store) insert(ctx context.Context, owner sqldb.Owner, r record) error {
	size, contentSize := int64(rowBytes+len(r.echoes)), int64(len(r.input)+len(r.body))
	var fresh string
	if r.sent {
		fresh = r.id
	}
	var reserved Size
	err := s.db.Transact(ctx, func(tx sqldb.Tx) error {
		var stored bool
		if err := tx.Row("SELECT EXISTS (SELECT 1 FROM response_contents WHERE id = ?)", r.contentID).Scan(&stored); err != nil {
			return err
		}
		needed := Size{IDs: 1, Bytes: size}
		if !stored {
			needed.Bytes += contentSize
		}
		if !s.reserve(owner.Tenant, needed, r.sent) {
			return ErrFull
		}
		if reserved = needed; !stored {
			err := tx.Exec("INSERT INTO response_contents (id, input, body) VALUES (?, ?, ?)"+s.db.OrIgnore(),
				r.contentID, s.db.Seal(r.input, r.contentID), s.db.Seal(r.body, r.contentID))
			if err != nil {
				return err
			}
		}
		return tx.Exec(`INSERT INTO responses (tenant, end_user, id, content_id, fresh, echoes, size, content_size, created_at)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`, owner.Args(r.id, r.contentID, fresh, s.db.Seal(r.echoes, r.id), size, contentSize, r.created.UnixMilli())...)
	})
	if err != nil {
		s.release(owner.Tenant, reserved)
	}
	return err
}
