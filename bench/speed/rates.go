package main

import (
	"fmt"
	"time"
)

const (
	// hotKeys is how many questions the exact hits are spread over.
	hotKeys = 32
	// tooRandom makes Reprise pass a request.
	tooRandom = `"temperature":1.5,`
)

// offer is a way of loading Reprise with requests of some shape.
type offer func(url string, s shape) (contender, error)

// offerHits stores the answers that its load will then hit.
func (b *bench) offerHits(url string, s shape) (contender, error) {
	var hot []string
	for n := range hotKeys {
		hot = append(hot, orderQuestion(n))
	}
	t := s.template("")
	err := contender{url, t, eachOnce(hot), always(noStatus)}.exhaust(b.ctx, 1)
	return contender{url, t, numbered(func(n int) string { return hot[n%hotKeys] }), always(exactHit)}, err
}

func offerPasses(url string, s shape) (contender, error) {
	return contender{url, s.template(tooRandom), numbered(orderQuestion), always(passed)}, nil
}

// baselines returns the provider and the bare proxy.
func (b *bench) baselines(t template) []contender {
	return []contender{
		{b.provider, t, numbered(orderQuestion), always(noStatus)},
		{b.bare, t, numbered(orderQuestion), always(noStatus)},
	}
}

// raceProxies returns the samples of the provider, the bare proxy and Reprise.
func (b *bench) raceProxies(conns int, reprise contender) (direct, bare, ours sample, err error) {
	samples, err := b.race(conns, append(b.baselines(reprise.template), reprise)...)
	if err != nil {
		return direct, bare, ours, err
	}
	return samples[0], samples[1], samples[2], nil
}

// rates prints a row for each shape.
func (b *bench) rates(title string, offer offer, target func(shape) float64) error {
	server, err := b.start(b.provider)
	if err != nil {
		return err
	}
	defer server.Kill()
	b.heading(title+", requests/s", "request", "direct", "bare proxy", "Reprise", "of bare proxy", "of chat")
	var chat float64
	for _, s := range shapes() {
		reprise, err := offer(server.URL, s)
		if err != nil {
			return fmt.Errorf("%s: %w", s, err)
		}
		direct, bare, ours, err := b.raceProxies(connections, reprise)
		if err != nil {
			return fmt.Errorf("%s: %w", s, err)
		}
		if s.format == formats[0] {
			chat = ours.rate()
		}
		ofBare, ofChat := b.atLeast(ours.rate()/bare.rate(), target(s), "×"), ""
		if s.format != formats[0] {
			ofChat = b.atLeast(ours.rate()/chat, 0.8, "×")
		}
		b.row(s, direct.rate(), bare.rate(), ours.rate(), ofBare, ofChat)
	}
	return nil
}

func (b *bench) exactHits() error {
	return b.rates("Exact hits", b.offerHits, func(s shape) float64 {
		if s.prompt.large || s.stream {
			return 1
		}
		return 2
	})
}

func (b *bench) passes() error {
	return b.rates("Passed requests", offerPasses, func(shape) float64 { return 0.7 })
}

// misses times the baselines first: embeddings that misses leave to be done
// later would otherwise slow them down.
func (b *bench) misses() error {
	baselines := map[shape][]sample{}
	for _, s := range shapes() {
		var err error
		if baselines[s], err = b.race(connections, b.baselines(s.template(""))...); err != nil {
			return fmt.Errorf("%s: %w", s, err)
		}
	}
	server, err := b.start(b.provider)
	if err != nil {
		return err
	}
	defer server.Kill()
	b.heading("Misses, each looked up, stored and embedded, requests/s", "request", "direct", "bare proxy", "Reprise", "of bare proxy")
	fresh := numbered(orderQuestion)
	for _, s := range shapes() {
		ours, err := b.race(connections, contender{server.URL, s.template(""), fresh, always(missed)})
		if err != nil {
			return fmt.Errorf("%s: %w", s, err)
		}
		direct, bare := baselines[s][0], baselines[s][1]
		b.row(s, direct.rate(), bare.rate(), ours[0].rate(), fmt.Sprintf("%.2f×", ours[0].rate()/bare.rate()))
	}
	return nil
}

func (b *bench) firstToken() error {
	server, err := b.start(b.provider)
	if err != nil {
		return err
	}
	defer server.Kill()
	b.heading("Time to the first streamed token of a passed request, one connection",
		"request", "direct", "bare proxy adds", "Reprise adds")
	for _, s := range shapes() {
		if !s.stream || s.members != "" {
			continue
		}
		reprise := contender{server.URL, s.template(tooRandom, pauseHeader+": yes"), numbered(orderQuestion), always(passed)}
		direct, bare, ours, err := b.raceProxies(1, reprise)
		if err != nil {
			return fmt.Errorf("%s: %w", s, err)
		}
		added := func(proxy sample) time.Duration { return median(proxy.firstTokens) - median(direct.firstTokens) }
		b.row(s, median(direct.firstTokens), added(bare), b.atMost(milliseconds(added(ours)), 0.3, " ms"))
	}
	return nil
}
