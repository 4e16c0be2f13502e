// Package redis is the Store that replicas share. It keeps nothing in the
// process, so what one replica stores or purges holds on all of them at once.
package redis

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/codec"
)

// Store is a cache.Store and a cache.Claimer on Redis.
type Store struct {
	opts   cache.StoreOptions
	client goredis.UniversalClient

	// Work in the background runs until life ends.
	life    context.Context
	end     context.CancelFunc
	sweeper sync.WaitGroup
	close   func() error
}

var (
	_ cache.Store   = (*Store)(nil)
	_ cache.Claimer = (*Store)(nil)
)

// Open returns a store without waiting for the server. It fails only for a bad
// URL; docs/stores.md lists the forms.
func Open(url string, opts cache.StoreOptions) (*Store, error) {
	client, err := newClient(url)
	if err != nil {
		return nil, fmt.Errorf("the Redis URL %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	s := &Store{opts: codec.WithDefaults(opts), client: client, life: ctx, end: cancel}
	s.close = sync.OnceValue(client.Close)
	s.sweeper.Go(func() { s.sweepUntil(ctx) })
	return s, nil
}

// Close ends the connections.
func (s *Store) Close() error {
	s.end()
	s.sweeper.Wait()
	return s.close()
}

// Get implements cache.Store in one round trip.
func (s *Store) Get(ctx context.Context, keys ...cache.Key) ([]*cache.Entry, error) {
	reply, err := s.run(ctx, getScript, prefix, appendKeys(nil, keys)...).StringSlice()
	if err != nil {
		return nil, err
	}
	entries := make([]*cache.Entry, len(keys))
	for i, key := range keys {
		if e := s.decode(reply[2*i], reply[2*i+1]); e != nil && e.Key == key {
			entries[i] = e
		}
	}
	return entries, nil
}

// decode returns nil for an entry that is absent, discarded or under another key.
func (s *Store) decode(head, payload string) *cache.Entry {
	if e, err := codec.Decode([]byte(head), []byte(payload), s.opts.Key); err == nil && e.Discard.After(s.opts.Now()) {
		return e
	}
	return nil
}

// Epoch implements cache.Store. An epoch is drawn at random after each purge.
// A counter would repeat itself after a flush, or on an older copy of the data.
func (s *Store) Epoch(ctx context.Context) (uint64, error) {
	return s.run(ctx, epochScript, prefix, 1+rand.Uint64N(math.MaxUint64)).Uint64()
}

// Put implements cache.Store. An entry that is replaced keeps its vector.
func (s *Store) Put(ctx context.Context, epoch uint64, entries ...*cache.Entry) error {
	args := append(s.limits(), epoch)
	var size int64
	for _, e := range codec.LastOfEachKey(entries) {
		head, payload := codec.Encode(e, s.opts.Key)
		if size += int64(len(head) + len(payload)); size > s.opts.MaxBytes {
			return cache.ErrTooLarge
		}
		created := binary.BigEndian.AppendUint64(nil, uint64(codec.Nanos(e.Created))^1<<63)
		// Rounded up, so that a sweep is never early.
		discard := e.Discard.Add(time.Millisecond - 1).UnixMilli()
		args = append(args, e.Key[:], e.Tenant, created, discard, e.Pinned, head, payload)
	}
	_, err := s.removed(s.run(ctx, putScript, prefix, args...), cache.Evicted)
	return err
}

// PutPoint implements cache.Store. The vector counts towards the size cap.
func (s *Store) PutPoint(ctx context.Context, point cache.Point) error {
	args := append(s.limits(), point.Key[:], codec.EncodeVector(point.Key, point.Vector, s.opts.Key))
	_, err := s.removed(s.run(ctx, putPointScript, prefix, args...), cache.Evicted)
	return err
}

// limits returns the arguments of room.lua.
func (s *Store) limits() []any {
	return []any{s.opts.Now().UnixMilli(), s.opts.MaxBytes, codec.ShareBytes(s.opts)}
}

// removed reads the reply of a script that drops entries. It tells OnRemove of
// those that had expired and of those that left for cause, and counts by cause.
func (s *Store) removed(reply *goredis.Cmd, cause cache.Removal) (map[cache.Removal]int, error) {
	switch reply.Val() {
	case "purged":
		return nil, cache.ErrPurged
	case "too large":
		return nil, cache.ErrTooLarge
	}
	lists, err := reply.Slice()
	if err != nil {
		return nil, err
	}
	counts := map[cache.Removal]int{}
	for i, cause := range []cache.Removal{cache.Expired, cause} {
		names, err := goredis.NewCmdResult(lists[i], nil).StringSlice()
		if err != nil {
			return nil, err
		}
		keys := make([]cache.Key, len(names))
		for j, name := range names {
			copy(keys[j][:], name)
		}
		if counts[cause] += len(keys); len(keys) > 0 {
			s.opts.OnRemove(cause, keys)
		}
	}
	return counts, nil
}

// Stats implements cache.Store.
func (s *Store) Stats(ctx context.Context) (cache.StoreStats, error) {
	reply, err := s.run(ctx, statsScript, prefix).Int64Slice()
	if err != nil {
		return cache.StoreStats{}, err
	}
	return cache.StoreStats{Entries: reply[0], Bytes: reply[1]}, nil
}

func appendKeys(args []any, keys []cache.Key) []any {
	for _, key := range keys {
		args = append(args, key[:])
	}
	return args
}
