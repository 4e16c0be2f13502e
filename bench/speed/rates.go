package main

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// tooRandom makes Reprise pass a request.
const tooRandom = `"temperature":1.5,`

// offer is a way of loading Reprise with requests of some shape.
type offer func(url string, s shape) (contender, error)

// offerHits stores the answers that its load will then hit.
func (b *bench) offerHits(url string, s shape) (contender, error) {
	var hot []string
	for n := range b.keys {
		hot = append(hot, orderQuestion(n))
	}
	t := s.template("")
	err := contender{url, t, eachOnce(hot), always(noStatus)}.exhaust(b.ctx, 2)
	return contender{url, t, numbered(func(n int) string { return hot[n%b.keys] }), always(exactHit)}, err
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

// rates prints a row for each shape.
func (b *bench) rates(title string, offer offer, target func(shape) float64) error {
	server, err := b.start(b.provider)
	if err != nil {
		return err
	}
	defer server.Kill()
	b.heading(title+", requests/s", "request", "direct", "bare proxy", "Reprise", "of bare proxy", "of chat")
	// The formats are compared with each other, so they take turns too.
	for group := range slices.Chunk(b.shapes(), len(formats)) {
		var contenders []contender
		for _, s := range group {
			reprise, err := offer(server.URL, s)
			if err != nil {
				return fmt.Errorf("%s: %w", s, err)
			}
			contenders = append(append(contenders, b.baselines(reprise.template)...), reprise)
		}
		samples, err := b.race(connections, contenders...)
		if err != nil {
			return fmt.Errorf("%s: %w", group[0], err)
		}
		for i, s := range group {
			direct, bare, ours, chat := &samples[3*i], &samples[3*i+1], &samples[3*i+2], &samples[2]
			ofChat := ""
			if i > 0 && group[0] == (shape{formats[0], s.prompt, s.stream}) { // -rows may leave that one out
				share := 0.8
				if s.echoesPrompt() { // which slows the provider itself as much
					share *= min(direct.over(&samples[0]), 1)
				}
				ofChat = b.atLeast(ours.over(chat), math.Round(100*share)/100, "×")
			}
			b.row(s, direct.rate(), bare.rate(), ours.rate(), b.atLeast(ours.over(bare), target(s), "×"), ofChat)
		}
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
	for _, s := range b.shapes() {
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
	b.heading("Misses, each looked up and stored, and embedded as far as the embedder keeps up, requests/s", "request", "direct", "bare proxy", "Reprise", "of bare proxy")
	fresh := numbered(orderQuestion)
	for _, s := range b.shapes() {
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
	for _, s := range b.shapes() {
		if !s.stream || s.members != "" {
			continue
		}
		reprise := contender{server.URL, s.template(tooRandom, pauseHeader+": yes"), numbered(orderQuestion), always(passed)}
		samples, err := b.race(1, append(b.baselines(reprise.template), reprise)...)
		if err != nil {
			return fmt.Errorf("%s: %w", s, err)
		}
		direct, bare, ours := samples[0], samples[1], samples[2]
		added := func(proxy sample) time.Duration { return median(proxy.firstTokens) - median(direct.firstTokens) }
		b.row(s, median(direct.firstTokens), added(bare), b.atMost(milliseconds(added(ours)), 0.3, " ms"))
	}
	return nil
}
