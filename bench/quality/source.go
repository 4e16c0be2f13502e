package main

import (
	"bytes"
	"embed"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
)

//go:embed data
var ownData embed.FS

// source supplies the data for one order. Order 0 is the file's own.
type source struct {
	t     testing.TB
	order int
}

func (s source) random() *rand.Rand { return rand.New(rand.NewPCG(uint64(s.order), 1)) }

func inOrder[T any](s source, items []T) []T {
	if s.order > 0 {
		s.random().Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	}
	return items
}

// load reads one of the project's own sets, or else a public one.
func load[T any](s source, name string) []T {
	if text, err := ownData.ReadFile("data/" + name + ".jsonl"); err == nil {
		return rig.Decode[T](s.t, bytes.NewReader(text))
	}
	return rig.Public[T](s.t, name)
}

// placeholder stands in for an answer that the data lacks. It agrees with no
// other question's and echoes none, so that the questions alone decide.
func placeholder(question string) string {
	random := rand.New(rand.NewPCG(xxh3.HashString(question), 0))
	words := make([]string, 20)
	for i := range words {
		for range 6 {
			words[i] += string(rune('a' + random.IntN(26)))
		}
	}
	return strings.Join(words, " ") + "."
}
