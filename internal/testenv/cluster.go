package testenv

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

// Slots is how many slots a Redis Cluster has.
const Slots = 16384

// RedisNode is one server of a Cluster.
type RedisNode struct {
	*redis.Client
	Port string
	// Kill ends the server at once.
	Kill func()
}

// RedisCluster is a Redis Cluster on loopback ports.
type RedisCluster struct {
	URL string
	// Replicas is empty, or has one for each of Masters.
	Masters, Replicas []*RedisNode

	t testing.TB
}

// StartRedisCluster divides the slots evenly among empty shards, and returns
// once every node knows them all.
func StartRedisCluster(t testing.TB, shards int, withReplicas bool) *RedisCluster {
	t.Helper()
	c, ctx := &RedisCluster{t: t}, t.Context()
	var nodes []*RedisNode
	start := func() *RedisNode {
		port, bus := FreePort(t), FreePort(t)
		kill := StartRedis(t, port, "cluster-enabled yes\ncluster-node-timeout 3000\nrepl-diskless-sync-delay 0\ncluster-port "+bus)
		node := &RedisNode{Client: redis.NewClient(&redis.Options{Addr: "127.0.0.1:" + port, ReadTimeout: time.Minute}), Port: port, Kill: kill}
		t.Cleanup(func() { node.Close() })
		require.NoError(t, node.Do(ctx, "CLUSTER", "SET-CONFIG-EPOCH", len(nodes)+1).Err())
		for _, earlier := range nodes {
			require.NoError(t, earlier.Do(ctx, "CLUSTER", "MEET", "127.0.0.1", port, bus).Err())
		}
		nodes = append(nodes, node)
		return node
	}
	for i := range shards {
		c.Masters = append(c.Masters, start())
		require.NoError(t, c.Masters[i].Do(ctx, "CLUSTER", "ADDSLOTSRANGE", i*Slots/shards, (i+1)*Slots/shards-1).Err())
		if withReplicas {
			c.Replicas = append(c.Replicas, start())
		}
	}
	await := func(done func() bool) { require.Eventually(t, done, time.Minute, 20*time.Millisecond) }
	for i, replica := range c.Replicas {
		await(func() bool { return replica.ClusterReplicate(ctx, c.Masters[i].ClusterMyID(ctx).Val()).Err() == nil })
	}
	for _, replica := range c.Replicas {
		await(func() bool { return strings.Contains(replica.Info(ctx, "replication").Val(), "master_link_status:up") })
	}
	var addresses []string
	for _, node := range nodes {
		await(func() bool {
			return strings.Contains(node.ClusterInfo(ctx).Val(), "cluster_state:ok") && strings.Count(node.ClusterNodes(ctx).Val(), "slave") == len(c.Replicas)
		})
		addresses = append(addresses, "127.0.0.1:"+node.Port)
	}
	c.URL = fmt.Sprintf("redis+cluster://%s?addr=%s", addresses[0], strings.Join(addresses, "&addr="))
	return c
}

// MoveSlot gives a slot to another master, a few keys at a time, as a resharding
// does. It calls between, which may be nil, after each of those steps.
func (c *RedisCluster) MoveSlot(slot int, from, to *RedisNode, keysAtOnce int, between func()) {
	ctx := context.Background()
	fromID, toID := from.ClusterMyID(ctx).Val(), to.ClusterMyID(ctx).Val()
	require.NoError(c.t, to.Do(ctx, "CLUSTER", "SETSLOT", slot, "IMPORTING", fromID).Err())
	require.NoError(c.t, from.Do(ctx, "CLUSTER", "SETSLOT", slot, "MIGRATING", toID).Err())
	for {
		keys, err := from.ClusterGetKeysInSlot(ctx, slot, keysAtOnce).Result()
		if require.NoError(c.t, err); len(keys) == 0 {
			break
		}
		args := []any{"MIGRATE", "127.0.0.1", to.Port, "", 0, time.Minute.Milliseconds(), "KEYS"}
		for _, key := range keys {
			args = append(args, key)
		}
		if require.NoError(c.t, from.Do(ctx, args...).Err()); between != nil {
			between()
		}
	}
	for _, node := range append([]*RedisNode{to, from}, c.Masters...) {
		require.NoError(c.t, node.Do(ctx, "CLUSTER", "SETSLOT", slot, "NODE", toID).Err())
	}
}
