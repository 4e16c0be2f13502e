package local

import (
	"database/sql"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/codec"
)

// loadRecords fills the catalogue and the budget from the file. No client is
// served until it ends, so each reader takes a part of the rows.
func (s *Store) loadRecords() error {
	var first int64
	err := s.db.pool.QueryRow("SELECT ifnull((SELECT min(id) FROM entries), 0), ifnull((SELECT max(id) FROM entries), 0)").Scan(&first, &s.lastID)
	if err != nil {
		return err
	}
	var sound, damaged [maxReaders][]*record
	var readers errgroup.Group
	span := (s.lastID-first)/maxReaders + 1
	for i := range int64(maxReaders) {
		readers.Go(func() (err error) {
			sound[i], damaged[i], err = s.db.readRecords(first+i*span, first+(i+1)*span)
			return err
		})
	}
	if err := readers.Wait(); err != nil {
		return err
	}

	records := slices.Concat(sound[:]...)
	s.catalogue.byKey = make(map[cache.Key]*record, len(records))
	for _, r := range records {
		s.budget.add(r)
	}
	s.count(s.catalogue.apply(nil, records))
	// No purge could select a row without a head, so it must not stay.
	return s.db.deleteRows(slices.Concat(damaged[:]...))
}

// readRecords reads the rows from one id up to another, in order.
func (db *database) readRecords(from, to int64) (sound, damaged []*record, err error) {
	rows, err := db.pool.Query(`SELECT id, head, length(payload), ifnull(length(vector), 0)
		FROM entries LEFT JOIN vectors USING (id) WHERE id >= ? AND id < ? ORDER BY id`, from, to)
	if err != nil {
		return nil, nil, err
	}
	var (
		id, payloadSize, vectorSize int64
		head                        sql.RawBytes
	)
	err = eachRow(rows, []any{&id, &head, &payloadSize, &vectorSize}, func() {
		e, err := codec.DecodeHead(head)
		if err != nil {
			damaged = append(damaged, &record{position: position{id: id}, vectorSize: vectorSize})
			return
		}
		r := newRecord(id, e, int64(len(head))+payloadSize)
		r.vectorSize = vectorSize
		sound = append(sound, r)
	})
	return sound, damaged, err
}
