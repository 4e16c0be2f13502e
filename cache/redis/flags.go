package redis

import (
	"context"
	"errors"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/reprise-proxy/reprise/cache/codec"
)

func flagKey(name string) string { return prefix + "flag:" + name }

// milliseconds returns a time to live that Redis accepts.
func milliseconds(ttl time.Duration) int64 { return max(ttl.Milliseconds(), 1) }

// SetFlag implements cache.Flags.
func (s *Store) SetFlag(ctx context.Context, name string, ttl time.Duration) error {
	return s.do(ctx, "SET", flagKey(name), codec.Nanos(s.opts.Now().Add(ttl)), "PX", milliseconds(ttl)).Err()
}

// HasFlag implements cache.Flags.
func (s *Store) HasFlag(ctx context.Context, name string) (bool, error) {
	until, err := s.do(ctx, "GET", flagKey(name)).Int64()
	if errors.Is(err, goredis.Nil) {
		return false, nil
	}
	return until > s.opts.Now().UnixNano(), err
}

// ClearFlag implements cache.Flags.
func (s *Store) ClearFlag(ctx context.Context, name string) error {
	return s.do(ctx, "DEL", flagKey(name)).Err()
}
