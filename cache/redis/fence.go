package redis

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/reprise-proxy/reprise/cache"
)

// A fence is a key of a bucket that holds a random number. A writer reads it
// first, and its write is refused if the fence has been deleted since. A counter
// would repeat itself after a flush, or on an older copy of the data.
const (
	// epochFence guards Put against a purge. Its value is an epoch.
	epochFence = "epoch"
	// moveFence guards the copying of an unsharded entry against its deletion.
	moveFence = "moves"
)

// fences are the values that a writer has read.
type fences map[bucket]uint64

// newEpoch returns a random number from which bucketOfEpoch finds the bucket.
func (s *Store) newEpoch(b bucket) uint64 {
	return (1+rand.Uint64N(1<<55))*uint64(len(s.buckets)) + uint64(max(slices.Index(s.buckets, b), 0))
}

func (s *Store) bucketOfEpoch(epoch uint64) bucket { return s.buckets[epoch%uint64(len(s.buckets))] }

// Epoch implements cache.Store. Each bucket has its own, and Put takes any.
func (s *Store) Epoch(ctx context.Context) (uint64, error) {
	values, err := s.readFences(ctx, epochFence, s.buckets[:1])
	return values[s.buckets[0]], err
}

func (s *Store) readFences(ctx context.Context, name string, buckets []bucket) (fences, error) {
	replies, err := s.sendEach(ctx, buckets, func(_ int, b bucket) call {
		return call{script: fenceScript, keys: []string{b.key(name)}, args: []any{s.newEpoch(b)}}
	})
	values := fences{}
	for i := 0; i < len(replies) && err == nil; i++ {
		values[buckets[i]], err = replies[i].Uint64()
	}
	return values, err
}

// epochsOf returns epochs of the buckets that any purge since epoch will end
// before it searches them. They are read before epoch is checked, and a purge
// deletes all fences twice: if its first round had not yet reached epoch, its
// second comes after these were read.
func (s *Store) epochsOf(ctx context.Context, buckets []bucket, epoch uint64) (fences, error) {
	origin := s.bucketOfEpoch(epoch)
	if len(buckets) == 1 && buckets[0] == origin {
		return fences{origin: epoch}, nil
	}
	values, err := s.readFences(ctx, epochFence, buckets)
	if err != nil {
		return nil, err
	}
	current, err := s.readFences(ctx, epochFence, []bucket{origin})
	if err == nil && current[origin] != epoch {
		return nil, cache.ErrPurged
	}
	return values, err
}

// deleteFences works on a server that is out of memory, as a write would not.
func (s *Store) deleteFences(ctx context.Context) error {
	var calls []call
	for _, b := range slices.Concat(s.buckets, unsharded) {
		calls = append(calls, command("DEL", b.key(epochFence)), command("DEL", b.key(moveFence)))
	}
	_, err := s.send(ctx, calls...)
	return err
}
