package daily

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	goredis "github.com/redis/go-redis/v9"
)

const (
	// A sheet is a hash, and the sorted set at indexKey lists them. No key has a
	// time to live, which would let Redis evict it under a volatile-* policy. They
	// start as the cache's keys do, so that one ACL rule covers both.
	keyPrefix = "{reprise:v1}:daily:"
	indexKey  = keyPrefix + "sheets"
	// markPrefix starts the fields that hold the last batch of each writer.
	markPrefix = "\x00"
	// rowsPerCall keeps one script from holding Redis up.
	rowsPerCall = 128
)

// addScript takes a mark's field, a batch's number, and pairs of key and figures.
// It writes once, so that it does all of its work or none.
const addScript = `
if tonumber(redis.call('HGET', KEYS[1], ARGV[1]) or 0) >= tonumber(ARGV[2]) then return 0 end
local fields = {ARGV[1], ARGV[2]}
for i = 3, #ARGV, 2 do
  local stored, sums = string.gmatch(redis.call('HGET', KEYS[1], ARGV[i]) or '', '%S+'), {}
  for figure in string.gmatch(ARGV[i + 1], '%S+') do
    sums[#sums + 1] = string.format('%.15g', tonumber(figure) + tonumber(stored() or 0))
  end
  fields[i], fields[i + 1] = ARGV[i], table.concat(sums, ' ')
end
return redis.call('HSET', KEYS[1], unpack(fields))`

type redisStore struct{ client goredis.UniversalClient }

// OnRedis returns a Store that replicas share. It takes over the client.
func OnRedis(client goredis.UniversalClient) Store { return redisStore{client} }

func (s redisStore) close() error { return s.client.Close() }

func (s redisStore) add(ctx context.Context, b *batch) error {
	_, err := s.client.Pipelined(ctx, func(pipe goredis.Pipeliner) error {
		for sheet, rows := range b.Sheets {
			pipe.ZAdd(ctx, indexKey, goredis.Z{Member: sheet})
			// In this order, a second try sends the same rows under each mark.
			for part, keys := range slices.Collect(slices.Chunk(slices.Sorted(maps.Keys(rows)), rowsPerCall)) {
				args := []any{markPrefix + b.Writer + strconv.Itoa(part), b.Number}
				for _, key := range keys {
					args = append(args, key, rows[key].encode())
				}
				pipe.Eval(ctx, addScript, []string{keyPrefix + sheet}, args...)
			}
		}
		return nil
	})
	return err
}

func (s redisStore) read(ctx context.Context, sheets []string, visit func(int, string, Totals)) error {
	for i, sheet := range sheets {
		rows, err := s.client.HGetAll(ctx, keyPrefix+sheet).Result()
		if err != nil {
			return err
		}
		for key, stored := range rows {
			if strings.HasPrefix(key, markPrefix) {
				continue
			}
			t, err := decode(stored)
			if err != nil {
				return err
			}
			visit(i, key, t)
		}
	}
	return nil
}

func (s redisStore) prune(ctx context.Context, month string) error {
	old, err := s.client.ZRangeArgs(ctx, goredis.ZRangeArgs{Key: indexKey, ByLex: true, Start: "-", Stop: "(" + month}).Result()
	if err != nil || len(old) == 0 {
		return err
	}
	_, err = s.client.Pipelined(ctx, func(pipe goredis.Pipeliner) error {
		for _, sheet := range old {
			pipe.Unlink(ctx, keyPrefix+sheet)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.client.ZRemRangeByLex(ctx, indexKey, "-", "("+month).Err()
}
