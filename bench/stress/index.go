package main

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
	"github.com/reprise-proxy/reprise/internal/fake"
	"github.com/reprise-proxy/reprise/internal/launch"
	"github.com/reprise-proxy/reprise/internal/progress"
)

// indexAtScale grows one partition of the embedded store tenfold, twice. At
// each size it restarts the server, and rewords questions from the whole range.
func indexAtScale(t *testing.T) {
	// linearLimit is how much a cost may grow with ten times the entries and
	// still count as linear. Small sizes fit in the processor's caches.
	const linearLimit = 15
	probes := min(200, *entries/100)
	require.GreaterOrEqual(t, *entries, 100, "-entries")
	provider, folder := rig.Provider(t, answer), t.TempDir()
	start := func() *launch.Server {
		return rig.Start(t, *rig.Binary, provider.URL, "REPRISE_DATA_DIR="+folder, "REPRISE_MAX_SIZE=100GB",
			"REPRISE_EMBEDDER=local-english", "REPRISE_SIMILARITY_THRESHOLD=0.9", "REPRISE_AUDIT_EVERY=0")
	}
	rig.Table("The embedded index, with all entries in one partition", "entries", "found", "wrong", "median semantic hit", "ready after", "resident")
	var lastHit, lastReady time.Duration
	var lastResident rig.Megabytes
	server, stored := start(), 0
	for _, size := range []int{*entries / 100, *entries / 10, *entries} {
		fill(t, server.URL, stored, size)
		server.Stop()
		began := time.Now()
		server = start()
		ready := time.Since(began)

		var asked results
		for n := range probes {
			asked = append(asked, storedQuestion(n*size/probes).reword().ask(server.URL, "Cache-Control: no-store"))
		}
		found := rig.AtLeast(t, rig.Share(asked.hits("semantic"))/rig.Share(probes), 0.98)
		wrong := rig.AtMost(t, len(asked.where(func(r result) bool { return r.wrong || r.err != nil })), 0)
		hit, resident := asked.took(t, 0.5), rig.UsageOf(t, server.Process).Resident
		if stored == 0 {
			rig.Row(size, found, wrong, hit, ready, resident)
		} else {
			rig.Row(size, found, wrong, rig.AtMost(t, hit, linearLimit*lastHit),
				rig.AtMost(t, ready, linearLimit*lastReady), rig.AtMost(t, resident, linearLimit*lastResident))
		}
		stored, lastHit, lastReady, lastResident = size, hit, ready, resident
	}
}

func storedQuestion(n int) question {
	return question{tenant: "owner", topic: uint64(n), api: fake.Chat}
}

// fill uses two connections, so that the embedder turns no question away.
func fill(t *testing.T, url string, from, to int) {
	line := progress.Start(os.Stderr, "storing", to-from)
	defer line.End()
	var group errgroup.Group
	group.SetLimit(2)
	for n := from; n < to; n++ {
		group.Go(func() error {
			defer line.Step()
			return storedQuestion(n).ask(url).err
		})
	}
	require.NoError(t, group.Wait())
	time.Sleep(time.Second) // the last ones are indexed after their replies
}
