package local

import (
	"database/sql"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/codec"
)

// load opens the file and reads what is kept in memory. After an error the
// store holds no entry.
func (s *Store) load() (err error) {
	if s.db, err = openDatabase(s.path(databaseFile), s.opts.MaxBytes, logged, inPlace); err != nil {
		return err
	}
	s.needsReopen = s.db.mode != logged
	if err = s.db.guard(s.loadFlags); err == nil {
		err = s.db.guard(s.loadRecords)
	}
	if err != nil {
		_ = s.db.close() // err says what went wrong
	}
	return err
}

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
		readers.Go(func() error {
			return s.db.guard(func() (err error) {
				sound[i], damaged[i], err = s.db.readRecords(first+i*span, first+(i+1)*span)
				return err
			})
		})
	}
	if err := readers.Wait(); err != nil {
		return err
	}

	// No purge could select a row without a head, so it must not stay. Nor must
	// a row whose key was stored again before it could be deleted.
	s.undeleted = slices.Concat(damaged[:]...)
	records := slices.Concat(sound[:]...)
	s.catalogue.byKey = make(map[cache.Key]*record, len(records))
	for _, r := range records {
		if old := s.catalogue.byKey[r.key]; old != nil {
			old.gone, s.undeleted = true, append(s.undeleted, old)
			s.budget.remove(old)
		}
		s.catalogue.byKey[r.key] = r
		s.budget.add(r)
	}
	s.catalogue.byAge = records
	s.count(len(s.catalogue.byKey))
	return nil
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
