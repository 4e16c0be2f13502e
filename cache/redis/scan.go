package redis

import (
	"context"
	"encoding/hex"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/codec"
)

// pageSize is how many entries a script visits. The server does nothing else
// in the meantime.
const pageSize = 256

// pageDepth is how many entries of each bucket one step of a long job takes.
func (l layout) pageDepth() int { return min(pageSize, 16*pageSize/len(l)) }

// positions returns up to depth positions of each bucket, newest first, that are
// older than the position before, unless that is empty. A position is an entry's
// creation time and key.
func (s *Store) positions(ctx context.Context, layouts []layout, before string, depth int) (positions []string, complete bool, err error) {
	from := "+"
	if before != "" {
		from = "(" + before
	}
	lists, err := s.lists(ctx, slices.Concat(layouts...), func(_ int, b bucket) call {
		return command("ZREVRANGEBYLEX", b.key("age"), from, "-", "LIMIT", 0, depth)
	})
	positions, complete = merge(lists, depth, func(a, b string) int { return strings.Compare(b, a) })
	return slices.Compact(positions), complete, err
}

func (s *Store) readAt(ctx context.Context, layouts []layout, positions []string, what reading) ([]row, error) {
	keys := make([]cache.Key, len(positions))
	for i, position := range positions {
		keys[i] = keyAtEnd(position)
	}
	rows, _, err := s.read(ctx, layouts, keys, what)
	return rows, err
}

// pages yields all entries, or only the one with a key that is not zero.
func (s *Store) pages(ctx context.Context, layouts []layout, only cache.Key, what reading) iter.Seq2[[]row, error] {
	return func(yield func([]row, error) bool) {
		if only != (cache.Key{}) {
			yield(s.readAt(ctx, layouts, []string{string(only[:])}, what))
			return
		}
		for before := ""; ; {
			positions, complete, err := s.positions(ctx, layouts, before, layouts[0].pageDepth())
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(s.readAt(ctx, layouts, positions, what)) || complete {
				return
			}
			before = positions[len(positions)-1]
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
	layouts, positions, complete := s.layouts(), []string{string(sel.Key[:])}, true
	if sel.Key == (cache.Key{}) {
		// Enough of each bucket that the page is seldom short.
		depth := min(count, 8+2*count/len(layouts[len(layouts)-1]))
		if positions, complete, err = s.positions(ctx, layouts, string(before), depth); err != nil {
			return nil, "", err
		}
	}
	rows, err := s.readAt(ctx, layouts, positions[:min(count, len(positions))], payloads)
	if err != nil {
		return nil, "", err
	}
	var entries []*cache.Entry
	seen := 0
	for ; seen < len(rows) && len(entries) < limit; seen++ {
		if e := s.decode(rows[seen]); e != nil && sel.Matches(e) {
			entries = append(entries, e)
		}
	}
	if complete && seen == len(positions) {
		return entries, "", nil
	}
	return entries, hex.EncodeToString([]byte(positions[seen-1])), nil
}

// Points implements cache.Store.
func (s *Store) Points(ctx context.Context) iter.Seq2[cache.Point, error] {
	return func(yield func(cache.Point, error) bool) {
		for rows, err := range s.pages(ctx, s.layouts(), cache.Key{}, vectors) {
			if err != nil {
				yield(cache.Point{}, err)
				return
			}
			for _, r := range rows {
				point, ok := codec.DecodePoint([]byte(r.head), []byte(r.vector), s.opts.Key, s.opts.Now())
				if ok && !yield(point, nil) {
					return
				}
			}
		}
	}
}
