package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/launch"
)

const (
	replicaCount  = 3
	recoveryLimit = 10 * time.Second
	onlyIfCached  = "Cache-Control: only-if-cached"
)

// cluster is three replicas and what they share.
type cluster struct {
	provider                *fake.Provider
	providerURL             string
	redis, qdrant, embedder *dependency
	replicas                []*launch.Server

	t          *testing.T
	collection string
	sessionDB  string
	redisURL   string
}

// newCluster starts everything but the replicas.
func newCluster(t *testing.T) *cluster {
	c := &cluster{t: t, provider: fake.New(), collection: fmt.Sprintf("stress%016x", rand.Uint64())}
	c.provider.StopRecording()
	c.provider.Respond(answer)
	c.providerURL = rig.Serve(t, c.provider).URL
	c.redis, c.qdrant, c.embedder = startRedis(t), startQdrant(t, c.collection), startEmbedder(t)
	c.sessionDB = "sqlite:" + filepath.Join(t.TempDir(), "sessions.db")
	c.redisURL = "redis://" + c.redis.proxy.Listen
	return c
}

// startCluster returns once the replicas serve each other's answers.
func startCluster(t *testing.T) *cluster {
	c := newCluster(t)
	for range replicaCount {
		c.addReplica()
	}
	const limit = 30 * time.Second
	require.Less(t, c.timeToShare(limit), limit, "no hits, although nothing is broken")
	return c
}

func (c *cluster) dependencies() []*dependency { return []*dependency{c.redis, c.qdrant, c.embedder} }

// addReplica sets a plain threshold, under which every semantic hit needs
// both the embedder and the index. Deadlines keep their defaults.
func (c *cluster) addReplica(more ...string) {
	c.replicas = append(c.replicas, rig.Start(c.t, *rig.Binary, c.providerURL, append(more,
		"REPRISE_REDIS_URL="+c.redisURL, "REPRISE_SESSION_DB="+c.sessionDB,
		"REPRISE_QDRANT_URL=http://"+c.qdrant.proxy.Listen, "REPRISE_QDRANT_COLLECTION="+c.collection,
		"REPRISE_EMBEDDER=text-embedding-3-small", "REPRISE_EMBEDDER_URL=http://"+c.embedder.proxy.Listen+"/v1",
		"REPRISE_SIMILARITY_THRESHOLD=0.9")...))
}

// timeToShare returns how long it takes until each replica has stored a new
// answer that the next one serves.
func (c *cluster) timeToShare(limit time.Duration) (took time.Duration) {
	for i, replica := range c.replicas {
		took += timeToServe(limit-took, newQuestion("prober"), replica, c.replicas[(i+1)%len(c.replicas)])
	}
	return took
}

// timeToServe stores an answer through one replica until another serves it.
func timeToServe(limit time.Duration, q question, storing, serving *launch.Server) time.Duration {
	return timeUntil(limit, func() bool {
		q.ask(storing.URL, "Cache-Control: no-cache")
		return serves(serving, q)
	})
}

// serves asks in the same words and in others, and stores nothing.
func serves(replica *launch.Server, q question) bool {
	return q.ask(replica.URL, onlyIfCached).isHit("exact") && q.reword().ask(replica.URL, onlyIfCached).isHit("semantic")
}

// failedCalls counts the replicas' failed calls to a dependency.
func (c *cluster) failedCalls(d *dependency) (sum float64) {
	for _, replica := range c.replicas {
		sum += rig.Metric(c.t, replica, fmt.Sprintf("reprise_store_errors_total{dependency=%q}", d.label))
	}
	return sum
}

// inflict applies a fault to several dependencies, and returns what restores them.
func inflict(f fault, victims ...*dependency) (restore func()) {
	var restores []func()
	for _, d := range victims {
		restores = append(restores, f.apply(d))
	}
	return func() {
		for _, restore := range restores {
			restore()
		}
	}
}
