package main

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise-proxy/reprise/bench/internal/rig"
)

type sealedRow struct {
	Text      string `json:"text"`
	Same      string `json:"same"`
	Different string `json:"different"`
	A         string `json:"a"`
	B         string `json:"b"`
	Probe     string `json:"probe"`
}

type trainingRow struct {
	Text      string   `json:"text"`
	A         string   `json:"a"`
	B         string   `json:"b"`
	Same      []string `json:"same"`
	Different []string `json:"different"`
	Questions []string `json:"questions"`
	Twists    []string `json:"twists"`
}

func rowsIn[T any](t *testing.T, pattern string) (rows []T) {
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		rows = append(rows, rig.Decode[T](t, bytes.NewReader(text))...)
	}
	return rows
}

func lettersAndDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.L, unicode.N) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

func (r trainingRow) questions() []string {
	return slices.Concat([]string{r.Text, r.A, r.B}, r.Same, r.Different, r.Questions, r.Twists)
}

// questionsIn returns a test of whether a question is in the training files whose names start with one of kinds.
func questionsIn(t *testing.T, kinds ...string) (has func(string) bool) {
	all := map[string]bool{}
	for _, kind := range kinds {
		for _, r := range rowsIn[trainingRow](t, "../../train/data/"+kind+"*.jsonl") {
			for _, text := range r.questions() {
				all[lettersAndDigits(text)] = true
			}
		}
	}
	return func(text string) bool { return text != "" && all[lettersAndDigits(text)] }
}

func TestTheVerifierIsNotTrainedOnTheTrafficOrTheLookalikes(t *testing.T) {
	trained := questionsIn(t, "families", "scenarios", "topics")
	for _, kind := range []string{"traffic", "look-alikes"} {
		for _, r := range rowsIn[trainingRow](t, "../../train/data/"+kind+"*.jsonl") {
			assert.False(t, slices.ContainsFunc(r.questions(), trained), r)
		}
	}
}

// One model wrote the sealed and the training rows, and it repeats itself. A failure shows no sealed row.
func TestNoSealedQuestionIsInTheTrainingData(t *testing.T) {
	trained := questionsIn(t, "")
	shared := 0
	for _, r := range rowsIn[sealedRow](t, "data/sealed/*.jsonl") {
		if slices.ContainsFunc([]string{r.Text, r.Same, r.Different, r.A, r.B, r.Probe}, trained) {
			shared++
		}
	}
	assert.Zero(t, shared, "sealed rows with a question that training has too")
}
