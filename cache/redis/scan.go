package redis

import (
	"context"
	"encoding/hex"
	"errors"
	"iter"
	"slices"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/codec"
)

// pageSize is how many entries a script visits. The server does nothing else
// in the meantime.
const pageSize = 256

// The fields of an entry's hash that page.lua can read beside its head.
const (
	noField      = ""
	payloadField = "p"
	vectorField  = "v"
)

// row is an entry as page.lua reads it. The head is empty if Redis has expired
// or evicted the entry.
type row struct{ position, head, field string }

// page reads up to count entries, newest first, that are older than the
// position before, unless that is empty. With a key it reads only that entry.
func (s *Store) page(ctx context.Context, only cache.Key, before string, count int, field string) (rows []row, next string, err error) {
	from, key := "+", ""
	if before != "" {
		from = "(" + before
	}
	if only != (cache.Key{}) {
		key = string(only[:])
	}
	reply, err := s.run(ctx, pageScript, prefix, from, count, field, key).StringSlice()
	for fields := range slices.Chunk(reply, 3) {
		rows = append(rows, row{fields[0], fields[1], fields[2]})
	}
	if len(rows) == count && key == "" {
		next = rows[count-1].position
	}
	return rows, next, err
}

func (s *Store) pages(ctx context.Context, only cache.Key, field string) iter.Seq2[[]row, error] {
	return func(yield func([]row, error) bool) {
		for before := ""; ; {
			rows, next, err := s.page(ctx, only, before, pageSize, field)
			if !yield(rows, err) || next == "" {
				return
			}
			before = next
		}
	}
}

// Scan implements cache.Store. It looks at no more than pageSize
// entries, so a narrow selector gives short or empty pages.
func (s *Store) Scan(ctx context.Context, sel cache.Selector, cursor string, limit int) ([]*cache.Entry, string, error) {
	before, err := hex.DecodeString(cursor)
	if err != nil {
		return nil, "", errors.New("the cursor is not one that this store gave out")
	}
	limit = max(limit, 1)
	count := pageSize
	if sel == (cache.Selector{}) {
		count = min(limit, pageSize)
	}
	rows, next, err := s.page(ctx, sel.Key, string(before), count, payloadField)
	if err != nil {
		return nil, "", err
	}
	var entries []*cache.Entry
	for i, row := range rows {
		if len(entries) == limit {
			next = rows[i-1].position
			break
		}
		if e := s.decode(row.head, row.field); e != nil && sel.Matches(e) {
			entries = append(entries, e)
		}
	}
	return entries, hex.EncodeToString([]byte(next)), nil
}

// Points implements cache.Store.
func (s *Store) Points(ctx context.Context) iter.Seq2[cache.Point, error] {
	return func(yield func(cache.Point, error) bool) {
		for rows, err := range s.pages(ctx, cache.Key{}, vectorField) {
			if err != nil {
				yield(cache.Point{}, err)
				return
			}
			for _, row := range rows {
				point, ok := codec.DecodePoint([]byte(row.head), []byte(row.field), s.opts.Key, s.opts.Now())
				if ok && !yield(point, nil) {
					return
				}
			}
		}
	}
}
