package local

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/codec"
)

var endOfTime = position{math.MaxInt64, math.MaxInt64}

const cursorFormat = "%d_%d"

// Scan implements cache.Store. It does not count as a use of the entries.
func (s *Store) Scan(ctx context.Context, sel cache.Selector, cursor string, limit int) ([]*cache.Entry, string, error) {
	before := endOfTime
	if cursor != "" {
		if _, err := fmt.Sscanf(cursor, cursorFormat, &before.created, &before.id); err != nil {
			return nil, "", errors.New("the cursor is not one that this store gave out")
		}
	}
	limit = min(max(limit, 1), math.MaxInt-1)
	var records []*record
	err := s.write(ctx, func() error {
		records = s.catalogue.newest(sel, before, s.now(), limit+1)
		return nil
	})
	if err != nil {
		return nil, "", err
	}
	var next string
	if len(records) > limit {
		records = records[:limit]
		next = fmt.Sprintf(cursorFormat, records[limit-1].created, records[limit-1].id)
	}
	entries, err := s.read(ctx, records)
	if err != nil {
		return nil, "", err
	}
	// An entry may have been removed or replaced since it was selected.
	return slices.DeleteFunc(entries, func(e *cache.Entry) bool { return e == nil || !sel.Matches(e) }), next, nil
}

// Points implements cache.Store. It reads a page at a time, so the caller may
// use the store between points.
func (s *Store) Points(ctx context.Context) iter.Seq2[cache.Point, error] {
	return func(yield func(cache.Point, error) bool) {
		for after := int64(0); ; {
			points, last, err := s.pointsAfter(ctx, after)
			if err != nil {
				yield(cache.Point{}, fmt.Errorf("read vectors: %w", err))
				return
			}
			for _, point := range points {
				if !yield(point, nil) {
					return
				}
			}
			if last == after {
				return
			}
			after = last
		}
	}
}

func (s *Store) pointsAfter(ctx context.Context, id int64) (points []cache.Point, last int64, err error) {
	if err := ctx.Err(); err != nil {
		return nil, 0, err
	}
	now := s.opts.Now()
	err = s.withFile(func(db *database) error {
		rows, err := db.readPoints.Query(id)
		if err != nil {
			return err
		}
		var head, vector sql.RawBytes
		return eachRow(rows, []any{&id, &head, &vector}, func() {
			if point, ok := codec.DecodePoint(head, vector, s.opts.Key, now); ok {
				points = append(points, point)
			}
		})
	})
	return points, id, err
}
