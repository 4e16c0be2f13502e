package main

import (
	"embed"
	"encoding/json/v2"
	"io/fs"
	"math/rand/v2"

	"github.com/reprise-proxy/reprise/internal/table"
)

//go:embed data/*.jsonl
var ownData embed.FS

// source supplies the data for one order. Order 0 is the file's own.
type source struct {
	public fs.FS
	order  int
}

func (s source) random() *rand.Rand { return rand.New(rand.NewPCG(uint64(s.order), 1)) }

func inOrder[T any](s source, items []T) []T {
	if s.order > 0 {
		s.random().Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	}
	return items
}

// load reads one of the project's own sets, or else a public one.
func load[T any](s source, name string) ([]T, error) {
	file, err := ownData.Open("data/" + name + ".jsonl")
	if err != nil {
		if file, err = s.public.Open(name + ".jsonl.gz"); err != nil {
			return nil, err
		}
	}
	defer file.Close()
	var items []T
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
	return items, nil
}
