package reviewstore

import (
	"context"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

const (
	// keyPrefix starts as the cache's keys do, so that one ACL rule covers both.
	keyPrefix   = "{reprise:v1}:console:"
	callTimeout = 3 * time.Second
)

// Redis is a Store with a hash for each table, which replicas share.
type Redis struct{ Client goredis.UniversalClient }

// Close closes the client.
func (r Redis) Close() error { return r.Client.Close() }

func (r Redis) do(ctx context.Context, command, table string, args ...string) *goredis.Cmd {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	line := []any{command, keyPrefix + table}
	for _, arg := range args {
		line = append(line, arg)
	}
	return r.Client.Do(ctx, line...)
}

func (r Redis) names(ctx context.Context, table string) ([]string, error) {
	return r.do(ctx, "HKEYS", table).StringSlice()
}

func (r Redis) get(ctx context.Context, table string, names []string) ([][]byte, error) {
	values, err := r.do(ctx, "HMGET", table, names...).Slice()
	rows := make([][]byte, len(values))
	for i, value := range values {
		if text, ok := value.(string); ok {
			rows[i] = []byte(text)
		}
	}
	return rows, err
}

func (r Redis) put(ctx context.Context, table, name string, value []byte) error {
	return r.do(ctx, "HSET", table, name, string(value)).Err()
}

func (r Redis) delete(ctx context.Context, table string, names []string) error {
	return r.do(ctx, "HDEL", table, names...).Err()
}
