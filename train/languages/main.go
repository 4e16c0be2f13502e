// Command languages writes the weights by which a text's language is told.
package main

import (
	"bytes"
	"encoding/json/v2"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/cache/match/language"
	"github.com/reprise-proxy/reprise/train/split"
)

const (
	epochs, rate = 6, 0.03
	// englishLead is the log-odds by which another language must beat English, so
	// that a name or a dish in an English text does not fetch the second embedder.
	englishLead = 3
	// unit is the stored weight that stands for one point of log-odds.
	unit = 24
)

type scores = [len(language.Names)]float64

type example struct {
	language int
	words    []string
}

func main() {
	all, weights, random := examples(), make([]scores, language.Rows), rand.New(rand.NewPCG(1, 1))
	for range epochs {
		random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		for _, e := range all {
			// Dropping words teaches short texts, and texts without their grammar.
			kept := slices.DeleteFunc(slices.Clone(e.words), func(string) bool { return random.IntN(4) == 0 })
			learn(weights, slices.Collect(language.Features(kept)), e.language)
		}
	}
	weights[0][0] += englishLead
	var file []byte
	for _, row := range weights {
		for _, weight := range row {
			file = append(file, byte(int8(min(max(math.Round(weight*unit), math.MinInt8), math.MaxInt8))))
		}
	}
	check(os.WriteFile("cache/match/language/weights.bin", file, 0o644))
}

// learn takes one step of softmax regression.
func learn(weights []scores, rows []int, right int) {
	var odds scores
	for _, row := range rows {
		for i, weight := range weights[row] {
			odds[i] += weight
		}
	}
	total, top := 0.0, slices.Max(odds[:])
	for i := range odds {
		odds[i] = math.Exp(odds[i] - top)
		total += odds[i]
	}
	odds[right] -= total
	for _, row := range rows {
		for i := range odds {
			weights[row][i] -= rate * odds[i] / total
		}
	}
}

// examples returns the texts of the training part of the families and of the traffic, and the topics' questions.
func examples() (all []example) {
	var paths []string
	for _, kind := range []string{"families", "topics", "traffic"} {
		found, err := filepath.Glob("train/data/" + kind + "-*")
		check(err)
		paths = append(paths, found...)
	}
	for _, path := range paths {
		file, err := os.ReadFile(path)
		check(err)
		for line := range bytes.Lines(file) {
			var f struct {
				Lang      string   `json:"lang"`
				Text      string   `json:"text"`
				Same      []string `json:"same"`
				Different []string `json:"different"`
				Questions []string `json:"questions"`
			}
			check(json.Unmarshal(line, &f))
			texts := f.Questions
			if f.Text != "" && split.OfTraining(f.Text) == split.Training {
				texts = slices.Concat(f.Same, f.Different, []string{f.Text})
			}
			if i := slices.Index(language.Names[:], f.Lang); i >= 0 {
				for _, text := range texts {
					all = append(all, example{i, match.PlainWords(text)})
				}
			}
		}
	}
	return all
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
