package redis

import (
	"context"
	_ "embed"
	"fmt"

	goredis "github.com/redis/go-redis/v9"
)

// prefix starts every key. It holds the format version, so that versions never
// read each other's keys. Its braces put all keys in one slot of a cluster,
// which is what lets a script check the epoch, evict and write in one step.
const prefix = "{reprise:v1}:"

var (
	//go:embed lua/ledger.lua
	ledgerSource string
	//go:embed lua/room.lua
	roomSource string
	//go:embed lua/put.lua
	putSource string
	//go:embed lua/putpoint.lua
	putPointSource string
	//go:embed lua/get.lua
	getSource string
	//go:embed lua/page.lua
	pageSource string
	//go:embed lua/delete.lua
	deleteSource string
	//go:embed lua/sweep.lua
	sweepSource string
)

var (
	putScript      = goredis.NewScript(ledgerSource + roomSource + putSource)
	putPointScript = goredis.NewScript(ledgerSource + roomSource + putPointSource)
	getScript      = goredis.NewScript(ledgerSource + getSource)
	pageScript     = goredis.NewScript(ledgerSource + pageSource)
	deleteScript   = goredis.NewScript(ledgerSource + deleteSource)
	sweepScript    = goredis.NewScript(ledgerSource + sweepSource)
	statsScript    = goredis.NewScript(ledgerSource + `return {redis.call('ZCARD', AGE), totalBytes()}`)
	epochScript    = goredis.NewScript(ledgerSource + `
		local epoch = redis.call('GET', EPOCH)
		if not epoch then redis.call('SET', EPOCH, ARGV[1]) end
		return epoch or ARGV[1]`)
	// A command may be sent twice, so a claim that finds its own token holds.
	claimScript = goredis.NewScript(`
		redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2])
		return redis.call('GET', KEYS[1]) == ARGV[1] and 1 or 0`)
	renewScript   = goredis.NewScript(`return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('PEXPIRE', KEYS[1], ARGV[2]) or 0`)
	releaseScript = goredis.NewScript(`return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1]) or 0`)
)

// run runs a script on a key, and sends its source if the server has lost it.
func (s *Store) run(ctx context.Context, script *goredis.Script, key string, args ...any) *goredis.Cmd {
	return await(ctx, func() *goredis.Cmd { return script.Run(ctx, s.client, []string{key}, args...) })
}

func (s *Store) do(ctx context.Context, args ...any) *goredis.Cmd {
	return await(ctx, func() *goredis.Cmd { return s.client.Do(ctx, args...) })
}

// await returns as soon as ctx ends. The client alone would not: it heeds a
// deadline but no cancellation, and neither while it looks for a master.
func await(ctx context.Context, send func() *goredis.Cmd) *goredis.Cmd {
	reply := make(chan *goredis.Cmd, 1)
	go func() { reply <- send() }()
	var cmd *goredis.Cmd
	select {
	case cmd = <-reply:
	case <-ctx.Done():
		cmd = goredis.NewCmdResult(nil, ctx.Err())
	}
	if err := cmd.Err(); err != nil {
		return goredis.NewCmdResult(nil, fmt.Errorf("call Redis: %w", err))
	}
	return cmd
}
