package session

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"io"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/reprise-proxy/reprise/llm"
)

// Hit is a cached answer under an id of Reprise's own.
type Hit struct {
	ID      string
	Request *llm.Request
	Body    []byte
	// Fresh holds the words in Body that were made for this hit alone: ids and
	// times. An owner's hits that differ in nothing else share one stored copy.
	Fresh []string
}

const (
	insertResponses = "INSERT INTO responses (tenant, end_user, id, content_id, fresh, created_at) VALUES "
	responseValues  = "(?, ?, ?, ?, ?, ?)"
	// maxSharedCommit is how many hits one statement saves.
	maxSharedCommit = 32
	// maxKnownContents is how many contents a process remembers having saved.
	maxKnownContents = 50_000
)

// SaveResponse keeps a hit for 30 days. Once it returns nil, every replica finds
// the id. It gives up quickly on a database that is down.
func (s *Store) SaveResponse(ctx context.Context, owner Owner, hit Hit) error {
	contentID := s.contentID(owner, hit)
	values := owner.args(name(hit.ID), contentID, strings.Join(hit.Fresh, "\n"), s.now())
	// If the content has been deleted meanwhile, the foreign key says so.
	if _, known := s.knownContents.GetIfPresent(contentID); known {
		err := s.insertWithOthers(values)
		if err == nil {
			return nil
		}
		s.knownContents.Invalidate(contentID)
		if errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}

	var template bytes.Buffer
	writeTemplate(&template, s.mask(hit.Body), hit.Fresh)
	input, body := s.seal(s.mask(jsonArray(inputOf(hit.Request))), contentID), s.seal(template.Bytes(), contentID)
	err := s.optional(ctx, s.hitTimeout(), func(tx tx) error {
		err := tx.exec("INSERT INTO response_contents (id, input, body) VALUES (?, ?, ?)"+tx.db.dialect.orIgnore(), contentID, input, body)
		if err != nil {
			return err
		}
		return tx.exec(insertResponses+responseValues, values...)
	})
	if err == nil {
		s.knownContents.Set(contentID, struct{}{})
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

// contentID names a hit's input and template. The quick hash only has to tell
// one owner's contents apart. The salt is never stored, so the id cannot be used
// to confirm a guess at what is encrypted.
func (s *Store) contentID(owner Owner, hit Hit) string {
	var quick xxh3.Hasher
	for _, item := range inputOf(hit.Request) {
		_, _ = quick.Write(item) // a hash does not fail
	}
	_, _ = quick.WriteString("\x00")
	writeTemplate(&quick, hit.Body, hit.Fresh)
	content := quick.Sum128().Bytes()
	sum := sha256.Sum256(append([]byte(s.salt+name(owner.Tenant)+"\x00"+name(owner.User)), content[:]...))
	return hex.EncodeToString(sum[:16])
}

// blank stands in a template for a fresh word. JSON cannot hold a NUL.
func blank(index int) string { return "\x00" + strconv.Itoa(index) + "\x00" }

// writeTemplate writes body to memory, with blanks in place of the fresh words.
func writeTemplate(w io.Writer, body []byte, fresh []string) {
	if len(fresh) == 0 {
		_, _ = w.Write(body)
		return
	}
	last := len(fresh) - 1
	for {
		before, after, found := bytes.Cut(body, []byte(fresh[last]))
		writeTemplate(w, before, fresh[:last])
		if !found {
			return
		}
		_, _ = io.WriteString(w, blank(last))
		body = after
	}
}

func fillTemplate(template []byte, fresh string) []byte {
	var pairs []string
	for i, word := range strings.Split(fresh, "\n") {
		pairs = append(pairs, blank(i), word)
	}
	return []byte(strings.NewReplacer(pairs...).Replace(string(template)))
}

func (s *Store) hitTimeout() time.Duration { return cmp.Or(s.options.HitTimeout, optionalTimeout) }

// queuedHit is a row of the table responses that waits for its commit.
type queuedHit struct {
	values []any
	saved  chan error
}

func (s *Store) insertWithOthers(values []any) error {
	timeout := time.NewTimer(s.hitTimeout())
	defer timeout.Stop()
	hit := queuedHit{values, make(chan error, 1)}
	select {
	case s.hits <- hit:
	case <-timeout.C:
		return context.DeadlineExceeded
	}
	select {
	case err := <-hit.saved:
		return err
	case <-timeout.C:
		return context.DeadlineExceeded
	}
}

// commitHits saves the hits that are waiting at one moment in one statement,
// since a commit costs many times what a row does.
func (s *Store) commitHits() {
	statements := map[int]*sql.Stmt{} // by number of rows; closed with the database
	insert := func(rows int, values []any) (err error) {
		ctx, cancel := context.WithTimeout(s.life, max(s.hitTimeout(), optionalTimeout))
		defer cancel()
		if statements[rows] == nil {
			if statements[rows], err = s.db.PrepareContext(ctx, s.db.dialect.bind(insertResponses+list(responseValues, rows))); err != nil {
				return err
			}
		}
		_, err = statements[rows].ExecContext(ctx, values...)
		return err
	}
	for {
		var batch []queuedHit
		select {
		case first := <-s.hits:
			batch = append(batch, first)
		case <-s.life.Done():
			return
		}
		runtime.Gosched() // lets requests that are ready to run catch up
		values := slices.Clone(batch[0].values)
		for len(s.hits) > 0 && len(batch) < maxSharedCommit {
			next := <-s.hits
			batch, values = append(batch, next), append(values, next.values...)
		}
		err := insert(len(batch), values)
		for _, hit := range batch {
			hit.saved <- err
		}
	}
}
