package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/redis"
	"github.com/reprise-proxy/reprise/internal/launch"
	"github.com/reprise-proxy/reprise/internal/progress"
	"github.com/reprise-proxy/reprise/internal/testenv"
)

const (
	shardCount = 3
	bulkBatch  = 5000
	bulkTenant = "bulk"
	// failoverLimit allows for the nodes' own timeout and election.
	failoverLimit = 30 * time.Second
)

// shardedRedis fills a Redis Cluster with one partition of one tenant. Under load
// and purges it then moves a part of one shard to another, kills one master
// and hangs a second.
func shardedRedis(t *testing.T) {
	nodes, c := testenv.StartRedisCluster(t, shardCount, true), newCluster(t)
	c.redisURL = nodes.URL
	for range replicaCount {
		c.addReplica("REPRISE_MAX_SIZE=100GB")
	}
	require.Less(t, c.timeToShare(failoverLimit), failoverLimit, "no hits, although nothing is broken")
	store, err := redis.Open(nodes.URL, cache.StoreOptions{})
	require.NoError(t, err)
	defer store.Close()

	empty := memoryOf(t, nodes)
	storeBulk(t, store)
	showSpread(t, nodes, empty)

	traffic, purges := startLoad(t, c.replicas), startPurges(t, c.replicas)
	during := func(title string, event func()) {
		rig.Table(title)
		from := time.Now()
		event()
		rig.Row("exact and semantic hits on every replica after", rig.AtMost(t, c.timeToShare(failoverLimit), failoverLimit))
		before := purges.count()
		rig.Row("the next purge returned after", rig.AtMost(t, timeUntil(failoverLimit, func() bool { return purges.count() > before }), failoverLimit))
		time.Sleep(outage)
		rig.Row("longest request", traffic.between(from, time.Now()).took(t, 1))
	}
	during("A sixteenth of the slots moves to another shard", func() {
		for slot := range testenv.Slots / 16 {
			nodes.MoveSlot(slot, nodes.Masters[0], nodes.Masters[1], 100, nil)
		}
	})
	during("A master is killed", func() {
		nodes.Masters[1].Kill()
		awaitPromotion(t, nodes.Replicas[1])
	})
	during("A master hangs, and is replaced", func() {
		require.NoError(t, nodes.Masters[2].ClientPause(t.Context(), failoverLimit/2).Err())
		require.NoError(t, nodes.Replicas[2].Do(t.Context(), "CLUSTER", "FAILOVER", "FORCE").Err())
		awaitPromotion(t, nodes.Replicas[2])
	})

	rig.Table("All of that load")
	traffic.finish().mustBeRight(t)
	rig.Row("purged answers served", rig.AtMost(t, purges.finish(), 0))
	rig.Row("of those purged", purges.count())
	rig.Row("entries of the partition lost", rig.AtMost(t, missingBulk(t, store), 0))
	began := time.Now()
	require.NoError(t, purge(c.replicas[0], "tenant", bulkTenant))
	rig.Row("a purge of its tenant took", time.Since(began))
	rig.Row("entries left by that purge", rig.AtMost(t, *shardEntries-missingBulk(t, store), 0))
}

func awaitPromotion(t *testing.T, replica *testenv.RedisNode) {
	require.Eventually(t, func() bool {
		return strings.Contains(replica.Info(t.Context(), "replication").Val(), "role:master")
	}, failoverLimit, 100*time.Millisecond)
}

func bulkKey(n int) cache.Key { return cache.Digest(bulkTenant, strconv.Itoa(n)) }

// storeBulk writes as an import does. The entries have answers of 1 KB, and no vectors.
func storeBulk(t *testing.T, store cache.Store) {
	line := progress.Start(os.Stderr, "storing", *shardEntries)
	defer line.End()
	body := bytes.Repeat([]byte("x"), 1000)
	for from := 0; from < *shardEntries; from += bulkBatch {
		var batch []*cache.Entry
		for n := from; n < min(from+bulkBatch, *shardEntries); n++ {
			now := time.Now()
			batch = append(batch, &cache.Entry{
				Key: bulkKey(n), Partition: cache.Digest(bulkTenant), Tenant: bulkTenant, Model: rig.Model, ExactOnly: true,
				Body: body, Created: now, Expires: now.Add(24 * time.Hour), Discard: now.Add(24 * time.Hour),
			})
			line.Step()
		}
		epoch, err := store.Epoch(t.Context())
		require.NoError(t, err)
		require.NoError(t, store.Put(t.Context(), epoch, batch...))
	}
}

func missingBulk(t *testing.T, store cache.Store) (missing int) {
	for from := 0; from < *shardEntries; from += bulkBatch {
		var keys []cache.Key
		for n := from; n < min(from+bulkBatch, *shardEntries); n++ {
			keys = append(keys, bulkKey(n))
		}
		found, err := store.Get(t.Context(), keys...)
		require.NoError(t, err)
		for _, e := range found {
			if e == nil {
				missing++
			}
		}
	}
	return missing
}

// memoryOf returns the bytes of data on each master.
func memoryOf(t *testing.T, nodes *testenv.RedisCluster) (sizes []float64) {
	for _, node := range nodes.Masters {
		size, err := strconv.ParseFloat(node.InfoMap(t.Context(), "memory").Item("Memory", "used_memory"), 64)
		require.NoError(t, err)
		sizes = append(sizes, size)
	}
	return sizes
}

func showSpread(t *testing.T, nodes *testenv.RedisCluster, empty []float64) {
	memory, keys := memoryOf(t, nodes), make([]float64, shardCount)
	var allMemory, allKeys float64
	for i, node := range nodes.Masters {
		memory[i], keys[i] = memory[i]-empty[i], float64(node.DBSize(t.Context()).Val())
		allMemory, allKeys = allMemory+memory[i], allKeys+keys[i]
	}
	offShare := func(part, all float64) string {
		ratio := part * shardCount / all
		return rig.AtMost(t, rig.Share(max(ratio-1, 1-ratio)), 0.2)
	}
	rig.Table(fmt.Sprintf("%d entries of one partition, at %.0f bytes each", *shardEntries, allMemory/float64(*shardEntries)),
		"shard", "keys", "off its share", "memory", "off its share")
	for i := range nodes.Masters {
		rig.Row(i+1, int(keys[i]), offShare(keys[i], allKeys), rig.Megabytes(memory[i]/megabyte), offShare(memory[i], allMemory))
	}
}

func purge(replica *launch.Server, selector, value string) error {
	resp, err := http.Post(replica.AdminURL+"/api/v1/purge", "application/json", strings.NewReader(fmt.Sprintf("{%q:%q}", selector, value)))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("the purge got status %d", resp.StatusCode)
	}
	return nil
}

// purges stores answers through one replica, purges them through another, and
// asks all of them. A purge that reports an error is repeated.
type purges struct {
	replicas []*launch.Server
	stop     func()

	mu     sync.Mutex
	purged []question
	served int
}

func startPurges(t *testing.T, replicas []*launch.Server) *purges {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	p := &purges{replicas: replicas, stop: func() { cancel(); running.Wait() }}
	t.Cleanup(p.stop)
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(4 * thinkTime) {
			q := newQuestion("purger")
			q.ask(replicas[0].URL)
			hit := q.ask(replicas[1].URL, onlyIfCached)
			if !hit.isHit("exact") {
				continue
			}
			for purge(replicas[2], "entry", hit.entry) != nil {
				if time.Sleep(thinkTime); ctx.Err() != nil {
					return
				}
			}
			served := p.timesServed(q)
			p.mu.Lock()
			p.purged, p.served = append(p.purged, q), p.served+served
			p.mu.Unlock()
		}
	})
	return p
}

func (p *purges) timesServed(q question) (served int) {
	for _, replica := range p.replicas {
		for _, asked := range []question{q, q.reword()} {
			if asked.ask(replica.URL, onlyIfCached).err == nil {
				served++
			}
		}
	}
	return served
}

func (p *purges) count() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.purged)
}

// finish asks every purged question again, and returns how often one was served.
func (p *purges) finish() int {
	p.stop()
	for _, q := range p.purged {
		p.served += p.timesServed(q)
	}
	return p.served
}
