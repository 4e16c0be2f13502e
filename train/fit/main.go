// Command fit writes the constants of the vote, and the edits that are harmless
// without a verifier. It replays data that the verifiers were not trained on.
package main

import (
	"context"
	"encoding/gob"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/reprise-proxy/reprise/cache/embed"
	"github.com/reprise-proxy/reprise/cache/match"
	"github.com/reprise-proxy/reprise/cache/match/readings"
)

var (
	public = flag.String("data", "../shared/data", "the folder of public sets")
	kept   = flag.String("cache", "", "the folder that holds what train/examples.py wrote, and keeps the embedders' token states")
)

func main() {
	flag.Parse()
	write("cache/match/words/harmless.txt", []byte(strings.Join(harmlessEdits(), "\n")+"\n"))

	check(os.MkdirAll(filepath.Join(*kept, "encodings"), 0o755))
	local := embed.NewLocal(embed.LocalOptions{IsEnglish: match.IsEnglish, Progress: os.Stderr})
	defer local.Close()
	r := newReplayer(readings.New(diskEncoder{local}))
	sets := trainingSets()
	weights := fit(r, sets)
	report(r, sets, weights)

	text, err := json.Marshal(weights, json.Deterministic(true), jsontext.Multiline(true))
	check(err)
	write("cache/match/vote.json", append(text, '\n'))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func write(path string, content []byte) { check(os.WriteFile(path, content, 0o644)) }

// diskEncoder spares later runs the embedding.
type diskEncoder struct{ readings.Encoder }

func (d diskEncoder) Encode(ctx context.Context, text string) (encoding *embed.Encoding, err error) {
	file, err := os.OpenFile(filepath.Join(*kept, "encodings", fmt.Sprintf("%x", xxh3.HashString(text))), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o644)
	check(err)
	defer file.Close()
	if gob.NewDecoder(file).Decode(&encoding) == nil {
		return encoding, nil
	}
	if encoding, err = d.Encoder.Encode(ctx, text); err == nil {
		check(file.Truncate(0))
		check(gob.NewEncoder(file).Encode(encoding))
	}
	return encoding, err
}

// harmlessEdits returns, sorted, the edits that are the only difference in
// several rewordings and in no near miss. One that is harmless after many
// different words is listed for any.
func harmlessEdits() (edits []string) {
	const fewest, fewestPlaces = 9, 8
	counts, harmful := map[string]map[string]int{}, map[string]bool{}
	for _, e := range load[example](filepath.Join(*kept, "edits.jsonl")) {
		found := match.Edits(match.NewQuestion(e.Text), match.NewQuestion(e.Edited))
		if len(found) != 1 {
			continue
		}
		here, anywhere := found[0].Keys()
		if counts[anywhere] == nil {
			counts[anywhere] = map[string]int{}
		}
		if counts[anywhere][here]++; !e.Same {
			harmful[here], harmful[anywhere] = true, true
		}
	}
	for anywhere, places := range counts {
		if len(places) >= fewestPlaces && !harmful[anywhere] {
			edits = append(edits, anywhere)
			continue
		}
		for here, n := range places {
			if n >= fewest && !harmful[here] {
				edits = append(edits, here)
			}
		}
	}
	slices.Sort(edits)
	return edits
}

func report(r *replayer, sets []set, weights map[string]*match.Weights) {
	for _, s := range sets {
		var t tally
		for _, o := range r.play(s, weights) {
			t.count(&o, o.served(weights))
		}
		fmt.Printf("%-22s %s\n", s.name, t)
	}
}
