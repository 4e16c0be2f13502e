package redis

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"time"

	goredis "github.com/redis/go-redis/v9"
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
	// large says that the work has no small bound, as for an import.
	large bool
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
	replies, began := make([]*goredis.Cmd, len(calls)), time.Now()
	for {
		var pending []int
		moving := false
		for i, reply := range replies {
			switch {
			case reply == nil || goredis.HasErrorPrefix(reply.Err(), "NOSCRIPT"):
				pending = append(pending, i)
			case !isMoving(reply.Err()):
			case calls[i].optional:
				replies[i] = goredis.NewCmdResult([]any{}, nil)
			case caller.Err() == nil && time.Since(began) < replyTimeout:
				pending, moving = append(pending, i), true
			}
		}
		if pending == nil {
			return replies
		}
		if moving {
			time.Sleep(movingPause)
		}
		s.attempt(caller, calls, pending, replies)
	}
}

// isMoving finds the replies about a slot that is changing shards. The client
// follows a few redirections, and returns the last.
func isMoving(err error) bool {
	return goredis.HasErrorPrefix(err, "TRYAGAIN") || goredis.HasErrorPrefix(err, "ASK ") || goredis.HasErrorPrefix(err, "MOVED ")
}

// attempt sends the pending calls once, and replaces their replies.
func (s *Store) attempt(caller context.Context, calls []call, pending []int, replies []*goredis.Cmd) {
	deadline, ok := caller.Deadline()
	if !ok {
		// A small call does not wait long for a master that is gone without a word.
		if deadline = time.Now().Add(upkeepTimeout); calls[0].large {
			deadline = time.Now().Add(replyTimeout)
		}
	}
	ctx, cancel := context.WithDeadline(context.WithoutCancel(caller), deadline.Add(grace))
	defer cancel()
	if len(pending) == 1 { // as for a hit, where a pipeline would only add work
		i := pending[0]
		replies[i] = calls[i].sendTo(ctx, s.client, replies[i])
		return
	}
	pipe := s.client.Pipeline()
	for _, i := range pending {
		replies[i] = calls[i].sendTo(ctx, pipe, replies[i])
	}
	_, err := pipe.Exec(ctx)
	for _, i := range pending {
		// One that was never answered may not have been given the error.
		if replies[i].Err() == nil && replies[i].Val() == nil {
			replies[i].SetErr(err)
		}
	}
}

// sender is a client or a pipeline.
type sender interface {
	goredis.Scripter
	Do(ctx context.Context, args ...any) *goredis.Cmd
}

// sendTo sends a script's source if the last reply, which may be nil, asks for it.
func (c call) sendTo(ctx context.Context, to sender, last *goredis.Cmd) *goredis.Cmd {
	switch {
	case c.script == nil:
		return to.Do(ctx, c.args...)
	case last != nil && goredis.HasErrorPrefix(last.Err(), "NOSCRIPT"):
		return c.script.Eval(ctx, to, c.keys, c.args...)
	}
	return c.script.EvalSha(ctx, to, c.keys, c.args...)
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
