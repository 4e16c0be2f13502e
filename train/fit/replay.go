package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/cache/match/readings"
	"github.com/reprise-proxy/reprise/cache/match/verifier"
)

// replayer puts questions to a simulated cache, and remembers the work that
// does not depend on the weights.
type replayer struct {
	table    *readings.Table
	readings map[string]*verifier.Reading
	known    map[[2]string]*match.Known
	memo     match.Memo
}

func newReplayer(table *readings.Table) *replayer {
	return &replayer{table, map[string]*verifier.Reading{}, map[[2]string]*match.Known{}, match.Memo{}}
}

// outcome is the ballot of a question's best neighbour.
type outcome struct {
	turn
	model string
	// ballot is nil if no neighbour could be served, or one had the same words.
	ballot           *match.Ballot
	from             turn
	sameWords, right bool
}

func (o outcome) served(weights map[string]*match.Weights) bool {
	return o.sameWords || o.ballot != nil && o.ballot.LogOdds(weights[o.model]) > 0
}

type entry struct {
	turn
	match.Neighbour
}

func (r *replayer) play(s set, weights map[string]*match.Weights) (outcomes []outcome) {
	for _, turns := range s.series {
		var stored []entry
		for _, t := range turns {
			reading := r.read(t.Text)
			if reading == nil {
				continue
			}
			if t.role != setup {
				o := r.ask(t, reading, stored, weights)
				if outcomes = append(outcomes, o); t.role != traffic || o.served(weights) {
					continue
				}
			}
			key := [2]string{t.Text, t.Answer}
			if r.known[key] == nil {
				r.known[key] = match.NewKnown(t.Text, t.Answer)
			}
			stored = append(stored, entry{t, match.Neighbour{Known: r.known[key], Reading: reading}})
		}
	}
	return outcomes
}

// read returns nil for a text that the embedder cannot represent.
func (r *replayer) read(text string) *verifier.Reading {
	if r.readings[text] == nil {
		reading, err := r.table.Read(context.Background(), text)
		if r.readings[text] = reading; !errors.Is(err, cache.ErrUnembeddable) {
			check(err)
		}
	}
	return r.readings[text]
}

func (r *replayer) ask(t turn, reading *verifier.Reading, stored []entry, all map[string]*match.Weights) outcome {
	var near []*entry
	for i := range stored {
		if e := &stored[i]; verifier.Comparable(reading, e.Reading) {
			e.Similarity, near = verifier.Cosine(reading, e.Reading), append(near, e)
		}
	}
	slices.SortFunc(near, func(a, b *entry) int { return cmp.Compare(b.Similarity, a.Similarity) })
	q := match.NewQuestion(t.Text).WithReading(reading)
	o, weights := outcome{turn: t, model: q.WeightsName()}, all[q.WeightsName()]
	var neighbours []match.Neighbour
	for _, e := range near[:min(len(near), match.MaxNeighbours)] {
		if neighbours = append(neighbours, e.Neighbour); !o.sameWords && match.DecideByWords(q, e.Known).Serve {
			o.sameWords, o.from = true, e.turn
		}
	}
	if ballots := r.memo.Ballots(q, neighbours); !o.sameWords && ballots != nil {
		o.ballot = new(slices.MaxFunc(ballots, func(a, b match.Ballot) int { return cmp.Compare(a.LogOdds(weights), b.LogOdds(weights)) }))
		o.from = near[o.ballot.Neighbour].turn
	}
	o.right = t.Group != "" && t.Group == o.from.Group
	return o
}

// tally counts, for each role, hits and their chances, and wrong hits and theirs.
type tally [roles]struct{ hits, asked, wrong, risked int }

func (t *tally) count(o *outcome, served bool) {
	add := func(n *int, happened bool) {
		if happened {
			*n++
		}
	}
	c := &t[o.role]
	add(&c.hits, served && o.right)
	add(&c.asked, o.Group != "")
	add(&c.wrong, served && !o.right)
	add(&c.risked, o.role == traffic && served || o.Group == "")
	add(&t[hard].wrong, o.hard && served)
	add(&t[hard].risked, o.hard)
}

func (t tally) String() (text string) {
	for r, name := range []string{traffic: "traffic", cold: "cold", agreeing: "agreeing", twist: "twists", early: "early twists", edited: "edits", absent: "absent", alike: "alike", hard: "hard twists"} {
		if c := t[r]; c.asked+c.risked > 0 {
			text += fmt.Sprintf("%s: %.1f%% hits, %.1f%% wrong (%d of %d)   ", name, 100*ratio(c.hits, c.asked), 100*ratio(c.wrong, c.risked), c.wrong, c.risked)
		}
	}
	return text
}

func ratio(n, of int) float64 { return float64(n) / float64(max(of, 1)) }
