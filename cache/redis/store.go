// Package redis is the Store that replicas share. It keeps no entry in the
// process, so what one replica stores or purges holds on all of them at once.
package redis

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/codec"
)

// upkeepTimeout bounds a step of the work in the background.
const upkeepTimeout = 5 * time.Second

// Store is a cache.Store and a cache.Claimer on Redis.
type Store struct {
	opts    cache.StoreOptions
	client  goredis.UniversalClient
	buckets layout
	// moving is true while a Cluster may hold entries in the unsharded layout.
	moving atomic.Bool
	room   room

	// Work in the background runs until life ends.
	life    context.Context
	end     context.CancelFunc
	workers sync.WaitGroup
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
	if _, cluster := client.(*goredis.ClusterClient); cluster {
		return newStore(client, sharded(), opts), nil
	}
	return newStore(client, unsharded, opts), nil
}

func newStore(client goredis.UniversalClient, buckets layout, opts cache.StoreOptions) *Store {
	s := &Store{opts: codec.WithDefaults(opts), client: client, buckets: buckets, close: sync.OnceValue(client.Close)}
	s.life, s.end = context.WithCancel(context.Background())
	s.room.low, s.room.evicting = make(chan struct{}, 1), make(chan struct{}, 1)
	if len(buckets) > 1 {
		s.moving.Store(true)
		s.eachSecond(s.moveAll)
	}
	if cluster, ok := client.(*goredis.ClusterClient); ok {
		s.eachSecond(func(ctx context.Context) { findMasters(ctx, cluster) })
	}
	s.eachSecond(s.sweep)
	s.eachSecond(s.offerAllowance)
	s.workers.Go(s.renewAllowance)
	go warmUp(s.life, client) // it ends when the client is closed
	return s
}

func (s *Store) eachSecond(work func(context.Context)) {
	s.workers.Go(func() {
		for {
			select {
			case <-time.After(time.Second):
				work(s.life)
			case <-s.life.Done():
				return
			}
		}
	})
}

// Close ends the connections.
func (s *Store) Close() error {
	s.end()
	s.workers.Wait()
	return s.close()
}

// layouts returns where entries may be. A copy in the first is the newer one.
func (s *Store) layouts() []layout {
	if s.moving.Load() {
		return []layout{s.buckets, unsharded}
	}
	return []layout{s.buckets}
}

// row is an entry as it is stored. Its head is empty if there is none.
type row struct {
	key                   cache.Key
	head, payload, vector string
}

func (r row) size() int64 { return int64(len(r.head) + len(r.payload) + len(r.vector)) }

// decodeHead returns nil if the entry is absent or its head is damaged.
func (r row) decodeHead() *cache.Entry {
	if e, err := codec.DecodeHead([]byte(r.head)); err == nil {
		return e
	}
	return nil
}

// decode returns nil for an entry that is absent, discarded or under another key.
func (s *Store) decode(r row) *cache.Entry {
	if r.head == "" {
		return nil
	}
	if e, err := codec.Decode([]byte(r.head), []byte(r.payload), s.opts.Key); err == nil && e.Key == r.key && e.Discard.After(s.opts.Now()) {
		return e
	}
	return nil
}

// reading says what read.lua returns beside the heads. A lookup also marks the
// entries as used, and returns an epoch.
type reading struct {
	payloadField, vectorField string
	lookup                    bool
}

var (
	heads    = reading{}
	payloads = reading{payloadField: "p"}
	vectors  = reading{vectorField: "v"}
	whole    = reading{payloadField: "p", vectorField: "v"}
	lookup   = reading{payloadField: "p", lookup: true}
)

// read returns a row for each key in one round trip, from the first of the
// layouts that has it.
func (s *Store) read(ctx context.Context, layouts []layout, keys []cache.Key, what reading) (rows []row, epoch uint64, err error) {
	rows = make([]row, len(keys))
	positions := make([]int, len(keys))
	for i, key := range keys {
		rows[i].key, positions[i] = key, i
	}
	var buckets []bucket
	var groups [][]int
	for _, l := range layouts {
		b, g := group(l, positions, func(i int) cache.Key { return keys[i] })
		buckets, groups = append(buckets, b...), append(groups, g...)
	}
	lists, err := s.lists(ctx, buckets, func(i int, b bucket) call {
		c := call{script: readScript, keys: []string{b.key(epochFence), b.key("age"), b.key("queue")}, args: []any{what.payloadField, what.vectorField}}
		c.large = what != heads && len(keys) > 1
		for _, position := range groups[i] {
			c.keys = append(c.keys, b.entry(keys[position]))
		}
		if what.lookup {
			c.args = append(c.args, s.newEpoch(b))
		}
		return c
	})
	if err != nil {
		return nil, 0, err
	}
	for i, fields := range lists {
		for j, position := range groups[i] {
			if rows[position].head == "" {
				rows[position] = row{keys[position], fields[3*j], fields[3*j+1], fields[3*j+2]}
			}
		}
	}
	if what.lookup && len(lists) > 0 {
		epoch, err = strconv.ParseUint(lists[0][len(lists[0])-1], 10, 64)
	}
	return rows, epoch, err
}

// Get implements cache.Store in one round trip.
func (s *Store) Get(ctx context.Context, keys ...cache.Key) ([]*cache.Entry, error) {
	entries, _, err := s.GetWithEpoch(ctx, keys...)
	return entries, err
}

// GetWithEpoch is Get and, given any key, Epoch in one round trip.
func (s *Store) GetWithEpoch(ctx context.Context, keys ...cache.Key) ([]*cache.Entry, uint64, error) {
	rows, epoch, err := s.read(ctx, s.layouts(), keys, lookup)
	if err != nil {
		return nil, 0, err
	}
	entries := make([]*cache.Entry, len(rows))
	for i, r := range rows {
		entries[i] = s.decode(r)
	}
	return entries, epoch, nil
}

// Stats implements cache.Store.
func (s *Store) Stats(ctx context.Context) (stats cache.StoreStats, err error) {
	var calls []call
	for _, b := range slices.Concat(s.layouts()...) {
		calls = append(calls, command("ZCARD", b.key("age")), bytesIn(b))
	}
	replies, err := s.send(ctx, calls...)
	if err != nil {
		return stats, err
	}
	for pair := range slices.Chunk(replies, 2) {
		stats.Entries += number(pair[0])
		stats.Bytes += number(pair[1])
	}
	return stats, nil
}

func bytesIn(b bucket) call { return command("HGET", b.key("records"), "bytes") }

// number returns zero for a reply that is empty.
func number(reply *goredis.Cmd) int64 {
	n, _ := reply.Int64()
	return n
}
