package main

import (
	"testing"
	"time"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
)

// tooRandom makes Reprise pass a request.
const tooRandom = `"temperature":1.5,`

// offer is a way of loading Reprise with requests of some shape.
type offer func(t *testing.T, url string, s shape) contender

// offerHits stores the answers that its load will then hit.
func offerHits(t *testing.T, url string, s shape) contender {
	hot := firstOf(*keys, orderQuestion)
	contender{url, s.template(""), eachOnce(hot), anyOutcome}.exhaust(t, 2)
	return contender{url, s.template(""), numbered(func(n int) string { return hot[n%len(hot)] }), exactHit}
}

func offerPasses(_ *testing.T, url string, s shape) contender {
	return contender{url, s.template(tooRandom), numbered(orderQuestion), passed}
}

// at returns the same load for a server that is no cache.
func (c contender) at(url string) contender {
	return contender{url, c.template, numbered(orderQuestion), anyOutcome}
}

func exactHits(t *testing.T) {
	besideBareProxy(t, "Exact hits a second", offerHits, func(s shape) rig.Times {
		if s.prompt == smallPrompt && !s.stream {
			return 2
		}
		return 1
	})
}

func passes(t *testing.T) {
	besideBareProxy(t, "Passed requests a second", offerPasses, func(shape) rig.Times { return 0.7 })
}

func besideBareProxy(t *testing.T, title string, offer offer, target func(shape) rig.Times) {
	provider := startBaseline(t, "")
	bare, server := startBaseline(t, provider), rig.Start(t, *rig.Binary, provider)
	rig.Table(title, "request", "bare proxy", "Reprise", "ratio")
	for _, s := range shapes() {
		rig.Run(t, s.String(), func(t *testing.T) {
			ours := offer(t, server.URL, s)
			got := race(t, connections, ours.at(bare), ours)
			rig.Row(s, got[0].rate(), got[1].rate(), rig.AtLeast(t, got[1].over(got[0]), target(s)))
		})
	}
}

// compareBuilds leaves out half the shapes, so that it takes about 75 seconds.
func compareBuilds(t *testing.T) {
	rig.Table("Requests a second, beside another build", "request", "outcome", "-against", "-binary", "ratio")
	if *rig.Against == "" {
		rig.Row("left out: needs -against")
		return
	}
	provider := startBaseline(t, "")
	theirs, ours := rig.Start(t, *rig.Against, provider), rig.Start(t, *rig.Binary, provider)
	for _, s := range shapes() {
		if s.prompt == largeUser || s.prompt == largeSystem && s.stream {
			continue
		}
		rig.Run(t, s.String(), func(t *testing.T) {
			compare := func(outcome string, offer offer) {
				got := race(t, connections, offer(t, theirs.URL, s), offer(t, ours.URL, s))
				rig.Row(s, outcome, got[0].rate(), got[1].rate(), rig.AtLeast(t, got[1].over(got[0]), 0.9))
			}
			compare("exact hit", offerHits)
			compare("pass", offerPasses)
		})
	}
}

func firstTokens(t *testing.T) {
	provider := startBaseline(t, "")
	bare, server := startBaseline(t, provider), rig.Start(t, *rig.Binary, provider)
	rig.Table("Time to the first token of a passed stream, on one connection", "request", "direct", "bare proxy adds", "Reprise adds")
	for _, s := range shapes() {
		if !s.stream {
			continue
		}
		rig.Run(t, s.String(), func(t *testing.T) {
			ours := contender{server.URL, s.template(tooRandom, pauseHeader+": yes"), numbered(orderQuestion), passed}
			got := race(t, 1, ours.at(provider), ours.at(bare), ours)
			direct := rig.Median(got[0].firstTokens)
			rig.Row(s, direct, rig.Median(got[1].firstTokens)-direct, rig.AtMost(t, rig.Median(got[2].firstTokens)-direct, 300*time.Microsecond))
		})
	}
}
