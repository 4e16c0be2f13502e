package local

import (
	"context"
	"fmt"
	"slices"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/codec"
)

// Put implements cache.Store. An entry that is replaced keeps its vector.
func (s *Store) Put(ctx context.Context, epoch uint64, entries ...*cache.Entry) error {
	entries = codec.LastOfEachKey(entries)
	return s.write(ctx, func() error {
		if epoch != s.epoch.Load() {
			return cache.ErrPurged
		}
		var replaced, added []*record
		incoming := map[tenantName]int64{}
		for _, e := range entries {
			s.lastID++
			r := newRecord(s.lastID, e, codec.Size(e, s.opts.Key))
			if old := s.catalogue.find(e.Key); old != nil {
				r.id, r.vectorSize = old.id, old.vectorSize
				replaced = append(replaced, old)
			}
			added = append(added, r)
			incoming[r.tenant] += r.size()
		}
		victims, err := s.admit(replaced, incoming, func() error { return s.writeRows(ctx, added, entries) })
		if err != nil {
			return err
		}
		for _, r := range added {
			s.budget.add(r)
		}
		s.publish(slices.Concat(replaced, victims), added)
		s.report(victims, cache.Evicted)
		return nil
	})
}

func (s *Store) writeRows(ctx context.Context, records []*record, entries []*cache.Entry) error {
	for i, e := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		head, payload := codec.Encode(e, s.opts.Key)
		if err := run(s.db.putEntry, records[i].id, head, payload); err != nil {
			return err
		}
	}
	return nil
}

// PutPoint implements cache.Store. The vector counts towards the size cap.
func (s *Store) PutPoint(ctx context.Context, point cache.Point) error {
	vector := codec.EncodeVector(point.Key, point.Vector, s.opts.Key)
	return s.write(ctx, func() error {
		r := s.catalogue.find(point.Key)
		if r == nil {
			return nil
		}
		incoming := map[tenantName]int64{r.tenant: r.entrySize + int64(len(vector))}
		victims, err := s.admit([]*record{r}, incoming, func() error { return run(s.db.putVector, r.id, vector) })
		if err != nil {
			return err
		}
		r.vectorSize = int64(len(vector))
		s.budget.add(r)
		s.publish(victims, nil)
		s.report(victims, cache.Evicted)
		return nil
	})
}

// admit takes the replaced records out of the budget, makes room for the
// incoming bytes, and commits insert together with the deletion of the victims
// that it returns. After an error nothing has changed.
func (s *Store) admit(replaced []*record, incoming map[tenantName]int64, insert func() error) ([]*record, error) {
	for _, r := range replaced {
		s.budget.remove(r)
	}
	victims, ok := s.budget.makeRoom(incoming, s.now())
	if !ok {
		s.budget.restore(replaced)
		return nil, cache.ErrTooLarge
	}
	err := s.db.transact(func() error {
		if err := s.db.deleteRows(victims); err != nil {
			return err
		}
		return insert()
	})
	if err != nil {
		s.budget.restore(slices.Concat(victims, replaced))
		return nil, fmt.Errorf("write to the cache: %w", err)
	}
	return victims, nil
}

// publish shows readers a change.
func (s *Store) publish(removed, added []*record) {
	s.count(s.catalogue.apply(removed, added))
	for _, r := range removed {
		s.hot.Delete(r)
	}
}
