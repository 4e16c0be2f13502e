package redis

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/codec"
)

// writeMode tells put.lua why it writes.
type writeMode string

const (
	replace writeMode = "replace"
	move    writeMode = "move"    // an entry that is there already stays
	restore writeMode = "restore" // also on a server that is out of memory
)

// undoTimeout bounds the taking back of a Put, whose own time may have run out.
const undoTimeout = time.Minute

func rowKey(r row) cache.Key { return r.key }

// Put implements cache.Store. An entry that is replaced keeps its vector.
//
// Room is made for all entries before any is written. Each bucket is then
// written in one step, and if one of them refuses, the others are taken back.
func (s *Store) Put(ctx context.Context, epoch uint64, entries ...*cache.Entry) error {
	var rows []row
	var size int64
	need, pins := newNeed(), false
	for _, e := range codec.LastOfEachKey(entries) {
		head, payload := codec.Encode(e, s.opts.Key)
		r := row{key: e.Key, head: string(head), payload: string(payload)}
		if size += r.size(); size > s.opts.MaxBytes {
			return cache.ErrTooLarge
		}
		rows, pins = append(rows, r), pins || e.Pinned
		need.add(e.Key, e.Tenant, r.size())
	}
	buckets, _ := group(s.buckets, rows, rowKey)
	epochs, err := s.epochsOf(ctx, buckets, epoch)
	if err != nil {
		return err
	}
	allowed := (!pins || !s.room.full.Load()) && s.spend(size)
	if allowed && len(buckets) == 1 {
		_, err := s.write(ctx, epochs, rows, replace)
		return err
	}

	before, _, err := s.read(ctx, []layout{s.buckets}, need.keys, payloads)
	if err != nil {
		return err
	}
	if !allowed {
		for _, r := range before {
			if e := r.decodeHead(); e != nil {
				need.growth[e.Tenant] -= r.size()
			}
		}
		if err := s.makeRoom(ctx, need); err != nil {
			return err
		}
	}
	if len(buckets) > 1 {
		ctx = context.WithoutCancel(ctx) // a caller that leaves must not stop the work halfway
	}
	refused, err := s.write(ctx, epochs, rows, replace)
	if err == nil && !allowed {
		err = s.confirmRoom(ctx, need)
	} else if len(buckets) == 1 {
		return err
	}
	if err == nil {
		return nil
	}
	before = slices.DeleteFunc(before, func(r row) bool { return refused[s.buckets.of(r.key)] })
	if undoErr := s.undo(ctx, epochs, before); undoErr != nil {
		return fmt.Errorf("some entries may be stored, so store them all again: %w", errors.Join(err, undoErr))
	}
	return err
}

// undo puts back what was there before. Where a purge has begun since, which
// may have selected that, the entries are removed instead.
func (s *Store) undo(ctx context.Context, epochs fences, before []row) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
	defer cancel()
	replaced := slices.DeleteFunc(slices.Clone(before), func(r row) bool { return r.decodeHead() == nil })
	refused, err := s.write(ctx, epochs, replaced, restore)
	if errors.Is(err, cache.ErrPurged) {
		err = nil
	}
	var added []cache.Key
	for _, r := range before {
		if r.decodeHead() == nil || refused[s.buckets.of(r.key)] {
			added = append(added, r.key)
		}
	}
	rows, _, dropErr := s.read(ctx, []layout{s.buckets}, added, heads)
	if dropErr == nil {
		_, dropErr = s.drop(ctx, s.buckets, recordsOf(rows), "")
	}
	return errors.Join(err, dropErr)
}

// write stores rows whose heads are sound. With an error it returns the buckets
// that are known to be unchanged.
func (s *Store) write(ctx context.Context, values fences, rows []row, mode writeMode) (refused map[bucket]bool, err error) {
	fence := epochFence
	if mode == move {
		fence = moveFence
	}
	buckets, groups := group(s.buckets, rows, rowKey)
	replies, err := s.sendEach(ctx, buckets, func(i int, b bucket) call {
		c := call{script: putScript, keys: b.ledger(b.key(fence)), args: []any{values[b], string(mode), s.opts.Now().UnixMilli()}, large: true}
		for _, r := range groups[i] {
			e := r.decodeHead()
			created := binary.BigEndian.AppendUint64(nil, uint64(codec.Nanos(e.Created))^1<<63)
			// Rounded up, so that a sweep is never early.
			discard := e.Discard.Add(time.Millisecond - 1).UnixMilli()
			c.keys = append(c.keys, b.entry(r.key), b.key(tenantQueue(e.Tenant)))
			c.args = append(c.args, r.key[:], e.Tenant, created, discard, e.Pinned, r.head, r.payload, r.vector)
		}
		return c
	})
	refused = map[bucket]bool{}
	for i, reply := range replies {
		var fromServer goredis.Error
		refused[buckets[i]] = reply.Val() == int64(0) || errors.As(reply.Err(), &fromServer)
		if refused[buckets[i]] && err == nil {
			err = cache.ErrPurged
		}
	}
	return refused, err
}

// PutPoint implements cache.Store. The vector counts towards the size cap.
func (s *Store) PutPoint(ctx context.Context, point cache.Point) error {
	b, vector := s.buckets.of(point.Key), codec.EncodeVector(point.Key, point.Vector, s.opts.Key)
	write := func(evenIfPinned bool) (bool, error) {
		return s.sendOne(ctx, call{script: putPointScript, keys: b.ledger(b.entry(point.Key)), args: []any{point.Key[:], vector, evenIfPinned}}).Bool()
	}
	if s.spend(int64(len(vector))) {
		if done, err := write(!s.room.full.Load()); done || err != nil {
			return err
		}
	}
	rows, _, err := s.read(ctx, []layout{s.buckets}, []cache.Key{point.Key}, vectors)
	if err != nil || rows[0].decodeHead() == nil {
		return err
	}
	need := newNeed()
	need.add(point.Key, rows[0].decodeHead().Tenant, int64(len(vector)-len(rows[0].vector)))
	if err := s.makeRoom(ctx, need); err != nil {
		return err
	}
	if _, err := write(true); err != nil {
		return err
	}
	return s.confirmRoom(ctx, need)
}
