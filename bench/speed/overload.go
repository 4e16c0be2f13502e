package main

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	longestWait = 100 * time.Millisecond
	// lead starts a flood early, so that the hits meet a full queue.
	lead = 500 * time.Millisecond
)

// ramblingQuestion has about 50 tokens. Ten times the embedder's capacity in
// shorter ones is about as much as the machine can forward at all.
func ramblingQuestion(n int) string {
	return "We moved house last month and most of our furniture spent several weeks in the back of a lorry, " +
		"so a few of the pieces now look rather tired and worn. " + unseenQuestion(n)
}

// overload floods Reprise with new questions, and as a control with passed
// requests, which cost as much to forward but are never embedded.
func (b *bench) overload() error {
	capacity, err := b.capacity(ramblingQuestion)
	if err != nil {
		return err
	}
	offered := 10 * capacity
	server, err := b.startWarm(b.provider)
	if err != nil {
		return err
	}
	defer server.Kill()
	hits, err := b.offerHits(server.URL, smallChat)
	if err != nil {
		return err
	}
	before, err := embeddings(server)
	if err != nil {
		return err
	}

	fresh := numbered(ramblingQuestion)
	floods := []contender{
		{server.URL, smallChat.template(tooRandom), fresh, always(passed)},
		{server.URL, smallChat.template("", noStore), fresh, always(missed)},
	}
	var calm sample
	var pressed, flood [2]sample
	for range rounds {
		time.Sleep(lead)
		if err := hits.drive(b.ctx, connections, b.round, &calm); err != nil {
			return err
		}
		for i, c := range floods {
			c.next = paced(c.next, offered)
			group, ctx := errgroup.WithContext(b.ctx)
			group.Go(func() error { return c.drive(ctx, int(offered*longestWait.Seconds())+1, lead+b.round, &flood[i]) })
			time.Sleep(lead)
			group.Go(func() error { return hits.drive(ctx, connections, b.round, &pressed[i]) })
			if err := group.Wait(); err != nil {
				return err
			}
		}
	}
	after, err := embeddings(server)
	if err != nil {
		return err
	}
	if after == before {
		return errors.New("no question of the flood was embedded")
	}

	b.heading(fmt.Sprintf("Overload: a flood of %.0f requests/s, ten times what the embedder can take; before it, %.0f exact hits/s",
		offered, calm.rate()), "flood", "answered/s", "embedded", "median", "99th percentile", "longest", "exact hits/s", "rate kept")
	slow := func(i int, q float64) time.Duration { return quantile(flood[i].latencies, q) }
	b.row("passed requests", flood[0].rate(), "", slow(0, 0.5), slow(0, 0.99), slow(0, 1),
		pressed[0].rate(), fmt.Sprintf("%.2f×", pressed[0].over(&calm)))
	b.row("new questions", flood[1].rate(), percent(after-before, flood[1].asked), slow(1, 0.5), slow(1, 0.99),
		b.atMost(milliseconds(slow(1, 1)), milliseconds(longestWait), " ms"),
		pressed[1].rate(), b.atLeast(pressed[1].over(&calm), 0.5, "×"))
	return nil
}

// paced gives out so many questions a second, counted from its first.
func paced(next questions, perSecond float64) questions {
	start := sync.OnceValue(time.Now)
	return numbered(func(n int) string {
		time.Sleep(time.Until(start().Add(time.Duration(float64(n) / perSecond * float64(time.Second)))))
		return next()
	})
}
