package match_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/cache/embed"
	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/cache/match/readings"
	"github.com/reprise-proxy/reprise/cache/match/verifier"
	"github.com/reprise-proxy/reprise/internal/testenv"
)

var (
	defaults = match.ParamsFor(embed.English)
	models   = embed.LocalOptions{IsEnglish: match.IsEnglish}
	table    = sync.OnceValue(func() *readings.Table { return readings.New(embed.NewLocal(models)) })
)

// read runs a built-in embedder, or skips the test if the models are not on disk.
func read(t testing.TB, text string) *verifier.Reading {
	t.Helper()
	if !testenv.Strict() && !embed.OnDisk(models) {
		testenv.Missing(t, "the embedding models")
	}
	r, err := table().Read(context.Background(), text)
	require.NoError(t, err)
	return r
}

// neighboursOf makes the neighbours of a question from "question => answer" lines.
func neighboursOf(t testing.TB, asked, lines string) (q *match.Question, neighbours []match.Neighbour) {
	own := read(t, asked)
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		question, answer, _ := strings.Cut(strings.TrimSpace(line), " => ")
		if r := read(t, question); verifier.Comparable(own, r) {
			neighbours = append(neighbours, match.Neighbour{Known: match.NewKnown(question, answer), Reading: r, Similarity: verifier.Cosine(own, r)})
		}
	}
	slices.SortStableFunc(neighbours, func(a, b match.Neighbour) int { return int(1e6 * (b.Similarity - a.Similarity)) })
	return match.NewQuestion(asked).WithReading(own), neighbours
}

func ask(t testing.TB, asked, lines string) match.Decision {
	q, neighbours := neighboursOf(t, asked, lines)
	return match.Decide(q, neighbours, defaults)
}

func misses(t *testing.T, lines string, probes ...string) {
	t.Helper()
	for _, probe := range probes {
		d := ask(t, probe, lines)
		assert.False(t, d.Serve, "%q was served by %s, with a support of %.2f", probe, d.Reason, d.Support)
	}
}

// unverified decides on one very near entry, without a verifier.
func unverified(stored, asked string) match.Decision {
	return match.Decide(match.NewQuestion(asked), []match.Neighbour{{Known: match.NewKnown(stored, "Some answer."), Similarity: 0.99}}, defaults)
}

// eachPair calls test both ways round for every "one | other" line.
func eachPair(lines string, test func(a, b string)) {
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		a, b, _ := strings.Cut(strings.TrimSpace(line), " | ")
		test(a, b)
		test(b, a)
	}
}
