package main

import (
	"encoding/json/v2"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprise-proxy/reprise/internal/table"
)

type pair struct {
	A    string `json:"a"`
	B    string `json:"b"`
	Same bool   `json:"same"`
}

type exchange struct {
	Text   string `json:"text"`
	Group  string `json:"group,omitzero"`
	Answer string `json:"answer"`
}

type corpus struct {
	pairs   []pair // two wordings of a question; no first wording repeats
	support []exchange
}

func readCorpus(folder string) (c corpus, err error) {
	if c.pairs, err = readShuffled[pair](filepath.Join(folder, "qqp.jsonl.gz")); err != nil {
		return c, err
	}
	seen := map[string]bool{}
	c.pairs = slices.DeleteFunc(c.pairs, func(p pair) bool {
		question := strings.ToLower(strings.Join(strings.Fields(p.A), " "))
		if !p.Same || seen[question] {
			return true
		}
		seen[question] = true
		return false
	})
	if c.support, err = readShuffled[exchange](filepath.Join(folder, "support-en.jsonl.gz")); err == nil && len(c.support) < evaluatedRows.at(tenfold) {
		err = errors.New("support-en.jsonl.gz has too few rows")
	}
	return c, err
}

// exchange returns the i-th support exchange, going round as often as needed.
func (c corpus) exchange(i int) exchange { return c.support[i%len(c.support)] }

func readShuffled[T any](path string) (items []T, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for row, err := range table.Rows(file, &table.Shape{}) {
		if err != nil {
			return nil, err
		}
		var item T
		if err := json.Unmarshal(row.JSON, &item); err != nil {
			return nil, row.Errorf("%w", err)
		}
		items = append(items, item)
	}
	rand.New(rand.NewPCG(1, 0)).Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items, nil
}

func writeLines(path string, rows []exchange) error {
	var lines []byte
	for _, row := range rows {
		line, err := json.Marshal(row)
		if err != nil {
			return err
		}
		lines = append(append(lines, line...), '\n')
	}
	return os.WriteFile(path, lines, 0o600)
}
