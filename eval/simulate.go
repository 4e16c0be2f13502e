package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"

	"golang.org/x/sync/errgroup"

	"github.com/reprise-proxy/reprise/cache"
	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/cache/match/verifier"
	"github.com/reprise-proxy/reprise/internal/progress"
	"github.com/reprise-proxy/reprise/prompt/passages"
	"github.com/reprise-proxy/reprise/prompt/task"
)

const (
	// workers is how many questions are embedded, or batches of settings tried, at once.
	workers = 8
	// batch is how many settings share the verifier's results.
	batch = 16
	// shortlist is how many of the nearest earlier questions are found once for
	// all settings. Which of them are stored depends on the setting.
	shortlist = 256
)

// simulation holds the work that every setting shares.
type simulation struct {
	kind  Kind
	turns []*turn
}

// turn is a sample on its way through the cache.
type turn struct {
	sample
	index int
	// setup marks the first half of a pair, which is stored and not counted.
	setup     bool
	partition partition

	// question is nil where only an exact match would be served.
	question *match.Question
	known    *match.Known
	reading  *verifier.Reading
	vector   cache.Vector
	// candidates are the earlier turns that the index would compare this one with,
	// and nearest the first of them.
	candidates []*turn
	nearest    []neighbour
}

type partition struct {
	pair int
	rest string
}

type neighbour struct {
	*turn
	similarity float64
}

func newSimulation(ctx context.Context, d *Dataset, embedder cache.Embedder, status io.Writer) (*simulation, error) {
	s := &simulation{kind: d.kind}
	for i, next := range d.samples {
		var own partition
		if d.kind == Pairs {
			own.pair = i
			s.turns = append(s.turns, &turn{sample: sample{text: next.earlier}, index: len(s.turns), setup: true, partition: own})
		}
		s.turns = append(s.turns, &turn{sample: next, index: len(s.turns), partition: own})
	}
	err := forEach(ctx, status, "embedding questions", s.turns, func(ctx context.Context, t *turn) error {
		return t.analyse(ctx, embedder)
	})
	if err != nil {
		return nil, err
	}
	s.findCandidates()
	return s, forEach(ctx, status, "finding neighbours", s.turns, func(_ context.Context, t *turn) error {
		t.nearest = t.search(shortlist, func(*turn) bool { return true })
		return nil
	})
}

func forEach[T any](ctx context.Context, status io.Writer, label string, items []T, do func(context.Context, T) error) error {
	line := progress.Start(status, label, len(items))
	defer line.End()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for _, item := range items {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			defer line.Step()
			return do(ctx, item)
		})
	}
	return group.Wait()
}

func (t *turn) analyse(ctx context.Context, embedder cache.Embedder) error {
	question, rest, ok := passages.Question(t.text)
	if !ok || task.InMessage(t.text) != "" {
		return nil
	}
	vector, err := embedder.Embed(ctx, question)
	if reader, ok := embedder.(cache.Reader); ok && err == nil {
		if t.reading, err = reader.Read(ctx, question); errors.Is(err, cache.ErrUnembeddable) {
			err = nil // a remote embedder may read what the verifier cannot
		}
	}
	if errors.Is(err, cache.ErrUnembeddable) {
		return nil
	} else if err != nil {
		return fmt.Errorf("embed a question: %w", err)
	}
	t.partition.rest, t.vector = rest, vector
	t.question, t.known = match.NewQuestion(question).WithReading(t.reading), match.NewKnown(question, cmp.Or(t.answer, Placeholder(t.text)))
	if t.voteOnly {
		t.known = match.NewKnown(question, "")
	}
	return nil
}

func (s *simulation) findCandidates() {
	type index struct {
		partition  partition
		model      string
		dimensions int
	}
	earlier := map[index][]*turn{}
	for _, t := range s.turns {
		if t.question != nil {
			own := index{t.partition, t.vector.Model, len(t.vector.Values)}
			t.candidates = earlier[own]
			earlier[own] = append(t.candidates, t)
		}
	}
}

// search returns the n nearest candidates that are stored, nearest first.
func (t *turn) search(n int, stored func(*turn) bool) []neighbour {
	found := make([]neighbour, 0, min(n, len(t.candidates))+1)
	for _, other := range t.candidates {
		if !stored(other) {
			continue
		}
		similarity := float64(dot(t.vector.Values, other.vector.Values))
		// Rivals come in order, so the earlier of two equals stays ahead.
		if at := sort.Search(len(found), func(i int) bool { return found[i].similarity < similarity }); at < n {
			found = slices.Insert(found, at, neighbour{other, similarity})
			found = found[:min(len(found), n)]
		}
	}
	return found
}

// dot keeps four sums, since with one each addition waits for the last.
func dot(a, b []float32) float32 {
	var s0, s1, s2, s3 float32
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		s0, s1, s2, s3 = s0+a[0]*b[0], s1+a[1]*b[1], s2+a[2]*b[2], s3+a[3]*b[3]
	}
	for i, x := range a {
		s0 += x * b[i]
	}
	return s0 + s1 + s2 + s3
}

// neighbours returns what the index would, given what is stored.
func (t *turn) neighbours(stored []bool) []neighbour {
	var found []neighbour
	for _, n := range t.nearest {
		if stored[n.index] {
			if found = append(found, n); len(found) == match.MaxNeighbours {
				return found
			}
		}
	}
	if len(t.nearest) == len(t.candidates) {
		return found
	}
	return t.search(match.MaxNeighbours, func(other *turn) bool { return stored[other.index] })
}

// simulatedCache is the state of one run.
type simulatedCache struct {
	stored  []bool
	byWords map[wordsKey]*turn
}

type wordsKey struct {
	partition partition
	words     string
}

// run asks every question once of a cold cache for each trial, and scores it.
// Both parts share that cache, so that it is as full as the file allows, and
// are counted apart. The trials keep step, since they meet much the same neighbours.
func (s *simulation) run(trials []*Trial) {
	caches := make([]simulatedCache, len(trials))
	for i := range caches {
		caches[i] = simulatedCache{make([]bool, len(s.turns)), map[wordsKey]*turn{}}
	}
	memo := match.Memo{}
	for _, t := range s.turns {
		clear(memo)
		for i, trial := range trials {
			var served *turn
			if t.question != nil {
				// A semantic hit stores nothing.
				if served = caches[i].lookUp(t, trial.params(t.vector.Model), memo); served == nil {
					caches[i].store(t)
				}
			}
			if !t.setup {
				trial.scoreOf(t).count(served != nil, served != nil && s.wrong(t, served))
			}
		}
	}
	for _, trial := range trials {
		trial.Fit, trial.HeldOut = trial.Fit.withRates(), trial.HeldOut.withRates()
	}
}

func (t *Trial) scoreOf(asked *turn) *Score {
	if asked.heldOut() {
		return &t.HeldOut
	}
	return &t.Fit
}

func (c simulatedCache) lookUp(t *turn, params match.Params, memo match.Memo) *turn {
	if params == (match.Params{}) {
		return nil
	}
	sameWords := c.byWords[wordsKey{t.partition, t.question.Words()}]
	if sameWords != nil && !params.Plain && match.DecideByWords(t.question, sameWords.known).Serve {
		return sameWords
	}
	found := t.neighbours(c.stored)
	if len(found) == 0 {
		return nil
	}
	neighbours := make([]match.Neighbour, len(found))
	for i, n := range found {
		neighbours[i] = match.Neighbour{Known: n.known, Similarity: n.similarity, Reading: n.reading, VoteOnly: n.voteOnly}
	}
	if decision := memo.Decide(t.question, neighbours, params); decision.Serve {
		return found[decision.Candidate].turn
	}
	return nil
}

func (c simulatedCache) store(t *turn) {
	c.stored[t.index] = true
	if words := t.question.Words(); words != "" && !t.voteOnly {
		c.byWords[wordsKey{t.partition, words}] = t
	}
}

func (s *simulation) wrong(asked, served *turn) bool {
	switch s.kind {
	case Pairs:
		return !asked.same
	case Groups:
		return asked.group != served.group
	default:
		return match.Agreement(asked.answer, served.answer) < match.Disagreement
	}
}
