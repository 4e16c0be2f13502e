package main

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/bench/internal/dataset"
)

type pair struct {
	Question  string `json:"a"`
	Rewording string `json:"b"`
	Same      bool   `json:"same"`
}

type exchange struct {
	Text   string `json:"text"`
	Group  string `json:"group,omitzero"`
	Answer string `json:"answer"`
}

type corpus struct {
	pairs   []pair // true rewordings; no question repeats
	support []exchange
}

func readCorpus(t *testing.T) corpus {
	c, seen := corpus{support: readShuffled[exchange](t, "support-en")}, map[string]bool{}
	require.GreaterOrEqual(t, len(c.support), evaluatedRows.at(tenfold), "support-en has too few rows")
	for _, p := range readShuffled[pair](t, "qqp") {
		if folded := strings.Join(words(p.Question), " "); p.Same && p.isClose() && !seen[folded] {
			seen[folded], c.pairs = true, append(c.pairs, p)
		}
	}
	require.GreaterOrEqual(t, len(c.pairs), storedEntries.at(small)+storedEntries.at(usual)+storedEntries.at(tenfold), "qqp has too few rows")
	return c
}

func words(text string) []string { return strings.Fields(strings.ToLower(text)) }

// isClose keeps rewordings of which enough hit to be timed at the small size.
func (p pair) isClose() bool {
	question, rewording := words(p.Question), words(p.Rewording)
	longest := max(len(question), len(rewording))
	shared := slices.DeleteFunc(rewording, func(word string) bool { return !slices.Contains(question, word) })
	return 3*len(shared) >= 2*longest
}

func readShuffled[Row any](t *testing.T, name string) []Row {
	rows, err := dataset.Read[Row](*data, name)
	require.NoError(t, err, "-data")
	rand.New(rand.NewPCG(1, 0)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	return rows
}

// exchange returns the i-th support exchange, going round as often as needed.
func (c corpus) exchange(i int) exchange { return c.support[i%len(c.support)] }

// saveLines writes a scratch file of JSON Lines, and returns its path.
func (b *bench) saveLines(name string, rows []exchange) string {
	var lines []byte
	for _, row := range rows {
		lines = append(append(lines, b.encode(row)...), '\n')
	}
	return b.save(name, lines)
}
