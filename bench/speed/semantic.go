package main

import (
	"encoding/json/v2"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
	"github.com/reprise-proxy/reprise/internal/fake"
)

// noAVX512 makes Reprise run as it does on a processor that has only AVX2.
const noAVX512 = "GODEBUG=cpu.avx512f=off"

// semanticHits replays support questions through cold caches, each question
// once. GPTCache's model is English, so it takes part only there.
func semanticHits(t *testing.T) {
	rig.Table("Fresh support questions, with AVX-512 off in Reprise",
		"questions", "connections", "cache", "hits", "not embedded", "requests a second", "median hit", "processor time a request")
	for _, name := range []string{"support-en", "support-id"} {
		for _, conns := range []int{1, connections} {
			rig.Run(t, fmt.Sprintf("%s:%d", name, conns), func(t *testing.T) {
				replay(t, name, conns, name == "support-en" && *gptcache != "")
			})
		}
	}
}

// cache is a contender whose process is watched.
type cache struct {
	name, url string
	process   *os.Process
	sample
	cpu time.Duration
}

func replay(t *testing.T, name string, conns int, withPeer bool) {
	list, provider := supportQuestions(t, name)
	server := rig.Start(t, *rig.Binary, provider, noAVX512)
	caches := []*cache{{name: "Reprise", url: server.URL, process: server.Process}}
	if withPeer {
		cmd := exec.Command(*gptcache, "bench/speed/serve_gptcache.py", provider+"/v1", t.TempDir())
		url := startChild(t, cmd)
		caches = append(caches, &cache{name: "GPTCache", url: url, process: cmd.Process})
	}
	// The first questions make each cache load what it needs, and are not timed.
	const untimed = 20
	require.GreaterOrEqual(t, len(list), untimed+rounds, "too few questions")
	for _, c := range caches {
		contender{c.url, smallChat.template(""), eachOnce(list[:untimed]), anyOutcome}.exhaust(t, 1)
	}
	list = list[untimed:]
	time.Sleep(2 * time.Second)
	for _, c := range caches {
		c.cpu = -rig.UsageOf(t, c.process).CPU
	}
	for round := range rounds {
		for _, c := range caches {
			next := eachOnce(list[round*len(list)/rounds : (round+1)*len(list)/rounds])
			contender{c.url, smallChat.template(""), next, anyOutcome}.drive(t, conns, time.Hour, &c.sample)
			time.Sleep(200 * time.Millisecond) // for the work that follows a miss, which counts too
		}
	}
	for _, c := range caches {
		c.cpu = (c.cpu + rig.UsageOf(t, c.process).CPU) / time.Duration(len(list))
		require.NotEmpty(t, c.semanticHits, "%s served no semantic hit", c.name)
		// A question that is turned away costs nothing, and would flatter the times.
		rig.Row(name, conns, c.name, rig.Share(len(c.semanticHits))/rig.Share(len(list)),
			rig.AtMost(t, rig.Share(c.unembedded)/rig.Share(len(list)), 0.01), c.rate(), rig.Median(c.semanticHits), c.cpu)
	}
	if withPeer {
		ours, peer := caches[0], caches[1]
		rig.Row(name, conns, "ratio", "", "", ours.over(peer.sample),
			rig.AtMost(t, rig.Times(rig.Median(ours.semanticHits))/rig.Times(rig.Median(peer.semanticHits)), 0.5),
			rig.AtMost(t, rig.Times(ours.cpu)/rig.Times(peer.cpu), 0.5))
	}
}

// supportQuestions returns a set's distinct questions, escaped for JSON, and
// the URL of a provider that knows their answers.
func supportQuestions(t *testing.T, name string) (list []string, providerURL string) {
	answers := map[string]string{}
	for _, row := range rig.Limit(rig.Public[struct {
		Text   string `json:"text"`
		Answer string `json:"answer"`
	}](t, name)) {
		if _, seen := answers[row.Text]; !seen {
			answers[row.Text] = row.Answer
			quoted, err := json.Marshal(row.Text)
			require.NoError(t, err)
			list = append(list, string(quoted[1:len(quoted)-1]))
		}
	}
	return list, rig.Provider(t, func(r *fake.Request) fake.Reply { return fake.Reply{Text: answers[r.Question]} }).URL
}
