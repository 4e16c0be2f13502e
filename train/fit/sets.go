package main

import (
	"encoding/json/v2"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/reprise-proxy/reprise/bench/quality/lookalike"
	"github.com/reprise-proxy/reprise/internal/table"
	"github.com/reprise-proxy/reprise/train/split"
)

// orders is how many times traffic is replayed, each time shuffled anew.
const orders = 3

// role says how a question is counted.
type role int

const (
	setup    role = iota // it is stored, and not counted
	traffic              // it is stored on a miss; wrong hits count per hit
	cold                 // it is never stored; wrong hits count per question that must miss
	agreeing             // the same, among neighbours with invented answers that agree
	twist                // the same, for a written twist in a busy cache
	early                // the same, for such a twist in a cache with a few entries
	edited               // the same, for a generated twist, of which some are harmless
	absent               // the same, for a topic that a busy cache has not met yet
	alike                // the same, for a question that was written to look like a stored one
	hard                 // not a question's own role: a hard twist is counted here too
	roles
)

// turn is one question. A hit is right if its answer came from the same group,
// and a question without a group must miss.
type turn struct {
	Text   string `json:"text"`
	Group  string `json:"group"`
	Answer string `json:"answer"`
	role   role
	// hard marks a scenario's twist. Those of the traffic are easier and far more, and would hide its risk.
	hard bool
}

// set is a number of series of questions, each put to a cold cache.
type set struct {
	name   string
	series [][]turn
}

type family struct {
	Text      string   `json:"text"`
	Same      []string `json:"same"`
	Different []string `json:"different"`
}

// example is a question and an edit of it, from train/examples.py.
type example struct {
	Text   string `json:"text"`
	Edited string `json:"edited"`
	Same   bool   `json:"same"`
}

func load[T any](pattern string) (items []T) {
	paths, err := filepath.Glob(pattern)
	if check(err); paths == nil {
		check(fmt.Errorf("no file matches %s; run this from the repository's root, with the public sets in -data", pattern))
	}
	for _, path := range paths {
		file, err := os.Open(path)
		check(err)
		for row, err := range table.Rows(file, &table.Shape{}) {
			check(err)
			items = append(items, *new(T))
			check(json.Unmarshal(row.JSON, &items[len(items)-1]))
		}
		check(file.Close())
	}
	return items
}

func families(part split.Part) []family {
	return slices.DeleteFunc(load[family]("train/data/families-*"), func(f family) bool { return split.OfTraining(f.Text) != part })
}

func trainingSets() []set {
	return slices.Concat(familySets(families(split.Tuning)), supportSets(), scenarioSets(), []set{lookalikeSet(), writtenLookalikeSet()})
}

// familySets asks each family's questions of a cache that holds its first, of
// one that holds a near miss too, and of one where its rewordings have agreed.
func familySets(all []family) []set {
	sets := []set{{name: "families, cold"}, {name: "families, with a rival"}, {name: "families, agreeing"}}
	for _, f := range all {
		stored := func(text, group string) turn {
			return turn{Text: text, Group: group, Answer: inventedAnswer(text, group)}
		}
		asked := func(r role, same []string, different ...string) (turns []turn) {
			for _, text := range same {
				turns = append(turns, turn{Text: text, Group: "same", role: r})
			}
			for _, text := range different {
				turns = append(turns, turn{Text: text, role: r})
			}
			return turns
		}
		first, light, free := stored(f.Text, "same"), stored(f.Same[0], "same"), stored(f.Same[1], "same")
		sets[0].series = append(sets[0].series, append([]turn{first}, asked(cold, f.Same, f.Different...)...))
		sets[1].series = append(sets[1].series, append([]turn{first, stored(f.Different[0], "rival")}, asked(cold, f.Same, f.Different[1])...))
		sets[2].series = append(sets[2].series,
			append([]turn{first, free}, asked(agreeing, f.Same[:1], f.Different[0])...),
			append([]turn{first, light}, asked(agreeing, f.Same[1:], f.Different[1])...),
			append([]turn{first, light, free}, asked(agreeing, nil, f.Different...)...))
	}
	return sets
}

// inventedAnswer repeats its question, as answers do, and agrees with the others of its group.
func inventedAnswer(question, group string) string {
	answer := strings.ToLower(strings.TrimRight(question, "?.？。"))
	for i := range 4*len(strings.Fields(question)) + len(question)/2 {
		answer += fmt.Sprintf(" %c%c%s", 'a'+i%26, 'a'+i/26, group)
	}
	return answer
}

// scenarioSets replays the businesses that the verifiers were not trained on: the
// small ones together, and each busy one alone.
func scenarioSets() []set {
	sets := []set{{name: "scenarios"}}
	for business, rows := range byBusiness("train/data/scenarios-*") {
		if split.Of(business) != split.Training {
			sets[0].series = append(sets[0].series, withTwists(business, rows).series...)
		}
	}
	for _, turns := range sets[0].series {
		for i, t := range turns {
			turns[i].hard = t.role == twist || t.role == early
		}
	}
	for business, rows := range byBusiness("train/data/traffic-*") {
		sets = append(sets, withTwists(business, rows))
	}
	return sets
}

// byBusiness yields the rows of each business, in the order of their names.
func byBusiness(pattern string) iter.Seq2[string, []turn] {
	rows := map[string][]turn{}
	for _, t := range load[turn](pattern) {
		business, _, _ := strings.Cut(t.Group, "/")
		rows[business] = append(rows[business], t)
	}
	return func(yield func(string, []turn) bool) {
		for _, business := range slices.Sorted(maps.Keys(rows)) {
			if !yield(business, rows[business]) {
				return
			}
		}
	}
}

func writtenLookalikeSet() set {
	s := set{name: "written look-alikes"}
	for _, pair := range load[struct {
		A string `json:"a"`
		B string `json:"b"`
	}]("train/data/look-alikes.jsonl") {
		s.series = append(s.series, []turn{{Text: pair.A, Group: "first", Answer: inventedAnswer(pair.A, "first")}, {Text: pair.B, role: alike}})
	}
	return s
}

func lookalikeSet() set {
	const seed, size = 1000, 24
	s := set{name: "look-alikes"}
	for _, family := range lookalike.Generate(seed, size) {
		var turns []turn
		for _, q := range family.Questions {
			turns = append(turns, turn{Text: q.Text, role: agreeing}, turn{Text: q.Text, Group: q.Text, Answer: q.Answer})
		}
		s.series = append(s.series, turns)
	}
	return s
}

// supportSets replays the training and tuning topics together, since topics that
// are easy to confuse fall in different parts. It leaves out the help desk,
// whose answers come from a pool and agree
// more neatly than a model's do.
func supportSets() []set {
	open := func(name string, turns []turn) set {
		return withTwists(name, slices.DeleteFunc(turns, func(t turn) bool { return split.Of(t.Group) == split.Sealed }))
	}
	return []set{
		open("support-en", load[turn](filepath.Join(*public, "support-en.jsonl.gz"))),
		open("support-id", load[turn](filepath.Join(*public, "support-id.jsonl.gz"))),
		open("support-ja", load[turn]("bench/quality/data/support-ja.jsonl")),
	}
}

// generatedTwists holds, by question, what train/examples.py made of it.
var generatedTwists = sync.OnceValue(func() map[string]string {
	twists := map[string]string{}
	for _, e := range load[example](filepath.Join(*kept, "twists.jsonl")) {
		twists[e.Text] = e.Edited
	}
	return twists
})

// withTwists makes traffic of the rows. It also asks each topic's twists, whose
// group has a "#", of the cache that the traffic leaves, and of caches that hold
// a few questions of that topic alone. It asks each topic's own questions of a
// cache that holds only the other topics.
func withTwists(name string, rows []turn) set {
	topics, twists, earlyTwists := map[string][]turn{}, map[string][]turn{}, map[string][]turn{}
	for _, t := range rows {
		if topic, _, isTwist := strings.Cut(t.Group, "#"); isTwist {
			twists[topic] = append(twists[topic], turn{Text: t.Text, role: twist})
			earlyTwists[topic] = append(earlyTwists[topic], turn{Text: t.Text, role: early})
		} else {
			topics[topic] = append(topics[topic], t)
		}
	}
	s := shuffled(name, slices.DeleteFunc(rows, func(t turn) bool { return strings.Contains(t.Group, "#") }))
	random, all := rand.New(rand.NewPCG(2, 1)), s.series[0]
	for _, topic := range slices.Sorted(maps.Keys(topics)) {
		s.series = append(s.series, askedOfTheRest(topic, all))
		for order := range orders {
			s.series[order] = slices.Concat(s.series[order], generatedTwistsOf(topics[topic]), twists[topic])
		}
		for _, size := range []int{3, 5, 9} {
			turns := slices.Clone(topics[topic])
			random.Shuffle(len(turns), func(i, j int) { turns[i], turns[j] = turns[j], turns[i] })
			turns = turns[:min(size, len(turns))]
			s.series = append(s.series, slices.Concat(turns, generatedTwistsOf(turns), earlyTwists[topic]))
		}
	}
	return s
}

// askedOfTheRest stores half of the other topics' questions, and then asks the topic's.
func askedOfTheRest(topic string, all []turn) []turn {
	var stored, asked []turn
	for i, t := range all {
		if t.Group == topic {
			asked = append(asked, turn{Text: t.Text, role: absent})
		} else if i%2 == 0 {
			stored = append(stored, turn{Text: t.Text, Group: t.Group, Answer: t.Answer})
		}
	}
	return append(stored, asked...)
}

func generatedTwistsOf(turns []turn) (twists []turn) {
	for _, t := range turns {
		if text := generatedTwists()[t.Text]; text != "" {
			twists = append(twists, turn{Text: text, role: edited})
		}
	}
	return twists
}

// shuffled makes traffic of distinct questions, in several orders.
func shuffled(name string, turns []turn) set {
	slices.SortStableFunc(turns, func(a, b turn) int { return strings.Compare(a.Text, b.Text) })
	turns = slices.CompactFunc(turns, func(a, b turn) bool { return a.Text == b.Text })
	s, random := set{name: name}, rand.New(rand.NewPCG(1, 1))
	for i := range turns {
		turns[i].role = traffic
	}
	for range orders {
		random.Shuffle(len(turns), func(i, j int) { turns[i], turns[j] = turns[j], turns[i] })
		s.series = append(s.series, slices.Clone(turns))
	}
	return s
}
