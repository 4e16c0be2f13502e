package main

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/internal/table"
)

// pair is two wordings of a question.
type pair struct{ question, rewording string }

type exchange struct {
	Text   string `json:"text"`
	Group  string `json:"group,omitzero"`
	Answer string `json:"answer"`
}

type corpus struct {
	pairs   []pair // no first wording repeats
	support []exchange
}

func readCorpus(t *testing.T) (c corpus) {
	a, b, same, group := table.Column{"a"}, table.Column{"b"}, table.Column{"same"}, table.Column{"group"}
	seen := map[string]bool{}
	for _, row := range shuffledRows(t, "qqp.jsonl.gz", a, b, same) {
		if folded := strings.ToLower(strings.Join(strings.Fields(row.Text(a)), " ")); row.Text(same) == "true" && !seen[folded] {
			seen[folded] = true
			c.pairs = append(c.pairs, pair{row.Text(a), row.Text(b)})
		}
	}
	for _, row := range shuffledRows(t, "support-en.jsonl.gz", table.Question, group, table.Answer) {
		c.support = append(c.support, exchange{row.Text(table.Question), row.Text(group), row.Text(table.Answer)})
	}
	require.GreaterOrEqual(t, len(c.support), evaluatedRows.at(tenfold), "support-en.jsonl.gz has too few rows")
	return c
}

func shuffledRows(t *testing.T, name string, columns ...table.Column) (rows []table.Row) {
	file, err := os.Open(filepath.Join(*data, name))
	require.NoError(t, err, "-data")
	defer file.Close()
	for row, err := range table.Rows(file, &table.Shape{Required: columns}) {
		require.NoError(t, err, name)
		rows = append(rows, row)
	}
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
