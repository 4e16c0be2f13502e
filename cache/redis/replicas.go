package redis

import (
	"context"
	"slices"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

// The times are Redis's own, so that the replicas' clocks need not agree.
var announceScript = goredis.NewScript(`
	local time = redis.call('TIME')
	local now = time[1] * 1000 + math.floor(time[2] / 1000)
	redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - ARGV[2])
	redis.call('ZADD', KEYS[1], now, ARGV[1])
	redis.call('PEXPIRE', KEYS[1], ARGV[2])
	return redis.call('ZRANGE', KEYS[1], 0, -1, 'WITHSCORES')`)

// Announce says that the replica with this name is running. It returns the others
// that have said so within ttl, each with a stamp that changes when it does again.
func (s *Store) Announce(ctx context.Context, name string, ttl time.Duration) (map[string]string, error) {
	reply, err := s.run(ctx, announceScript, prefix+"replicas", name, milliseconds(ttl)).StringSlice()
	others := map[string]string{}
	for pair := range slices.Chunk(reply, 2) {
		if pair[0] != name {
			others[pair[0]] = pair[1]
		}
	}
	return others, err
}
