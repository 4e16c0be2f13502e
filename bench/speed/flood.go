package main

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
)

// flood sends far more new questions than the embedder can take, and times the
// exact hits beside them.
func flood(t *testing.T) {
	const (
		longestWait = 100 * time.Millisecond
		lead        = 500 * time.Millisecond // so that the hits meet a full queue
		// opening brings a question to about 50 tokens.
		opening = "We moved house last month and most of our furniture spent several weeks in the back of a lorry, " +
			"so a few of the pieces now look rather tired and worn. "
	)
	server := rig.Start(t, *rig.Binary, startBaseline(t, ""))
	hits := offerHits(t, server.URL, smallChat)
	calm := race(t, connections, hits)[0]
	embeddings := func() float64 { return rig.Metric(t, server, "reprise_embedding_duration_seconds_count") }
	before, start := embeddings(), time.Now()

	paced := numbered(func(n int) string {
		time.Sleep(time.Until(start.Add(time.Duration(n) * time.Second / time.Duration(*floodRate))))
		return opening + unseenQuestion(n)
	})
	var asked sample
	var flooding sync.WaitGroup
	defer flooding.Wait()
	flooding.Go(func() {
		// There are enough connections to keep the pace while each waits its longest.
		conns := *floodRate/int(time.Second/longestWait) + 1
		contender{server.URL, smallChat.template("", "Cache-Control: no-store"), paced, missed}.drive(t, conns, lead+rounds**turn, &asked)
	})
	time.Sleep(lead)
	pressed := race(t, connections, hits)[0]
	flooding.Wait()
	require.NotEmpty(t, asked.latencies, "no question of the flood was answered")
	embedded := embeddings() - before
	require.Positive(t, embedded, "no question of the flood was embedded")

	rig.Table(fmt.Sprintf("A flood of %d new questions a second, of which %s were embedded", *floodRate, rig.Share(embedded/float64(len(asked.latencies)))),
		"requests", "a second", "median", "longest")
	rig.Row("exact hits before it", calm.rate(), rig.Median(calm.latencies), rig.Quantile(calm.latencies, 1))
	rig.Row("exact hits beside it", pressed.rate(), rig.Median(pressed.latencies), rig.AtMost(t, rig.Quantile(pressed.latencies, 1), longestWait))
	rig.Row("the flood", asked.rate(), rig.Median(asked.latencies), rig.Quantile(asked.latencies, 1))
}
