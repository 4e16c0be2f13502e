package redis

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/reprise-proxy/reprise/internal/breaker"
)

var (
	//go:embed lua/ledger.lua
	ledgerSource string
	//go:embed lua/read.lua
	readSource string
	//go:embed lua/put.lua
	putSource string
	//go:embed lua/putpoint.lua
	putPointSource string
	//go:embed lua/drop.lua
	dropSource string
	//go:embed lua/oldest.lua
	oldestSource string
)

// Every script touches only the keys that it is given.
var (
	readScript     = goredis.NewScript(readSource)
	putScript      = goredis.NewScript(ledgerSource + putSource)
	putPointScript = goredis.NewScript(ledgerSource + putPointSource)
	dropScript     = goredis.NewScript(ledgerSource + dropSource)
	oldestScript   = goredis.NewScript(ledgerSource + oldestSource)
	fenceScript    = goredis.NewScript(`
		local value = redis.call('GET', KEYS[1])
		if not value then redis.call('SET', KEYS[1], ARGV[1]) end
		return value or ARGV[1]`)
	renewScript   = goredis.NewScript(`return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('PEXPIRE', KEYS[1], ARGV[2]) or 0`)
	releaseScript = goredis.NewScript(`return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1]) or 0`)
)

const (
	// grace is how long a call goes on after its caller's deadline. Ending it
	// closes its connection, and to a distant server the next one would again
	// take too long to open.
	grace = time.Second
	// movingPause is the wait before a slot that is changing shards is tried again.
	movingPause = 20 * time.Millisecond
)

// call is a script with its keys and arguments, or without a script a command.
type call struct {
	script *goredis.Script
	keys   []string
	args   []any
	// optional gives an empty list in place of waiting for a slot that is moving.
	optional bool
}

func command(args ...any) call { return call{args: args} }

// run runs a script on one key.
func (s *Store) run(ctx context.Context, script *goredis.Script, key string, args ...any) *goredis.Cmd {
	return s.sendOne(ctx, call{script: script, keys: []string{key}, args: args})
}

func (s *Store) do(ctx context.Context, args ...any) *goredis.Cmd {
	return s.sendOne(ctx, command(args...))
}

func (s *Store) sendOne(ctx context.Context, c call) *goredis.Cmd {
	replies, err := s.send(ctx, c)
	if err != nil {
		return goredis.NewCmdResult(nil, err)
	}
	return replies[0]
}

// send makes the calls in one round trip to each shard, and returns the first
// error. It returns as soon as ctx ends, then without replies. The client alone
// would not: it heeds a deadline but no cancellation, and neither while it looks
// for a master.
func (s *Store) send(ctx context.Context, calls ...call) (replies []*goredis.Cmd, err error) {
	if err = ctx.Err(); err == nil {
		done := make(chan []*goredis.Cmd, 1)
		go func() { done <- s.exchange(ctx, calls) }()
		select {
		case replies = <-done:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	for _, reply := range replies {
		if !errors.Is(reply.Err(), goredis.Nil) {
			err = cmp.Or(err, reply.Err())
		}
	}
	if err != nil {
		return replies, fmt.Errorf("call Redis: %w", err)
	}
	return replies, nil
}

// exchange repeats a call whose script the server has lost, or whose keys are
// on their way to another shard.
func (s *Store) exchange(caller context.Context, calls []call) []*goredis.Cmd {
	deadline, ok := caller.Deadline()
	if !ok {
		deadline = time.Now().Add(replyTimeout)
	}
	ctx, cancel := context.WithDeadline(context.WithoutCancel(caller), deadline.Add(grace))
	defer cancel()

	replies := make([]*goredis.Cmd, len(calls))
	if len(calls) == 1 && calls[0].script != nil { // as for a hit, where a pipeline would only add work
		if replies[0] = calls[0].script.EvalSha(ctx, s.client, calls[0].keys, calls[0].args...); replies[0].Err() == nil {
			return replies
		}
	}
	for {
		pipe, moving := s.client.Pipeline(), false
		for i, c := range calls {
			switch {
			case replies[i] == nil:
			case goredis.HasErrorPrefix(replies[i].Err(), "NOSCRIPT"):
				replies[i] = c.script.Eval(ctx, pipe, c.keys, c.args...)
				continue
			case !goredis.HasErrorPrefix(replies[i].Err(), "TRYAGAIN"):
				continue
			case c.optional:
				replies[i] = goredis.NewCmdResult([]any{}, nil)
				continue
			case caller.Err() != nil || time.Now().After(deadline):
				continue
			default:
				moving = true
			}
			if c.script == nil {
				replies[i] = pipe.Do(ctx, c.args...)
			} else {
				replies[i] = c.script.EvalSha(ctx, pipe, c.keys, c.args...)
			}
		}
		if pipe.Len() == 0 {
			return replies
		}
		if moving {
			breaker.Sleep(ctx, movingPause)
		}
		sent, err := pipe.Exec(ctx)
		for _, cmd := range sent {
			// One that was never answered may not have been given the error.
			if reply := cmd.(*goredis.Cmd); reply.Err() == nil && reply.Val() == nil {
				reply.SetErr(err)
			}
		}
	}
}

// sendEach makes one call for each bucket.
func (s *Store) sendEach(ctx context.Context, buckets []bucket, callFor func(i int, b bucket) call) ([]*goredis.Cmd, error) {
	calls := make([]call, len(buckets))
	for i, b := range buckets {
		calls[i] = callFor(i, b)
	}
	return s.send(ctx, calls...)
}

// lists is sendEach for calls that each return a list of strings.
func (s *Store) lists(ctx context.Context, buckets []bucket, callFor func(i int, b bucket) call) ([][]string, error) {
	replies, err := s.sendEach(ctx, buckets, callFor)
	lists := make([][]string, len(replies))
	for i := 0; i < len(replies) && err == nil; i++ {
		lists[i], err = replies[i].StringSlice()
	}
	return lists, err
}
