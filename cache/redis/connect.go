package redis

import (
	"fmt"

	goredis "github.com/redis/go-redis/v9"
)

// Connect returns a client of its own for what is kept beside the store. It does
// not wait for the server.
func Connect(url string) (goredis.UniversalClient, error) {
	client, err := newClient(url)
	if err != nil {
		return nil, fmt.Errorf("the Redis URL %w", err)
	}
	return client, nil
}
