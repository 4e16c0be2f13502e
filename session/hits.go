package session

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/reprise-proxy/reprise/llm"
	"github.com/reprise-proxy/reprise/llm/responses"
)

// maxKnownContents is how many contents a process remembers having saved.
const maxKnownContents = 50_000

// ErrUnreadableHit reports a cached answer that is not a response.
var ErrUnreadableHit = errors.New("the cached answer cannot be read")

// KeepHit returns a cached answer as a response to req, under an id that every
// replica finds for 30 days. It gives up quickly on a database that is down.
func (s *Store) KeepHit(ctx context.Context, owner Owner, req *llm.Request, answer []byte) ([]byte, error) {
	now, of := s.options.Now(), contentOf(owner, req, answer)
	id, saved := s.series.next(of, now)
	if !saved {
		id = responses.NewID(now)
	}
	body, err := responses.RenewAs(answer, req, id, now)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreadableHit, err)
	}
	if !saved {
		err = s.saveHit(ctx, &series{id: id, of: of, start: now}, req, body)
	}
	return body, err
}

// saveHit writes a hit's row. If its content has been hit before, the row also
// stands for the hits that follow.
func (s *Store) saveHit(ctx context.Context, hit *series, req *llm.Request, body []byte) error {
	hit.contentID = s.contentID(hit.of)
	input, body := s.seal(s.mask(jsonArray(inputOf(req))), hit.contentID), s.seal(s.mask(body), hit.contentID)
	_, repeats := s.knownContents.GetIfPresent(hit.of)
	err := s.optional(ctx, cmp.Or(s.options.HitTimeout, optionalTimeout), func(tx tx) (err error) {
		ids := 1
		if repeats {
			ids = seriesLength
			if hit.removals, err = tx.removals(); err != nil {
				return err
			}
		}
		err = tx.exec("INSERT INTO response_contents (id, input, body) VALUES (?, ?, ?)"+tx.db.dialect.orIgnore(), hit.contentID, input, body)
		if err != nil {
			return err
		}
		return tx.exec("INSERT INTO responses (tenant, end_user, id, content_id, fresh, ids, created_at) VALUES (?, ?, ?, ?, '', ?, ?)",
			hit.of.args(hit.id, hit.contentID, ids, hit.start.UnixMilli())...)
	})
	switch {
	case err != nil:
	case repeats:
		// A series expires with its first id, so it is short beside the retention.
		hit.end = hit.start.Add(min(time.Minute, s.responseTime()/100))
		hit.trustedUntil = hit.start.Add(removalNotice)
		s.series.add(hit)
	default:
		s.knownContents.Set(hit.of, struct{}{})
	}
	return err
}

func inputOf(req *llm.Request) (items [][]byte) {
	for _, m := range req.Messages {
		if !m.TopLevel {
			items = append(items, m.Raw)
		}
	}
	return items
}

// content stands for hits that differ in nothing but their ids and times. The
// quick hash only has to tell one owner's contents apart.
type content struct {
	Owner
	hash xxh3.Uint128
}

func contentOf(owner Owner, req *llm.Request, answer []byte) content {
	var hash xxh3.Hasher
	// A restored request holds more messages than its body does.
	for _, part := range append(inputOf(req), req.Body, answer) {
		_, _ = hash.Write(part) // a hash does not fail
		_, _ = hash.WriteString("\x00")
	}
	return content{owner, hash.Sum128()}
}

// contentID names a content in the database. The salt is never stored, so the id
// cannot be used to confirm a guess at what is encrypted.
func (s *Store) contentID(c content) string {
	hash := c.hash.Bytes()
	sum := sha256.Sum256(append([]byte(s.salt+name(c.Tenant)+"\x00"+name(c.User)), hash[:]...))
	return hex.EncodeToString(sum[:16])
}
