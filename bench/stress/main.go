// Command stress puts the built binary through outages, crowds, bad input and
// a large index. It needs Linux, with redis-server and prlimit on PATH.
package main

import (
	"flag"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
	"github.com/reprise-proxy/reprise/internal/launch"
)

var (
	qdrantURL    = flag.String("qdrant", "", "a real Qdrant's gRPC `URL`, such as http://127.0.0.1:6334, in place of the stand-in")
	entries      = flag.Int("entries", 100_000, "entries in the largest index")
	shardEntries = flag.Int("shard-entries", 500_000, "entries in the Redis Cluster")
	streamCount  = flag.Int("streams", 5000, "streams to hold open")
)

const (
	megabyte                  = 1e6
	memoryLimit rig.Megabytes = 1000
)

func main() {
	rig.Main(
		rig.Part{Name: "faults", Run: eachDependencyFails},
		rig.Part{Name: "hung", Run: allDependenciesHang},
		rig.Part{Name: "startup", Run: downAtStartUp},
		rig.Part{Name: "burst", Run: burstOverReplicas},
		rig.Part{Name: "shards", Run: shardedRedis},
		rig.Part{Name: "streams", Run: manyOpenStreams},
		rig.Part{Name: "limits", Run: badInput},
		rig.Part{Name: "index", Run: indexAtScale},
	)
}

// startEnglish runs the binary with the embedded stores and the English model.
func startEnglish(t *testing.T, providerURL string) *launch.Server {
	server := rig.Start(t, *rig.Binary, providerURL, "REPRISE_EMBEDDER=local-english")
	require.Equal(t, 1.0, rig.Metric(t, server, `reprise_dependency_up{dependency="embedder"}`), "the English model did not load")
	return server
}

// timeUntil polls done, and returns how long it took to hold. It gives up
// once the limit has passed.
func timeUntil(limit time.Duration, done func() bool) time.Duration {
	start := time.Now()
	for !done() && time.Since(start) <= limit {
		time.Sleep(100 * time.Millisecond)
	}
	return time.Since(start)
}
